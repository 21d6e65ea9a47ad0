"""One neuron: its net input, its output under one or more activation functions, and derivatives from that output."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, field

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, product
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Link, Network, Text, Unit, Values
from annexam.errors import AnnexamError
from annexam.kinds import net_input
from annexam.kinds.activations import ACTIVATIONS
from annexam.kinds.givens import Givens, one_of, span
from annexam.kinds.labels import Label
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


class Neuron(Settings, kw_only=True):
    activations: Annotated[list[Function], Meta(min_length=1)] = field(default_factory=lambda: ["sigmoid"])
    # Where x is not listed in full.
    inputs: Annotated[int, Meta(ge=1, le=MOST_INPUTS)] = 3
    # Whether the sigmoids have a steepness.
    steepness: bool = False
    # "output" is the slope at the net input. "all" goes on to every weight and input.
    derivatives: Literal["none", "output", "all"] = "none"
    offset: Offset = "bias"
    step_at_zero: StepAtZero = "low"

    def build(self, builder: Builder, givens: Givens) -> None:
        self._refuse_conflicts()
        numbers = range(1, givens.length(["x", "w"], range(1, MOST_INPUTS + 1), self.inputs) + 1)
        x_labels, w_labels = ([Label(f"{letter}{k}", letter, str(k)) for k in numbers] for letter in "xw")
        x = givens.nested("x", [label.pair for label in x_labels], span(-1, 1, 0.1, least=0.2))
        w = givens.nested("w", [label.pair for label in w_labels], span(-1, 1, 0.1, least=0.2))
        b_label = Label("b", "b") if self.offset == "bias" else Label("theta", r"\theta")
        b = None if self.offset == "none" else givens.nested("b", b_label.pair, span(-0.9, 0.9, 0.05, least=0.1))
        steepness = givens.scalar("steepness", r"\lambda", one_of(0.5, 1.5, 2, 2.5)) if self.steepness else None

        builder.convention(net_input.stated(self.offset))
        builder.phase("Net input", "The net input, or pre-activation, gathers the weighted inputs.")
        formula, wrong = net_input.net_input(w, x, self.offset, b)
        net = builder.step("net", "net", formula, "net", wrong)
        builder.phase("Output", "The output, or post-activation, is the activation function of the net input.")
        unbiased = None if b is None else (net_input.net_input(w, x, "none", None)[0], b)
        outputs = {function: self._output(builder, function, net, unbiased, steepness) for function in self._used}
        if self.derivatives != "none":
            builder.phase("Derivative", "The derivative needs no new exponential: it follows from what is known.")
            slopes = [
                self._slope(builder, function, net, y, steepness)
                for function, y in outputs.items()
                if function in ACTIVATIONS
            ]
            if self.derivatives == "all":
                pairs = [*zip(w_labels, x, w, strict=True), *zip(x_labels, w, x, strict=True)]
                self._chain_rule(builder, slopes[0], pairs, b and b_label)

        unit = Unit("y", list(builder.calculation.steps), b and b.value)
        links = [Link((0, k), (1, 0), label.name) for k, label in enumerate(w_labels)]
        builder.state(
            Text("A neuron has these inputs and weights."),
            Network([[Unit(label.symbol) for label in x_labels], [unit]], links),
            Values("Inputs", [label.name for label in x_labels]),
            Values("Weights", [label.name for label in w_labels]),
            *([Values("Bias" if self.offset == "bias" else "Threshold", [b.value])] if b else []),
            *([Values("Steepness", [steepness.value])] if steepness else []),
            Text(self._task()),
        )

    @property
    def _used(self) -> list[Function]:
        return list(dict.fromkeys(self.activations))

    def _refuse_conflicts(self) -> None:
        if self.steepness and not set(self._used) & set(_SIGMOIDS):
            raise AnnexamError("steepness is set, but activations has no sigmoid.", "Add one, or remove steepness.")
        if self.derivatives != "none" and not set(self._used) & set(ACTIVATIONS):
            raise AnnexamError("derivatives is set, but a step has none.", "Add a smooth function to activations.")
        if self.derivatives == "all" and len(self._used) > 1:
            raise AnnexamError('derivatives = "all" needs a single output.', "Keep one entry in activations.")

    def _task(self) -> str:
        each = " under each activation function" * (len(self._used) > 1)
        more = {
            "none": "",
            "output": " Then find the derivative of the output with respect to the net input.",
            "all": " Then find the derivative of the output with respect to the net input, each weight and each input.",
        }
        return f"Find its net input, and its output{each}.{more[self.derivatives]}"

    def _label(self, function: Function) -> Label:
        if len(self._used) == 1:
            return Label("y", "y")
        return Label(f"y_{function.replace('-', '_')}", "y", str(self._used.index(function) + 1))

    def _output(
        self,
        builder: Builder,
        function: Function,
        net: Expr,
        unbiased: tuple[Expr, Expr] | None,
        steepness: Expr | None,
    ) -> Expr:
        label, words = self._label(function), function.replace("-", " ")
        if function not in ACTIVATIONS:
            step = StepFunction("binary" if function == "binary-step" else "bipolar", self.step_at_zero)
            builder.convention(f"The {words} gives {step.stated(output=label.symbol)}")
            return builder.step(
                *label.pair, step(net), Group("output", Role.DECISION, whole=True), step.wrong(net), label=words
            )
        activation = ACTIVATIONS[function]
        steep = steepness if function in _SIGMOIDS else None
        argument = r"\lambda \cdot net" if steep else "net"
        builder.convention(
            f"With {activation.words}, ${label.symbol} = {activation.symbol}({argument})$, where {activation.stated()}."
            + " Its derivative at 0 is 0." * (function == "relu" and self.derivatives != "none")
        )

        def scaled(value: Expr) -> Expr:
            return steep * value if steep else value

        wrong = activation.wrong(scaled(net))
        if steep:
            wrong[STEEPNESS_LEFT_OUT] = activation.value(net)
        if unbiased and function != "linear":
            wrong[net_input.BIAS_AFTER_ACTIVATION] = net_input.offset_afterwards(
                activation.value(scaled(unbiased[0])), self.offset, unbiased[1]
            )
        return builder.step(
            *label.pair,
            activation.value(scaled(net)),
            Group("output", possible=activation.bounds),
            wrong,
            label=activation.words.removeprefix("the "),
        )

    def _slope(self, builder: Builder, function: Function, net: Expr, y: Expr, steepness: Expr | None) -> Expr:
        activation, label = ACTIVATIONS[function], self._label(function)
        factors = [steepness] if steepness and function in _SIGMOIDS else []
        wrong: dict[Mistake, Operand] = {
            mistake: product([*factors, *slope]) for mistake, slope in activation.wrong_slopes(net, y).items()
        }
        if factors:
            wrong[STEEPNESS_LEFT_OUT] = activation.times_slope([], net, y)
        return builder.step(
            label.name.replace("y", "slope", 1),
            rf"\partial {label.symbol}/\partial net",
            activation.times_slope(factors, net, y),
            Group("derivative", Role.DECISION if function in ("relu", "linear") else Role.VALUE),
            wrong,
        )

    def _chain_rule(
        self, builder: Builder, slope: Expr, pairs: list[tuple[Label, Expr, Expr]], offset: Label | None
    ) -> None:
        """`pairs` has each weight's or input's label, the factor that it meets in the net input, and itself."""
        builder.phase("Chain rule", "Each derivative is that slope times the derivative of the net input.")
        for label, partner, itself in pairs:
            wrong = {WEIGHT_FOR_INPUT: slope * itself}
            builder.step(*label.gradient("y").pair, slope * partner, "gradient", wrong)
        if offset:
            builder.step(*offset.gradient("y").pair, slope if self.offset == "bias" else -slope, "gradient")
