// Gets the text out of a file that a student opens.

function htmlText(markup) {
  return markup;
}

async function openAnswerFile(chosen, boxes, grammar) {
  return readAnswerText(await chosen.text(), boxes, grammar);
}
