// The boxes of a sheet: says what cannot be read, keeps the work, and hands it over as an answer file.

const byId = (id) => document.getElementById(id);

// A sandboxed frame, or a browser that blocks cookies, throws at the mere mention of its storage.
function storage(kind, prefix) {
  return {
    get(name) {
      try {
        return window[kind].getItem(prefix + name) || "";
      } catch {
        return "";
      }
    },
    // Returns whether it worked.
    set(name, value) {
      try {
        window[kind].setItem(prefix + name, value);
        if (!value) window[kind].removeItem(prefix + name);
        return true;
      } catch {
        return false;
      }
    },
  };
}

// Returns the function that brings a box's message up to date. `onChecked` is called whenever typing has done so.
function checkAsTyped(boxes, onChecked) {
  const grammar = JSON.parse(byId("grammar").textContent);

  function reason(box) {
    const typed = box.value.split("#")[0].trim();
    if (!typed) return null;
    if (box.list) return unreadableChoice(grammar, typed, Array.from(box.list.options, (option) => option.value));
    return unreadableReason(grammar, typed, "whole" in box.dataset);
  }

  function check(box) {
    const message = byId(`${box.id}-fault`);
    const text = reason(box) || "";
    if (message.textContent !== text) message.textContent = text;
    box.setAttribute("aria-invalid", Boolean(text));
  }

  boxes.forEach((box, at) => {
    let pause;
    const settle = () => {
      if (!box.isConnected) return;
      check(box);
      onChecked();
    };
    // "-" is on the way to a number, so a complaint waits for a pause in the typing. It does not come on leaving
    // the box, when it would push a button away from under the click.
    box.addEventListener("input", () => {
      clearTimeout(pause);
      if (reason(box)) pause = setTimeout(settle, 500);
      else settle();
    });
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) (boxes[at + 1] || byId("save"))?.focus();
    });
  });
  return check;
}

function answerFile(code, boxes) {
  const oneLine = (text) => text.replace(/[\n-\r\x1c-\x1e\x85\u2028\u2029]/g, " ").trim();
  const lines = boxes.map((box) => `${box.name} = ${oneLine(box.value)}`);
  return [`# ${oneLine(document.title)}`, `sheet = ${code}`, ...lines, ""].join("\n");
}

function showProgress(boxes) {
  const unreadable = boxes.filter((box) => box.getAttribute("aria-invalid") === "true");
  const empty = boxes.filter((box) => !box.value.trim());
  const faults = unreadable.length ? `, of which ${unreadable.length} cannot be read` : "";
  byId("progress").textContent = `${boxes.length - empty.length} of ${boxes.length} answered${faults}.`;
  const gap = unreadable[0] || empty[0];
  byId("go-to-gap").hidden = !gap;
  byId("go-to-gap").textContent = gap ? `Go to ${gap.name}` : "";
  byId("go-to-gap").onclick = () => gap.focus();
}

// Returns what to tell the student. A blank in the file never wipes a box.
function restore(text, code, boxes) {
  const found = new Map();
  for (const [, name, value] of text.matchAll(/^[ \t]*([\w.]+)[ \t]*=(.*)$/gm)) found.set(name.toLowerCase(), value.trim());
  if (found.has("sheet") && found.get("sheet").toUpperCase() !== code) {
    return `These answers are for sheet ${found.get("sheet")}, and this is sheet ${code}. Nothing was changed.`;
  }
  const answered = boxes.filter((box) => found.get(box.name.toLowerCase()));
  for (const box of answered) {
    box.value = found.get(box.name.toLowerCase());
    box.dispatchEvent(new Event("input"));
  }
  return `Boxes filled in: ${answered.length}.`;
}

function startSheet() {
  const boxes = [...document.querySelectorAll(".answer input")];
  const code = byId("sheet-code")?.textContent;
  const check = checkAsTyped(boxes, () => code && refresh());
  if (!code) return null;

  // Each answer is stored by itself, so that two tabs cannot overwrite each other's work.
  const kept = storage("localStorage", `annexam ${code} `);
  let isKept = true;
  let handedOver = "";
  const atRisk = () => !isKept && boxes.some((box) => box.value) && handedOver !== answerFile(code, boxes);

  function keep(name, value) {
    if (kept.set(name, value)) return;
    isKept = false;
    for (const notice of document.querySelectorAll(".not-kept")) notice.hidden = false;
  }

  function refresh() {
    showProgress(boxes);
    byId("file-text").value = answerFile(code, boxes);
  }

  function load() {
    for (const box of boxes) {
      box.value = kept.get(box.name);
      check(box);
    }
    refresh();
  }

  function showFile(outcome) {
    handedOver = byId("file-text").value = answerFile(code, boxes);
    byId("file").hidden = false;
    byId("outcome").textContent = outcome;
    byId("file").scrollIntoView({ block: "nearest" });
  }

  for (const box of boxes) {
    box.addEventListener("input", () => {
      keep(box.name, box.value);
      if (handedOver) byId("outcome").textContent = "You have changed an answer. Save or copy your answers again.";
    });
  }

  byId("save").onclick = () => {
    // A frame that forbids downloads does not say so, which is why the text is shown too.
    showFile("Look for answers.txt in your downloads. If it is not there, copy the answers into a text file.");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([handedOver], { type: "text/plain;charset=utf-8" }));
    link.download = "answers.txt";
    link.click();
  };
  byId("copy").onclick = () => {
    showFile("");
    byId("file-text").focus();
    byId("file-text").setSelectionRange(0, handedOver.length);
    byId("file-text").scrollTop = 0;
    // Unlike navigator.clipboard, this needs no permission from the page round a frame.
    const copied = document.execCommand("copy");
    byId("outcome").textContent = copied ? "Copied. Paste it where you hand in." : "Copy the selected text below.";
  };
  byId("restore").onclick = () => {
    byId("restored").textContent = restore(byId("earlier").value, code, boxes);
  };
  window.onstorage = (event) => {
    if (isKept && boxes[0].isConnected && event.key?.startsWith(`annexam ${code} `)) load();
  };
  window.onbeforeunload = (event) => {
    if (atRisk()) event.preventDefault();
  };

  // Storing nothing shows whether storing works, before there is any work to lose.
  keep("", "");
  load();
  byId("hand-in").hidden = false;
  return { atRisk, showFile };
}
