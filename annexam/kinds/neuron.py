"""One neuron: its net input, its output under one or more activation functions, and derivatives from that output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, field

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, all_different, product
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Link, Network, Text, Unit, Values
from annexam.errors import AnnexamError
from annexam.kinds import net_input
from annexam.kinds.activations import ACTIVATIONS
from annexam.kinds.givens import Givens, one_of, span
from annexam.kinds.labels import PATTERN_NOTE, UNTAGGED, Label, Tag, names, pattern_table, pattern_tag
from annexam.kinds.settings import Offset, Settings, StepAtZero
from annexam.kinds.threshold import StepFunction

STEEPNESS_LEFT_OUT = Mistake(
    "steepness-left-out",
    "The steepness was left out. It multiplies the net input, so it is a factor of the derivative too.",
)
WEIGHT_FOR_INPUT = Mistake(
    "weight-for-input",
    "The weight and the input were exchanged. In a product $w x$, the derivative with respect to one is the other.",
)

MOST_INPUTS = 12
Function = Literal["linear", "binary-step", "bipolar-step", "sigmoid", "bipolar-sigmoid", "tanh", "relu"]
_SIGMOIDS = ("sigmoid", "bipolar-sigmoid")
_VALUES = span(-1, 1, 0.1, least=0.2)


class Neuron(Settings, kw_only=True):
    activations: Annotated[list[Function], Meta(min_length=1)] = field(default_factory=lambda: ["sigmoid"])
    # Where x is not listed in full.
    inputs: Annotated[int, Meta(ge=1, le=MOST_INPUTS)] = 3
    # The same weights meet each pattern, so a slip in one net input spoils no other.
    patterns: Annotated[int, Meta(ge=1, le=8)] = 1
    # Whether the sigmoids have a steepness.
    steepness: bool = False
    # "output" is the slope at the net input. "all" goes on to every weight and input.
    derivatives: Literal["none", "output", "all"] = "none"
    offset: Offset = "bias"
    step_at_zero: StepAtZero = "low"

    def build(self, builder: Builder, givens: Givens) -> None:
        self._refuse_conflicts()
        several = self.patterns > 1
        count = givens.length(["w"] if several else ["x", "w"], range(1, MOST_INPUTS + 1), self.inputs)
        x_labels, w_labels = ([Label(f"{letter}{k}", letter, str(k)) for k in range(1, count + 1)] for letter in "xw")
        tags = [pattern_tag(number) for number in range(1, self.patterns + 1)] if several else [UNTAGGED]
        shape = [[(label + tag).pair for label in x_labels] for tag in tags]
        rows = givens.nested("x", shape, _VALUES) if several else [givens.nested("x", shape[0], _VALUES)]
        w = givens.nested("w", [label.pair for label in w_labels], _VALUES)
        b_label = Label("b", "b") if self.offset == "bias" else Label("theta", r"\theta")
        b = None if self.offset == "none" else givens.nested("b", b_label.pair, span(-0.9, 0.9, 0.05, least=0.1))
        steepness = givens.scalar("steepness", r"\lambda", one_of(0.5, 1.5, 2, 2.5)) if self.steepness else None

        for number, (tag, x) in enumerate(zip(tags, rows, strict=True), 1):
            if several:
                builder.phase(f"Pattern {number}")
            working = _Working(builder, self, tag, steepness, first=number == 1)
            derivatives = working.through_neuron(w, x, b)
            if self.derivatives == "all":
                pairs = [*zip(w_labels, x, w, strict=True), *zip(x_labels, w, x, strict=True)]
                working.chain_rule(derivatives[0], pairs, None if b is None else b_label)

        unit = Unit("y", list(builder.calculation.steps), None if b is None else b.value)
        links = [Link((0, k), (1, 0), label.name) for k, label in enumerate(w_labels)]
        builder.state(
            Text("A neuron has these inputs and weights."),
            Network([[Unit(label.symbol) for label in x_labels], [unit]], links),
            pattern_table([label.symbol for label in x_labels], rows) if several else Values("Inputs", names(rows[0])),
            Values("Weights", names(w)),
        )
        for words, given in (("Bias" if self.offset == "bias" else "Threshold", b), ("Steepness", steepness)):
            if given is not None:
                builder.state(Values(words, [given.value]))
        builder.state(Text(self._task()))
        builder.convention(net_input.stated(self.offset), *map(self._stated, self.functions))
        if several:
            builder.convention(PATTERN_NOTE)
            builder.prefer(all_different(rows), "no two patterns have the same inputs")

    @property
    def functions(self) -> list[Function]:
        return list(dict.fromkeys(self.activations))

    def _refuse_conflicts(self) -> None:
        if self.steepness and not set(self.functions) & set(_SIGMOIDS):
            raise AnnexamError("steepness is set, but activations has no sigmoid.", "Add one, or remove steepness.")
        if self.derivatives != "none" and not set(self.functions) & set(ACTIVATIONS):
            raise AnnexamError("derivatives is set, but a step has none.", "Add a smooth function to activations.")
        if self.derivatives == "all" and len(self.functions) > 1:
            raise AnnexamError('derivatives = "all" needs a single output.', "Keep one entry in activations.")

    def _task(self) -> str:
        opening = "For each pattern, find" if self.patterns > 1 else "Find"
        each = " under each activation function" if len(self.functions) > 1 else ""
        more = {
            "none": "",
            "output": " Then find the derivative of the output with respect to the net input.",
            "all": " Then find the derivative of the output with respect to the net input, each weight and each input.",
        }
        return f"{opening} its net input, and its output{each}.{more[self.derivatives]}"

    def _stated(self, function: Function) -> str:
        output = self.label(function).symbol
        if function not in ACTIVATIONS:
            return f"The {function.replace('-', ' ')} gives {self.step_function(function).stated(output=output)}"
        activation = ACTIVATIONS[function]
        argument = r"\lambda \cdot net" if self.steepness and function in _SIGMOIDS else "net"
        kink = " Its derivative at 0 is 0." if function == "relu" and self.derivatives != "none" else ""
        return (
            f"With {activation.words}, ${output} = {activation.symbol}({argument})$, where {activation.stated()}.{kink}"
        )

    def step_function(self, function: Function) -> StepFunction:
        return StepFunction("binary" if function == "binary-step" else "bipolar", self.step_at_zero)

    def label(self, function: Function) -> Label:
        if len(self.functions) == 1:
            return Label("y", "y")
        return Label(f"y_{function.replace('-', '_')}", "y", str(self.functions.index(function) + 1))


@dataclass(frozen=True)
class _Working:
    """The steps of one pattern. Only the `first` pattern's are explained."""

    builder: Builder
    neuron: Neuron
    tag: Tag
    steepness: Expr | None
    first: bool

    def through_neuron(self, w: list[Expr], x: list[Expr], b: Expr | None) -> list[Expr]:
        """Add the net input, the outputs and their derivatives, and return the derivatives."""
        self._stage("Net input", "The net input, or pre-activation, gathers the weighted inputs.")
        formula, wrong = net_input.net_input(w, x, self.neuron.offset, b)
        net = self.builder.step(*(Label("net", "net") + self.tag).pair, formula, "net", wrong)
        self._stage("Output", "The output, or post-activation, is the activation function of the net input.")
        unbiased = None if b is None else (net_input.net_input(w, x, "none", None)[0], b)
        outputs = {function: self._output(function, net, unbiased) for function in self.neuron.functions}
        if self.neuron.derivatives == "none":
            return []
        self._stage("Derivative", "The derivative needs no new exponential: it follows from what is known.")
        return [self._derivative(function, net, y) for function, y in outputs.items() if function in ACTIVATIONS]

    def chain_rule(self, derivative: Expr, pairs: list[tuple[Label, Expr, Expr]], offset: Label | None) -> None:
        """`pairs` has each weight's or input's label, the factor that it meets in the net input, and itself."""
        self._stage("Chain rule", "Each derivative is that slope times the derivative of the net input.")
        for label, partner, itself in pairs:
            wrong = {WEIGHT_FOR_INPUT: derivative * itself}
            self.builder.step(*(label.gradient("y") + self.tag).pair, derivative * partner, "gradient", wrong)
        if offset:
            signed = derivative if self.neuron.offset == "bias" else -derivative
            self.builder.step(*(offset.gradient("y") + self.tag).pair, signed, "gradient")

    def _stage(self, title: str, sentence: str) -> None:
        if self.tag == UNTAGGED:
            self.builder.phase(title)
        if self.first:
            self.builder.show(Text(sentence))

    def _steepness(self, function: Function) -> list[Expr]:
        """The factor, if any, by which this function scales its net input."""
        return [self.steepness] if self.steepness is not None and function in _SIGMOIDS else []

    def _output(self, function: Function, net: Expr, unbiased: tuple[Expr, Expr] | None) -> Expr:
        label = self.neuron.label(function) + self.tag
        if function not in ACTIVATIONS:
            step, group = self.neuron.step_function(function), Group("output", Role.DECISION, whole=True)
            return self.builder.step(*label.pair, step(net), group, step.wrong(net), label=function.replace("-", " "))
        activation, steepness = ACTIVATIONS[function], self._steepness(function)
        formula, wrong = activation.output(product([*steepness, net]))
        wrong[STEEPNESS_LEFT_OUT] = activation.value(net)
        if unbiased and function != "linear":
            wrong[net_input.BIAS_AFTER_ACTIVATION] = net_input.offset_afterwards(
                activation.value(product([*steepness, unbiased[0]])), self.neuron.offset, unbiased[1]
            )
        group, words = Group("output", possible=activation.bounds), activation.words.removeprefix("the ")
        return self.builder.step(*label.pair, formula, group, wrong, label=words)

    def _derivative(self, function: Function, net: Expr, y: Expr) -> Expr:
        activation, output, steepness = ACTIVATIONS[function], self.neuron.label(function), self._steepness(function)
        formula, wrong = activation.times_derivative(steepness, net, y)
        wrong[STEEPNESS_LEFT_OUT], _ = activation.times_derivative([], net, y)
        label = Label(output.name.replace("y", "slope", 1), rf"\partial {output.symbol}/\partial net") + self.tag
        group = Group("derivative", Role.DECISION if function in ("relu", "linear") else Role.VALUE)
        return self.builder.step(*label.pair, formula, group, wrong)
