// Tells a student what the grader cannot read. The rules are not here: `grammar` is GRAMMAR of
// annexam/readers/grammar.py, which the grader runs too.

// `box` says whether a whole number or a probability is asked.
function runGrammarSteps(steps, typed, box = {}) {
  let text = typed.toLowerCase();
  for (const step of steps) {
    if ((step.whole && !box.whole) || (step.probability && !box.probability)) continue;
    const pattern = new RegExp(step.pattern, "gu");
    if ("rewrite" in step) text = text.replace(pattern, step.rewrite);
    else if (pattern.test(text)) return { text, reason: step.reason, form: step.form };
  }
  return { text };
}

function unreadableReason(grammar, text, box) {
  return runGrammarSteps(grammar.number, text, box).reason || null;
}

// Whether two typed answers say the same, as 0.5 and 1/2 do.
function sameValue(grammar, one, other) {
  const [first, second] = [one, other].map((typed) => {
    const { text, form } = runGrammarSteps(grammar.number, typed, { probability: true });
    const [above, below = 1] = text.replaceAll(" ", "").replace(",", ".").split("/");
    if (form === "percentage") return Number((parseFloat(above) / 100).toPrecision(15));
    return form ? above / below : typed.toLowerCase();
  });
  return first === second;
}

function unreadableChoice(grammar, text, choices) {
  if (choices.includes(text)) return null;
  if (Array.from(text).length <= grammar.longestChoice) {
    const word = runGrammarSteps(grammar.choice, text).text;
    const fits = choices.filter((choice) => runGrammarSteps(grammar.choice, choice).text === word);
    if (fits.length === 1) return null;
  }
  return grammar.notAChoice + choices.join(", ") + ".";
}
