// Tells a student what the grader cannot read. The rules are not here: `grammar` is GRAMMAR of
// annexam/readers/grammar.py, which the grader runs too.

function runGrammarSteps(steps, typed, whole) {
  let text = typed.toLowerCase();
  for (const step of steps) {
    if (step.whole && !whole) continue;
    const pattern = new RegExp(step.pattern, "gu");
    if ("rewrite" in step) text = text.replace(pattern, step.rewrite);
    else if (pattern.test(text)) return { text, reason: step.reason };
  }
  return { text };
}

function unreadableReason(grammar, text, whole) {
  return runGrammarSteps(grammar.number, text, whole).reason || null;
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
