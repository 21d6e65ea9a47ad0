"""The backprop kind: its settings decide which of the parts in this package a problem has."""

from __future__ import annotations

from annexam.calculation.model import Calculation
from annexam.errors import AnnexamError
from annexam.kinds.backprop import statement
from annexam.kinds.backprop.network import Network
from annexam.kinds.backprop.settings import BackpropSettings
from annexam.kinds.backprop.working import Working
from annexam.kinds.givens import Givens, one_of
from annexam.kinds.labels import NEW, Tag
from annexam.kinds.optimiser import Optimiser, State

_BATCH = Tag("_batch", "B")


class Backprop(BackpropSettings, kw_only=True):
    def build(self, calculation: Calculation, givens: Givens) -> None:
        self.refuse_conflicts()
        network = Network(self, calculation, givens)
        optimiser = None
        if self.learns:
            # An unbounded output has no small derivative to damp its steps.
            rates = (0.1, 0.2) if self.functions[-1] in ("linear", "relu") else (0.4, 0.5, 0.6, 0.8)
            optimiser = self.draw_optimiser(calculation, givens, one_of(*rates), network.penalty)
        if optimiser and self.epochs:
            self._work_by_hand(Working(calculation, network), optimiser)
        elif not self.trains:
            Working(calculation, network).evaluate(network.first_weights)
        calculation.statement += statement.statement(calculation, network, optimiser)
        calculation.conventions += statement.conventions(network, optimiser)

    def _work_by_hand(self, working: Working, optimiser: Optimiser) -> None:
        start = State(working.network.first_weights)
        if self.descent == "both" and (len(working.network.patterns) == 1 or self.recheck):
            raise AnnexamError(
                'descent = "both" needs several patterns, and no recheck.',
                "Set patterns = 2 or more, and remove recheck.",
            )
        state = working.descend(optimiser, start, self.epochs, batch=self.descent == "batch")
        if self.descent == "both":
            working.descend(optimiser, start, self.epochs, batch=True, tag=_BATCH)
        if self.recheck:
            working.evaluate(state.weights, NEW, rechecks=True)
