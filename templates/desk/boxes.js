// Checking handwriting from the keyboard: a screenful of crops at a time, with the next screens already loaded.

import { BoxCard } from "./box_card.js";
import { BoxQueue } from "./box_queue.js";
import { button, complain, count, el, fill, isTyping, keyButtons, labelled, say, select } from "./dom.js";
import { nameOf, studentPicker } from "./roster.js";
import { oneAtATime } from "./server.js";
import { hidePage, isPageLoaded, isPageShown, showPage } from "./viewer.js";

// The least room for a card, in pixels.
const CARD_WIDTH = 330;
const CARD_HEIGHT = 190;
const SCREENS_LOADED = 3;
const NUMBER = /^[-+−]?(\d+[.,]?\d*|[.,]\d+)(\/\d+|e[-+]?\d+|%)?$/;
const FILTERS = {
  queue: ["Boxes that need a person", { statuses: ["to-review"] }],
  accepted: ["Boxes accepted unseen", { statuses: ["accepted"], browses: true }],
  reviewed: ["Boxes that a person checked", { statuses: ["reviewed"], browses: true }],
  all: ["All boxes", { statuses: ["accepted", "to-review", "reviewed"], browses: true }],
};

export function boxesView({ updateGrades }) {
  const cards = new Map();
  const grid = el("ul.grid", { "aria-label": "Boxes" });
  const ending = el("div.ending");
  const whose = el("div.whose");
  let student = "";
  let queue;
  let takesOver = false;
  let isOpen = true;
  // The last box that was decided, from which the cursor goes on when more arrive.
  let last = null;

  const refresh = oneAtATime(async () => {
    const asked = queue;
    const isTakingOver = takesOver;
    takesOver = false;
    await asked.refresh(isTakingOver);
    if (asked !== queue || !isOpen) return;
    if (queue.current) draw();
    else moveTo(queue.nextOpen(last));
  });

  function reload() {
    const filter = FILTERS[filters.value][1];
    queue = new BoxQueue({ ...filter, student: filter.browses ? student : "" });
    last = null;
    const pick = (id) => reload((student = id));
    const chosen = student ? button(`${nameOf(student)} ✕`, () => pick("")) : studentPicker("Of one student", pick);
    fill(whose, filter.browses && chosen);
    fit();
    refresh();
  }

  function fit() {
    const columns = Math.max(1, Math.floor(grid.clientWidth / CARD_WIDTH));
    const rows = Math.max(1, Math.floor(grid.clientHeight / CARD_HEIGHT));
    grid.style.gridTemplate = `repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))`;
    queue.size = columns * rows;
    queue.moveTo(queue.current);
    draw();
  }

  function cardOf(box) {
    if (!cards.has(box)) {
      const onPick = () => (box === queue.current ? cardOf(box).input.focus() : moveTo(box));
      cards.set(box, new BoxCard(box, { onPick, onPage: () => showPage(box.page) }));
    }
    return cards.get(box);
  }

  function draw() {
    const near = queue.boxes.slice(Math.max(0, queue.start - queue.size), queue.start + SCREENS_LOADED * queue.size);
    for (const [box, card] of cards) {
      card.isWanted = near.includes(box);
      if (!card.isWanted) cards.delete(box);
    }
    const shown = queue.screen.map(cardOf);
    near.filter((box) => box.state !== "left").forEach(cardOf);
    for (const card of shown) {
      const isCurrent = card.box === queue.current;
      card.element.classList.toggle("current", isCurrent);
      card.input.tabIndex = isCurrent ? 0 : -1;
      if (!isCurrent) card.reset();
    }
    // Cards that stay are not touched, since moving one would take the focus from it.
    for (const element of [...grid.children]) if (!shown.some((card) => card.element === element)) element.remove();
    shown.forEach(
      (card, index) =>
        grid.children[index] === card.element || grid.insertBefore(card.element, grid.children[index] ?? null),
    );
    drawEnding();
  }

  function drawEnding() {
    const isOver = !queue.current && queue.isComplete;
    const state = isOver ? `${queue.filter.browses} ${queue.withOthers}` : "";
    if (state === ending.dataset.state) return;
    ending.dataset.state = state;
    const takeOver = () => refresh((takesOver = true));
    if (!isOver) fill(ending);
    else if (queue.filter.browses) fill(ending, "There are no more such boxes.");
    else if (queue.withOthers)
      fill(ending, `Other markers have the last ${count(queue.withOthers)}. `, button("Take some over", takeOver));
    else fill(ending, "No box needs a person now. ", button("Update the grades", updateGrades, "button.main"));
  }

  function moveTo(box) {
    const start = queue.start;
    queue.moveTo(box);
    draw();
    if (!box) return;
    const card = cardOf(box);
    card.reset();
    card.input.focus();
    card.input.select();
    if (isPageShown() || !box.page.crop) showPage(box.page);
    if (queue.start !== start) refresh();
  }

  function step(by) {
    const from = queue.current ? queue.boxes.indexOf(queue.current) : queue.boxes.indexOf(last) + 1;
    if (queue.boxes[from + by]) moveTo(queue.boxes[from + by]);
  }

  async function decide(text, isUnreadable = false) {
    const box = queue.current;
    if (!box) return;
    if (box.page.crop ? !cardOf(box).isVisible : !isPageLoaded()) return say("That picture has not loaded yet.");
    if (text && !box.choices.length && !NUMBER.test(text)) {
      cardOf(box).input.select();
      return say(`${text} is not a number. Type it again, or press U for unreadable.`);
    }
    const asked = queue;
    const onUndo = (undone) => isOpen && asked === queue && (moveTo(undone), true);
    const saved = queue.decide(box, text, isUnreadable, onUndo);
    say("");
    last = box;
    moveTo(queue.nextOpen(box));
    const refusal = await saved;
    if (refusal) complain(`Not saved. ${refusal}`);
    if (refusal && isOpen) refresh();
  }

  function confirm() {
    const box = queue.current;
    const text = box ? cardOf(box).input.value.trim() : "";
    // A box with no crop has no reading to confirm.
    if (box && !text && !box.page.crop && box.status === "to-review")
      say("Type the answer, or press Space if it is blank.");
    else decide(text, !text && Boolean(box?.is_unreadable));
  }

  function togglePage() {
    if (isPageShown()) hidePage();
    else if (queue.current) showPage(queue.current.page);
    if (queue.current) cardOf(queue.current).input.focus();
  }

  const KEYS = {
    enter: ["Enter", "Confirm", confirm],
    " ": ["Space", "Blank", () => decide("")],
    u: ["U", "Unreadable", () => decide("", true)],
    p: ["P", "Whole page", togglePage],
    arrowup: ["↑", "Back", () => step(-1)],
    arrowdown: ["↓", "Skip", () => step(1)],
    pagedown: ["PgDn", "Next screen", () => step(queue.start + queue.size - queue.boxes.indexOf(queue.current))],
    pageup: ["PgUp", "Screen before", () => step(-Math.min(queue.size, queue.boxes.indexOf(queue.current)))],
  };

  function onKey(event) {
    const key = event.key.toLowerCase();
    const isForControl = event.target.matches("button") && (key === "enter" || key === " ");
    if (isForControl || (isTyping(event) && !event.target.matches(".reading"))) return false;
    if (key === " " && queue.current && cardOf(queue.current).isEdited) {
      // The rest of "21 18" must not go into the next box.
      say("Type no spaces. For two answers in one box, press U. To blank it, press Escape first.");
      return queue.current.choices.length > 0;
    }
    if (KEYS[key]) {
      // A key that is held down must not confirm a row of boxes.
      if (!event.repeat || key.startsWith("arrow")) KEYS[key][2]();
      return true;
    }
    if (!queue.current) return key.length === 1;
    const card = cardOf(queue.current);
    if (key === "escape") moveTo(queue.current);
    if (key.length > 1) return false;
    card.input.focus();
    return card.choose(key) || !/[-+0-9.,/e%]/.test(key);
  }

  const filters = select(
    Object.entries(FILTERS).map(([name, [label]]) => [name, label]),
    reload,
  );
  const bar = el("div.bar", {}, labelled("Show", filters), whose, keyButtons(Object.values(KEYS)));
  const sizes = new ResizeObserver(() => isOpen && queue && fit());
  sizes.observe(grid);
  const help = el("p.quiet.help", {}, "To correct a box, type what it says and press Enter. Z undoes.");
  return {
    element: el("section.boxes", {}, bar, grid, el("div.bar.under", {}, ending, help)),
    refresh: () => (queue ? refresh() : reload()),
    reload,
    onKey,
    // The queue hears of a save just after this.
    onSaved: () => setTimeout(() => isOpen && queue && refresh()),
    close() {
      isOpen = false;
      sizes.disconnect();
      for (const card of cards.values()) card.isWanted = false;
    },
  };
}
