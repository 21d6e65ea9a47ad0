// Shows a solution a step at a time. Without scripts, and in print, all of it shows.

for (const panel of document.querySelectorAll(".practice")) {
  const working = panel.previousElementSibling;
  const [prompt, next, all, count] = [".prompt", ".next", ".all", ".count"].map((name) => panel.querySelector(name));
  const opening = prompt.textContent;

  // A step is a line, table or figure, with the headings and sentences that lead up to it.
  const steps = [[]];
  for (const piece of working.querySelectorAll(".phase, .phase > *, .line")) {
    steps.at(-1).push(piece);
    if (piece.matches(".line, .table, figure, .phase > p:last-child")) steps.push([]);
  }
  if (!steps.at(-1).length) steps.pop();

  let shown = 0;
  const show = (wanted) => {
    shown = wanted;
    steps.forEach((step, at) => step.forEach((piece) => piece.classList.toggle("unrevealed", at >= shown)));
    const done = shown === steps.length;
    const symbol = steps[shown]?.at(-1).querySelector(".left math");
    prompt.replaceChildren(done ? "That is the whole solution." : opening);
    if (symbol?.textContent.trim()) prompt.append(" Next: ", symbol.cloneNode(true));
    next.textContent = done ? "Start again" : "Show the next step";
    all.hidden = done;
    count.textContent = `${shown} of ${steps.length}`;
  };

  next.onclick = () => {
    working.setAttribute("aria-live", "polite");
    show((shown + 1) % (steps.length + 1));
    panel.scrollIntoView({ block: "nearest" });
  };
  all.onclick = () => {
    working.removeAttribute("aria-live");
    show(steps.length);
    next.focus({ preventScroll: true });
  };
  panel.hidden = false;
  show(0);
}
