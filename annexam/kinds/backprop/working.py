"""The order of the work: passes, updates and epochs, with the sentences that lead a reader through them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annexam.calculation.model import Mistake
from annexam.calculation.outline import Text
from annexam.kinds.arrays import ArrayBuilder
from annexam.kinds.backprop.network import Network, Pattern
from annexam.kinds.backprop.passes import Pass, add_loss_of, gradients
from annexam.kinds.labels import NEW, UNTAGGED, Tag, update_tag
from annexam.kinds.optimiser import Optimiser, State, Weights

INCREMENTAL_FOR_BATCH = Mistake(
    "incremental-for-batch",
    "The weights were changed after each pattern. In batch descent every pattern meets the same weights, "
    "and they change once, at the end.",
)
BATCH_FOR_INCREMENTAL = Mistake(
    "batch-for-incremental",
    "This pattern met the weights from the start of the epoch. In incremental descent each pattern meets the weights "
    "that the one before it left.",
)


@dataclass
class Working:
    arrays: ArrayBuilder
    network: Network
    # Within one of several updates, stages are paragraphs and not phases.
    _inside_update: bool = False
    _said: set[str] = field(default_factory=set)

    def evaluate(self, weights: Weights, tag: Tag = UNTAGGED, *, rechecks: bool = False) -> list[Pass]:
        """Every pattern's forward pass with the same weights, and their loss if they have targets."""
        self._inside_update = False
        if rechecks:
            self._stage("After the update", "A second forward pass, with the new weights, shows what they have gained.")
        else:
            self._forward_stage()
        passes = [
            self._forward(Pass(self.arrays, self.network, each, weights, each.tag + tag, rechecks=rechecks), True)
            for each in self.network.patterns
        ]
        if passes[0].pattern.targets:
            if not rechecks:
                self._loss_stage()
            add_loss_of(passes, tag)
        return passes

    def descend(self, optimiser: Optimiser, state: State, epochs: int, *, batch: bool, tag: Tag = UNTAGGED) -> State:
        """Work some epochs. `tag` sets them apart from another descent in the same problem."""
        patterns = self.network.patterns
        groups = [patterns] if batch else [[pattern] for pattern in patterns]
        self._inside_update = epochs * len(groups) > 1 or tag != UNTAGGED
        for epoch in range(epochs):
            first_weights = state.weights
            for position, group in enumerate(groups):
                number = epoch * len(groups) + position + 1
                tags = (
                    (tag + update_tag(number),) * 2
                    if epochs * len(groups) > 1
                    else (tag, NEW if tag == UNTAGGED else tag)
                )
                if self._inside_update:
                    self.arrays.builder.phase(_title(number, epochs * len(groups), position, len(groups), len(group)))
                stale = {BATCH_FOR_INCREMENTAL: first_weights} if position else {}
                state = self._update(optimiser, state, group, tags, stale)
        return state

    def _update(
        self,
        optimiser: Optimiser,
        state: State,
        group: Sequence[Pattern],
        tags: tuple[Tag, Tag],
        stale: Mapping[Mistake, Weights],
    ) -> State:
        arrays, network, batch = self.arrays, self.network, len(group) > 1
        passes: list[Pass] = []
        for number, pattern in enumerate(group, 1):
            if batch and not self._inside_update:
                arrays.builder.phase(f"Pattern {number}")
            other = {INCREMENTAL_FOR_BATCH: optimiser.moved(state, gradients(passes))} if passes else stale
            one = Pass(arrays, network, pattern, state.weights, tags[0] + (pattern.tag if batch else UNTAGGED), other)
            passes.append(one)
            self._forward_stage(batch)
            self._forward(one, batch and self._inside_update)
            if not batch:
                self._loss_stage()
                add_loss_of(passes, tags[0])
            self._backward(one, optimiser, state, len(group))
        found = gradients(passes)
        if batch:
            self._stage("Loss", "The loss covers all the patterns, and so does the one update that follows.")
            add_loss_of(passes, tags[0])
        if batch or network.penalty:
            self._stage("Gradient", _gradient_sentence(network, batch))
            found = optimiser.add_gradients(arrays, state, found, tags[0])
        self._stage("Update", "Each weight takes a step down the gradient: first the changes, then the new weights.")
        return optimiser.update(arrays, state, found, tags)

    def _forward(self, one: Pass, headed: bool) -> Pass:
        if headed and one.pattern.tag != UNTAGGED:
            self.arrays.builder.show(Text(f"Pattern {self.network.patterns.index(one.pattern) + 1}:"))
        one.go_forward()
        return one

    def _backward(self, one: Pass, optimiser: Optimiser, state: State, together: int) -> None:
        network, outputs = self.network, self.network.settings.layers[-1]
        self._stage("Output deltas" if outputs > 1 else "Output delta", _delta_sentence(network), together > 1)
        one.add_output_deltas(together * outputs)
        if network.last > 1:
            self._stage(
                "Hidden deltas" if sum(network.settings.layers[1:-1]) > 1 else "Hidden delta",
                "The deltas go back through the weights of the forward pass. Each hidden unit multiplies what reaches "
                "it by its own derivative.",
                together > 1,
            )
        for layer in range(network.last - 1, 0, -1):
            updated = optimiser.moved(state, gradients([one], [layer + 1])) if together == 1 else {}
            one.add_hidden_deltas(layer, updated.get(network.matrices[layer, layer + 1]))

    def _forward_stage(self, within_phase: bool = False) -> None:
        if self.network.settings.autoencoder:
            sentence = "The first half of the network gives the code, and the second rebuilds the input from it."
        elif self.network.settings.functions == ["linear"]:
            sentence = "A linear unit's output is its net input."
        else:
            sentence = "Each unit forms its net input and applies its activation function to it."
        self._stage("Forward pass", sentence, within_phase)

    def _loss_stage(self) -> None:
        goal = "reconstruction is from the input" if self.network.settings.autoencoder else "output is from its target"
        self._stage("Loss", f"The loss measures how far the {goal}.")

    def _stage(self, title: str, sentence: str, within_phase: bool = False) -> None:
        if not (self._inside_update or within_phase):
            self.arrays.builder.phase(title)
        if sentence not in self._said:
            self._said.add(sentence)
            self.arrays.builder.show(Text(sentence))


def _title(number: int, updates: int, position: int, groups: int, patterns: int) -> str:
    if patterns > 1:
        return f"Batch update {number}" if updates > 1 else "Batch update"
    return f"Update {number}" + (f", on pattern {position + 1}" if groups > 1 else "")


def _delta_sentence(network: Network) -> str:
    function = network.function(network.last)
    if network.settings.loss == "cross-entropy":
        return f"With cross-entropy, the derivative of the {function} cancels, and the delta is the error itself."
    if function == "softmax":
        return (
            "Every output of softmax depends on every net input, so the errors $d_k$ go through its full Jacobian. "
            "That takes from each the mean $m$ of them all, weighted by the outputs."
        )
    if function == "linear":
        return "A linear unit's derivative is 1, so its delta comes from its error alone."
    return "An output's delta comes from its error and the derivative of its activation function."


def _gradient_sentence(network: Network, batch: bool) -> str:
    data = "A weight's gradient comes from its unit's delta times its input" + (
        ", summed over the patterns" if batch else ""
    )
    return f"{data}." + (" The penalty adds a term for each weight, and none for a bias." if network.penalty else "")
