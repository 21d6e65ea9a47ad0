// Finds a student's entry and puts its numbers into the sheet. annexam/documents/class_page.py writes the entries.

// As `fold` in annexam/course/student.py. Python's strip takes a few more characters than trim does.
function fold(identifier) {
  return identifier.normalize("NFKC").replace(/^[\s\x1c-\x1f\x85]+|[\s\x1c-\x1f\x85]+$/g, "").toLowerCase();
}

function openEntry(data, key) {
  const sealed = data.entries[btoa(String.fromCharCode(...shake256(key, data.tagBytes)))];
  if (!sealed) return null;
  const bytes = Uint8Array.from(atob(sealed), (character) => character.charCodeAt(0));
  const stream = shake256(key, data.tagBytes + bytes.length);
  const plain = bytes.map((byte, at) => byte ^ stream[data.tagBytes + at]);
  return String.fromCharCode(plain[0]) === "k" ? openEntry(data, plain.slice(1)) : plain.slice(1);
}

function findSheet(data, identifier) {
  const packed = openEntry(data, shake256(new TextEncoder().encode(data.salt + fold(identifier)), data.keyBytes));
  if (!packed) return null;
  const space = packed.indexOf(32);
  const digits = Array.from(packed.slice(space + 1), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const numbers = digits.replace(/a/g, ".").replace(/b/g, "−").split("c");
  const parts = data.pools.map((pool) => {
    const choice = Number(numbers.shift());
    return { choice, givens: numbers.splice(0, pool[choice]) };
  });
  return { code: String.fromCharCode(...packed.slice(0, space)), parts };
}

function fillComments(root, textFor) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_COMMENT);
  const comments = [];
  while (walker.nextNode()) comments.push(walker.currentNode);
  for (const comment of comments) {
    const text = textFor(...comment.data.split(" "));
    if (text !== undefined) comment.replaceWith(text);
  }
}

function buildSheet(data, found, identifier) {
  const sheet = document.createElement("div");
  sheet.append(byId("sheet").content.cloneNode(true));
  const sections = [...sheet.querySelectorAll("section.problem")];
  found.parts.forEach(({ choice, givens }, question) => {
    sections.splice(0, data.pools[question].length).forEach((section, at) => {
      if (at !== choice) return section.remove();
      fillComments(section, (position, style) => {
        const number = givens[position];
        return style === "bracketed" && number[0] === "−" ? `(${number})` : number;
      });
    });
  });
  fillComments(sheet, (name) => ({ id: identifier, code: found.code })[name]);
  return sheet;
}

function startLookUp() {
  const data = JSON.parse(byId("class").textContent);
  const who = byId("who");
  // Only for as long as the tab is open, so that the next person at a shared computer starts afresh.
  const remembered = storage("sessionStorage", `annexam class ${data.salt} `);

  function open() {
    const identifier = who.value.trim();
    const found = identifier && findSheet(data, identifier);
    who.setAttribute("aria-invalid", !found);
    if (!found) {
      byId("not-found").textContent = identifier
        ? `There is no sheet for “${identifier}”. Try your student id, with any leading zeros, or your university email address. If neither works, ask your instructor.`
        : "Type your student id or email address.";
      return who.focus();
    }
    remembered.set("who", identifier);
    byId("not-found").textContent = "";
    byId("look-up").hidden = true;
    const sheet = buildSheet(data, found, identifier);
    byId("look-up").after(sheet);
    const filling = startSheet();
    byId("check-id").focus();
    byId("change").onclick = () => {
      if (filling.atRisk()) {
        filling.showFile("Your answers are not kept here. Copy them if you need them, then choose “This is not me” again.");
        return;
      }
      remembered.set("who", "");
      sheet.remove();
      byId("look-up").hidden = false;
      who.select();
      who.focus();
    };
  }

  byId("needs-scripts").remove();
  // There is no form, because a sandboxed frame may not submit one.
  byId("open").onclick = open;
  who.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) open();
  };
  who.value = remembered.get("who");
  if (who.value) open();
}
