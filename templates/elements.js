// Small parts of a page. The script adds its own questions and buttons, so they are there with any sheet.html.j2.

const byId = (id) => document.getElementById(id);
const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
const whenText = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

// Children that are strings stay text.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (label, onclick, className = "") => element("button", { type: "button", onclick, className }, label);
const listOf = (lines) => element("ul", {}, ...lines.map((line) => element("li", {}, line)));

// Asks in the page itself, because a frame may forbid dialogs. `choices` are labels and actions, the safest first.
function ask(id, after, text, choices, ...details) {
  byId(id)?.remove();
  const buttons = choices.map(([label, act], at) => {
    const choose = () => {
      question.remove();
      act();
    };
    return button(label, choose, at ? "" : "main");
  });
  const wording = element("p", { id: `${id}-text` }, text);
  const row = element("p", { className: "buttons" }, ...buttons);
  const question = element("div", { id, className: "notice question", tabIndex: -1 }, wording, ...details, row);
  question.setAttribute("role", "group");
  question.setAttribute("aria-labelledby", wording.id);
  after.after(question);
  question.focus({ preventScroll: true });
  question.scrollIntoView({ block: "nearest" });
}
