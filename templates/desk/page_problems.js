// The forms that settle a scanned page or paper in doubt.

import { button, complain, el, fill, form, labelled } from "./dom.js";
import { nameOf, picker, studentPicker } from "./roster.js";
import { ask } from "./server.js";
import { pageButton } from "./viewer.js";

const setAside = (page) => ({ kind: "page", picture: page.id });

function pages(item, under = () => null) {
  const figure = (page) =>
    el("figure", {}, pageButton(page, "A scanned page"), el("figcaption", {}, page.source), under(page));
  return el("div.pages", {}, item.pages.map(figure));
}

export function unknownPaper(item, { settle }) {
  const own = (student) => settle({ kind: "paper-owner", paper: item.paper, student, ink: item.ink });
  return [
    el("p", {}, item.message),
    el(
      "div.crops",
      {},
      item.crops.map((crop) => pageButton(crop, "The name or id on the paper")),
    ),
    studentPicker("It is the paper of", own, item.candidates),
    el(
      "p",
      {},
      button("Set the paper aside", () => own("")),
    ),
    pages(item),
  ];
}

export function doubledPage(item, { settle }) {
  const keep = (page) => {
    const others = item.pages.filter((other) => other !== page);
    settle({ kind: "page", picture: page.id, paper: item.paper, number: item.number }, ...others.map(setAside));
  };
  return [el("p", {}, item.message), pages(item, (page) => button("This one counts", () => keep(page)))];
}

export function missingPage(item, { settle }) {
  return [
    el("p", {}, item.message),
    el(
      "p.quiet",
      {},
      "If it is among the unreadable pages, place it there. If it was never scanned, scan it and grade again.",
    ),
    el(
      "p",
      {},
      button("Count it as blank", () => settle({ kind: "blank-page", paper: item.paper, number: item.number })),
    ),
    pages(item),
  ];
}

export function emptyBoxes(item, { settle }) {
  const page = { picture: item.pages[0].id, paper: item.paper, number: item.number };
  const say = (areBlank) => settle({ kind: "empty-boxes", ...page, are_blank: areBlank });
  return [
    el("p", {}, item.message),
    el(
      "div.bar",
      {},
      button("The empty boxes are blank", () => say(true)),
      button("There are answers: type them under Boxes", () => say(false)),
    ),
    el("div.searched", {}, pages(item)),
  ];
}

export function unreadablePage(item, { settle }) {
  const [page] = item.pages;
  const placing = el("div");
  const place = (paper, number) => settle({ kind: "page", picture: page.id, paper, number });

  function offer({ papers, missing }) {
    const labelOf = (paper) => `${nameOf(paper.student)}, sheet ${paper.id}`;
    const choices = papers.map((paper) => ({ id: paper.id, label: labelOf(paper) }));
    const label = (id) => choices.find((choice) => choice.id === id)?.label ?? id;
    const chosen = el("div");
    const askNumber = (paper) => {
      const number = el("input.short", { type: "number", min: 1, required: true, value: item.number || "" });
      const fields = el(
        "div.bar",
        {},
        labelled(`Which page of ${label(paper)}?`, number),
        el("button.main", {}, "Place it"),
      );
      fill(
        chosen,
        form(() => place(paper, Number(number.value)), fields),
      );
      number.focus();
    };
    const gaps = missing
      .slice(0, 12)
      .map(([paper, number]) => button(`Page ${number} of ${label(paper)}`, () => place(paper, number)));
    fill(
      placing,
      gaps.length > 0 && [el("p", {}, "It may be one that is missing:"), el("div.matches", {}, gaps)],
      picker(
        "Student or sheet code",
        askNumber,
        () => choices,
        choices.filter((choice) => choice.id === item.paper),
      ),
      chosen,
      el("p.quiet", {}, "Once it is placed, type its answers under Boxes, with the page beside them."),
    );
  }

  if (page?.picture) ask("papers").then(offer, (error) => complain(error.message));
  return [
    el("p", {}, item.message),
    placing,
    el(
      "p",
      {},
      button("Set it aside", () => settle(...item.pages.map(setAside))),
    ),
    pages(item),
  ];
}
