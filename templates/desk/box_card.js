// One box on the screen: its crop, its reading, and what has become of it.

import { button, el, fill, kbd } from "./dom.js";

const RETRY_MS = 1500;
// Every letter that the desk does not use for something else.
const SPARE_KEYS = "abcdefghijklmnoqrstvwxy";

/** The key of each choice: its own first character if that tells them all apart, so that 1 never chooses "0". */
export function choiceKeys(choices) {
  const first = choices.map((choice) => choice[0].toLowerCase().replace("−", "-"));
  const areClear =
    new Set(first).size === first.length && first.every((key) => `${SPARE_KEYS}0123456789-+`.includes(key));
  return areClear ? first : choices.map((_, index) => SPARE_KEYS[index] ?? "");
}

export class BoxCard {
  constructor(box, { onPick, onPage }) {
    this.box = box;
    this.image = box.page.crop ? el("img", { src: box.page.crop, alt: `The handwriting in ${box.name}` }) : null;
    if (this.image)
      this.image.onerror = () => setTimeout(() => this.isWanted && (this.image.src = box.page.crop), RETRY_MS);
    this.isWanted = true;
    this.input = el("input.reading", {
      "aria-label": `Reading of ${box.name}`,
      autocomplete: "off",
      spellcheck: false,
    });
    this.input.readOnly = box.choices.length > 0;
    this.input.style.minWidth = box.choices.length ? `${Math.max(...box.choices.map((each) => each.length)) + 1}ch` : "";
    this.input.maxLength = 200;
    this.input.oninput = () => (this.isEdited = this.input.value !== "");
    this.note = el("span.note");
    this.choices = el("div.choices");
    const crop = button(this.image ?? "Read it from the whole page.", onPage, "button.picture");
    crop.tabIndex = -1;
    crop.title = "Show the whole page";
    const about = el("div.about", {}, el("code", {}, box.name), this.note);
    this.element = el("li.card", { onclick: onPick }, crop, el("div.entry", {}, this.input, this.choices), about);
    this.reset();
  }

  /** Nobody may confirm a crop that they have not been shown. */
  get isVisible() {
    return this.image.complete && this.image.naturalWidth > 0;
  }

  /** Forget what was typed and not confirmed. */
  reset() {
    this.input.value = this.box.text;
    this.isEdited = false;
    this.input.placeholder = this.box.is_unreadable
      ? "unreadable"
      : this.image || this.box.status === "reviewed"
        ? "blank"
        : "type it";
    this.element.dataset.state = this.box.state;
    this.note.textContent = this.note.title = this.box.note || this.box.doubt;
    this.showChoices();
  }

  get picked() {
    const text = this.input.value;
    return this.box.choices.filter((choice) => choice === text || text.split(", ").includes(choice));
  }

  /** Returns whether `key` is that of a choice. */
  choose(key) {
    const { choices, several } = this.box;
    const choice = choices[choiceKeys(choices).indexOf(key)];
    if (choice === undefined) return false;
    const picked = several ? choices.filter((each) => this.picked.includes(each) !== (each === choice)) : [choice];
    this.input.value = picked.join(", ");
    this.isEdited = picked.length > 0;
    this.showChoices();
    return true;
  }

  showChoices() {
    const keys = choiceKeys(this.box.choices);
    const option = (choice, index) => {
      const key = keys[index].toUpperCase();
      const element = button([kbd(key), key !== choice && ` ${choice}`], () => this.choose(keys[index]));
      element.tabIndex = -1;
      element.setAttribute("aria-pressed", this.picked.includes(choice));
      return element;
    };
    fill(this.choices, this.box.choices.map(option));
  }
}
