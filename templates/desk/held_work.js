// The forms that settle typed work: a file of nobody's, a student who is held, and marks that are withheld.

import { button, complain, el, fill, form, labelled, points, table } from "./dom.js";
import { studentPicker } from "./roster.js";
import { studentPage } from "./scores.js";
import { ask } from "./server.js";
import { pageButton } from "./viewer.js";

const MOST_FILES_OPENED = 4;
const NO_EDITING = "If you settle it here, no file needs to be edited or removed.";

const owned = (file, student) => ({ kind: "file-owner", file: file.id, student, source: file.source });
const failing = (error) => complain(error.message);

/** The file as it was handed in. It is fetched when it is opened. */
function original(file, isOpen) {
  const address = `original?file=${file.id}`;
  const content = el("div");
  const show = ({ fault, text, pages, is_cut }) => {
    const picture = (_, page) => pageButton({ picture: `${address}&page=${page}` }, `Page ${page + 1}`);
    const read = Object.entries(file.answers)
      .map(([name, value]) => `${name} = ${value}`)
      .join("\n");
    const name = file.source.split(/[/\\]/).at(-1);
    fill(
      content,
      fault && el("p.quiet", {}, fault),
      (text || (!pages && read)) && el("pre", { tabIndex: 0 }, text || read),
      pages > 0 && el("div.pages", {}, Array.from({ length: pages }, picture)),
      !fault &&
        el(
          "p",
          {},
          is_cut && "Only its start is shown. ",
          el("a", { href: `${address}&download`, download: name }, "Download it"),
        ),
    );
  };
  const ontoggle = () => content.hasChildNodes() || ask(address).then(show, failing);
  return el("details", { ontoggle, open: isOpen }, el("summary", {}, "What is in it"), content);
}

export function heldFile({ files: [file] }, { settle }) {
  return [
    el("p", {}, el("code", {}, file.source), el("br"), file.reason),
    el("p.quiet", {}, NO_EDITING),
    studentPicker("It is the work of", (student) => settle(owned(file, student)), file.holder ? [file.holder] : []),
    el(
      "p",
      {},
      button("Set it aside", () => settle(owned(file, ""))),
    ),
    original(file, true),
  ];
}

export function heldStudent(item, { settle, onScored }) {
  const { student, files } = item;
  const work = (answers, counted = "") => ({
    kind: "work",
    student,
    files: files.map((file) => file.id).sort(),
    answers,
    counted,
  });
  const fileSection = (file, index) => {
    const whose = studentPicker(
      "It is the work of",
      (other) => settle(owned(file, other)),
      file.holder ? [file.holder] : [],
    );
    return el(
      "section.file",
      {},
      el("h3", {}, `File ${index + 1} `, el("code", {}, file.source)),
      !item.reasons.some((reason) => reason.includes(file.source)) && el("p", {}, file.reason),
      original(file, index < MOST_FILES_OPENED),
      el(
        "details",
        {},
        el("summary", {}, "Say whose it is, or set it aside"),
        whose,
        button("Set it aside", () => settle(owned(file, ""))),
      ),
    );
  };
  const answers = el("div");
  const missing = el("p");
  const drawAnswers = ({ sheet }) => {
    if (sheet.paper)
      return fill(answers, el("p", {}, "They have a scanned paper too. Set aside whichever should not count."));
    const typing = answersForm(sheet, files, (typed, counted) => settle(work(typed, counted)));
    fill(answers, el("h3", {}, "The answers to grade"), typing);
    fill(
      missing,
      button("Count it as not handed in", () => settle(work({}))),
    );
  };
  ask(`scores?student=${encodeURIComponent(student)}`).then(drawAnswers, failing);
  return [
    el(
      "ul",
      {},
      item.reasons.map((reason) => el("li", {}, reason)),
    ),
    el("p.quiet", {}, NO_EDITING),
    el("div.columns", {}, files.length > 0 && el("div", {}, files.map(fileSection)), answers),
    el("h3", {}, "Or settle it another way"),
    missing,
    studentPage(student, { onChanged: onScored, isBrief: true }).element,
  ];
}

/** It starts with the answers on which the files agree. Where they do not, a person must choose. */
function answersForm(sheet, files, onSave) {
  const answered = files.filter((file) => Object.keys({ ...file.answers, ...file.conflicts }).length);
  const fault = el("p.fault", { role: "alert" });
  let counted = (answered.at(-1) ?? files.at(-1))?.id;
  const fields = sheet.targets
    .filter((each) => each.is_answer)
    .map(({ target: name, is_written, choices }) => {
      const values = new Set(answered.map((file) => file.answers[name]).filter(Boolean));
      const input = el(is_written ? "textarea" : "input", { "aria-label": name, autocomplete: "off" });
      const isInDoubt = values.size > 1 || answered.some((file) => file.conflicts[name]);
      input.value = isInDoubt ? "" : ([...values][0] ?? "");
      input.placeholder = isInDoubt ? "Which one?" : choices.join(" / ");
      input.setAttribute("aria-invalid", isInDoubt);
      input.oninput = () => input.setAttribute("aria-invalid", false);
      return { name, input };
    });
  const use = (file) => {
    counted = file.id;
    for (const { name, input } of fields) {
      input.value = file.answers[name] ?? "";
      input.setAttribute("aria-invalid", name in file.conflicts);
    }
  };
  const submit = () => {
    const doubted = fields.find(({ input }) => input.getAttribute("aria-invalid") === "true");
    const typed = fields.map(({ name, input }) => [name, input.value.trim()]).filter(([, value]) => value);
    fill(fault, doubted ? `Say which value of ${doubted.name} counts.` : !typed.length && "No answer is typed.");
    if (doubted) doubted.input.focus();
    else if (typed.length) onSave(Object.fromEntries(typed), counted);
  };
  // Enter goes on to the next answer, as it does among the boxes, and so never sends half a sheet.
  const send = el("button.main", {}, "Grade these answers");
  fields.forEach(({ input }, index) => {
    input.onkeydown = (event) => {
      if (event.key !== "Enter" || input.matches("textarea")) return;
      event.preventDefault();
      (fields[index + 1]?.input ?? send).focus();
    };
  });
  const compared = answered.length > 1 || answered.some((file) => Object.keys(file.conflicts).length) ? answered : [];
  const headings = [
    "Answer",
    ...compared.map((file) => button(`File ${files.indexOf(file) + 1} counts`, () => use(file))),
    "Counts",
  ];
  const rows = fields.map(({ name, input }) => [
    name,
    ...compared.map((file) => file.conflicts[name] ?? file.answers[name]),
    input,
  ]);
  return form(submit, table(headings, rows), fault, send);
}

export function withheldMarks({ student, marks, worth }, { act, settle }) {
  const problem = marks.leave.problem;
  const reason = el("input", { value: "Your method is right after a slip", required: true });
  const award = async () => {
    const { rows } = await ask("scores");
    const removed = rows.filter((row) => row.student === student && [problem, ...marks.replaces].includes(row.target));
    // As a percentage, it follows a later change to the problem's points.
    const score = `${Number(((100 * marks.if_paid) / worth).toFixed(6))}%`;
    const added = [{ student, target: problem, score, reason: reason.value }];
    act({ action: "scores", change: { kind: "scores", added, removed } });
  };
  const stake = `${problem} earns ${points(marks.score)} now, and ${points(marks.if_paid)} with nothing withheld.`;
  const buttons = [el("button.main", {}, "Award the marks"), button("Leave them withheld", () => settle(marks.leave))];
  return [
    el("p", {}, `The work goes wrong and is consistent from there, which may be a slip or a copy. ${stake}`),
    table(["Answer", "Written", "Right"], marks.start),
    form(() => award().catch(failing), el("div.bar", {}, labelled("Reason", reason), buttons)),
  ];
}
