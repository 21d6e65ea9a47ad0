"""One pass of Hebb's rule, and a test of what it learned."""

from __future__ import annotations

from annexam.calculation.model import Calculation
from annexam.calculation.outline import Text
from annexam.kinds import net_input
from annexam.kinds.givens import Givens, one_of
from annexam.kinds.labels import indexed
from annexam.kinds.learner import Learner
from annexam.kinds.settings import Coding
from annexam.kinds.threshold import low_value


class Hebb(Learner, kw_only=True):
    coding: Coding = "bipolar"

    def build(self, calculation: Calculation, givens: Givens) -> None:
        patterns = self.draw_patterns(calculation, givens, one_of(low_value(self.coding), 1), "bipolar")
        unit = self.draw_unit(givens, self.inputs, 0, 0 if self.offset_learns else one_of(-1.5, -0.5, 0.5, 1.5))
        start = unit
        self.state_start(calculation, "Hebb's rule", patterns, unit)
        calculation.statement.append(
            Text(
                "Make one pass, and give the new values after each pattern: $w_i^{(n)}$ is $w_i$ after pattern $n$. "
                "Then test the trained unit by finding its net input for each pattern."
            )
        )
        calculation.conventions += [
            f"For every pattern, {self.stated_update('t')}",
            net_input.stated(self.offset, self.net_symbol),
        ]
        for k, (x, t) in enumerate(patterns, 1):
            first = "Hebb's rule never looks at the output. Each weight gains its input times the target."
            calculation.phase(f"Pattern {k}", first if k == 1 else "")
            unit = self.update(calculation, unit, x, None, t, k, in_full=True)
        calculation.phase("Test", "The unit has learned a pattern if the net input has the sign of the target.")
        for k, (x, _) in enumerate(patterns, 1):
            formula, wrong = self.net(unit, x)
            symbol = indexed(self.net_symbol, k)
            calculation.step(f"net_{k}", symbol, formula, group="nets", label=f"pattern {k}", wrong=wrong)
        self.show_line(calculation, patterns, unit)
        self.add_figure(calculation, start)
