// Reads the lines of an answer file as the grader does (annexam/readers/answers.py). A test holds the two together.

function stripped(text, atStart, atEnd = atStart) {
  let [start, end] = [0, text.length];
  while (start < end && atStart.includes(text[start])) start++;
  while (start < end && atEnd.includes(text[end - 1])) end--;
  return text.slice(start, end);
}

const uncommented = (text) => text.split("#")[0].trim();

// Returns the function that gives the name which a label is, in whatever case.
function nameFinder(names) {
  const folded = new Map();
  for (const name of names) folded.set(name.toLowerCase(), folded.has(name.toLowerCase()) ? undefined : name);
  const exact = new Set(names);
  const plain = (label) => label.normalize("NFKC").toLowerCase().replaceAll(" ", "").replaceAll("\\_", "_");
  return (label) => (exact.has(label) ? label : folded.get(plain(label)));
}

function splitLine(written, find) {
  const line = /^"[^"]*"$/.test(written) ? written.slice(1, -1) : written;
  const at = line.search(/[=:＝：≈\t,;]/);
  const label = stripped((at < 0 ? line : line.slice(0, at)).trim(), "\"'`*“”");
  const first = line.split(" ")[0];
  const rest = line.slice(first.length + 1);
  if (!find(label) && (find(first) || (first.toLowerCase() === "sheet" && at < 0))) {
    // In "q2.y - 0.5" the dash could be a minus or stand for "=".
    return /^\s*[-–—]\s/.test(rest) ? [line, ""] : [first, rest];
  }
  return [label, at < 0 ? "" : stripped(line.slice(at + 1), ' \t=:"', ' \t,;"')];
}

// The result has the sheet's `code`, when it was `saved`, its `answers` by name, the `unused` lines, and any `problem`.
function readAnswerText(text, boxes, grammar) {
  const file = { code: "", saved: 0, answers: new Map(), unused: [], problem: "" };
  const find = nameFinder(boxes.map((box) => box.name));
  const given = new Set();
  let hasBlank = false;

  function add(name, typed) {
    const value = uncommented(typed);
    if (!value) hasBlank = true;
    else if (!given.has(name)) file.answers.set(name, value);
    else if (file.answers.has(name) && !sameValue(grammar, value, file.answers.get(name))) {
      file.unused.push(`${name} is given twice, as ${file.answers.get(name)} and as ${value}`);
      file.answers.delete(name);
    }
    if (value) given.add(name);
  }

  // An answer, and any that follow it on the same line.
  function addRun(name, run) {
    let start = 0;
    for (const following of run.split("#")[0].matchAll(/[,;\s]([\p{L}\p{N}_.-]+)\s*=/gu)) {
      const value = stripped(run.slice(start, following.index), " \t,;");
      if (find(following[1]) && (/^\p{L}+$/u.test(value) || !unreadableReason(grammar, value))) {
        add(name, value);
        [name, start] = [find(following[1]), following.index + following[0].length];
      }
    }
    add(name, run.slice(start));
  }

  function addCode(typed) {
    const code = uncommented(typed).toUpperCase().replace(/O/g, "0").replace(/[IL]/g, "1").replace(/[ \t\-"'`*.,;]/g, "");
    if (code && file.code && code !== file.code) file.problem = "This has the answers to two sheets.";
    file.code ||= code;
  }

  function addLine(written) {
    if (written.length > grammar.longestLine) return file.unused.push(`${written.slice(0, 40)}…`);
    const whole = written.replace(new RegExp(grammar.invisible, "g"), "").trim();
    if (!stripped(whole, ",;") || /^(?:"?#|\/\/|```)/.test(whole)) return;
    const [label, value] = splitLine(whole.replace(/^(?:[-*•>]|[0-9]{1,3}[.)])\s+/, ""), find);
    if (find(label)) addRun(find(label), value);
    else if (/^(?:sheet|sheet[ _]code|code)$/i.test(label)) addCode(value);
    else if (label.toLowerCase() === "saved") file.saved = Date.parse(uncommented(value)) || 0;
    else file.unused.push(whole.slice(0, 80));
  }

  const lines = (text.trimStart().startsWith("<") ? htmlText(text) : text).split(/\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/);
  if (lines.length > grammar.mostLines) return { ...file, problem: "This is too long to be an answer file." };
  lines.forEach(addLine);
  if (!given.size && !hasBlank) file.problem ||= `No line such as “${boxes[0].name} = 0.5” was found.`;
  return file;
}
