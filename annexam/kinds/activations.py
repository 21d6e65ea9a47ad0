"""The activation functions that have a derivative, each with that derivative and the wrong rules for both."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from annexam.calculation.expr import HALF, Expr, Operand, either, exp, largest, product, sigmoid, tanh, when
from annexam.calculation.model import Mistake

EXPONENT_SIGN = Mistake(
    "exponent-sign", "The minus sign in the exponent was lost. The sigmoid has $e$ raised to minus the net input."
)
OTHER_SIGMOID = Mistake(
    "other-sigmoid",
    "This is the other sigmoid. The binary one runs from 0 to 1, and the bipolar one from $-1$ to 1. "
    "Use the one that the sheet states.",
)
TANH_FOR_BIPOLAR = Mistake(
    "tanh-for-bipolar",
    "The bipolar sigmoid and $tanh$ were confused. They have the same range, "
    "but the bipolar sigmoid of $x$ is $tanh(x/2)$.",
)
RELU_LEFT_OUT = Mistake("relu-left-out", "A negative net input was passed on. ReLU turns it into 0.")
NET_FOR_OUTPUT = Mistake(
    "net-for-output", "The net input was put into the derivative. That formula is in terms of the unit's output."
)
ACTIVATION_TWICE = Mistake(
    "activation-twice",
    "The activation function was applied again inside the derivative. "
    "The unit's output has already been through it, so use the output as it is.",
)

# A derivative is a list of factors, so that it can join a longer product.
Factors = Sequence[Expr]


def _bipolar(x: Expr) -> Expr:
    return either(2 / (1 + exp(-x)) - 1, (1 - exp(-x)) / (1 + exp(-x)), 2 * sigmoid(x) - 1, tanh(x / 2))


@dataclass(frozen=True)
class Activation:
    """`definition` is math in $u$.

    `slopes` takes the net input and the output. It gives the derivative as it is printed, then its equal forms.
    """

    words: str
    definition: str
    value: Callable[[Expr], Expr]
    slopes: Callable[[Expr, Expr], Sequence[Factors]]
    bounds: tuple[float, float] | None = None
    confused_with: Mapping[Mistake, Callable[[Expr], Expr]] = field(default_factory=dict)
    symbol: str = "f"

    def stated(self) -> str:
        return f"${self.symbol}(u) = {self.definition}$"

    def wrong(self, net: Expr) -> dict[Mistake, Operand]:
        return {mistake: rule(net) for mistake, rule in self.confused_with.items()}

    def wrong_slopes(self, net: Expr, output: Expr) -> dict[Mistake, Factors]:
        if self.bounds is None:
            return {}
        return {NET_FOR_OUTPUT: self.slopes(net, net)[0], ACTIVATION_TWICE: self.slopes(net, self.value(output))[0]}

    def times_slope(self, factors: Factors, net: Expr, output: Expr) -> Expr:
        """The product of `factors` and the derivative, by any of its routes."""
        routes = [product([*factors, *slope]) for slope in self.slopes(net, output)]
        return either(*routes) if len(routes) > 1 else routes[0]


LINEAR = Activation("the identity", "u", lambda x: x, lambda net, y: [[]])
ACTIVATIONS = {
    "linear": LINEAR,
    "sigmoid": Activation(
        "the binary sigmoid",
        r"\frac{1}{1 + e^{-u}}",
        sigmoid,
        lambda net, y: [[y, 1 - y], [y - y**2]],
        (0, 1),
        {EXPONENT_SIGN: lambda x: sigmoid(-x), OTHER_SIGMOID: _bipolar},
        r"\sigma",
    ),
    "bipolar-sigmoid": Activation(
        "the bipolar sigmoid",
        r"\frac{2}{1 + e^{-u}} - 1",
        _bipolar,
        lambda net, y: [[HALF, 1 + y, 1 - y], [HALF, 1 - y**2]],
        (-1, 1),
        {EXPONENT_SIGN: lambda x: _bipolar(-x), OTHER_SIGMOID: sigmoid, TANH_FOR_BIPOLAR: tanh},
    ),
    "tanh": Activation(
        "the hyperbolic tangent",
        "tanh(u)",
        tanh,
        lambda net, y: [[1 - y**2], [1 + y, 1 - y]],
        (-1, 1),
        {TANH_FOR_BIPOLAR: _bipolar},
    ),
    "relu": Activation(
        "ReLU",
        "max(0, u)",
        lambda x: largest([0, x]),
        lambda net, y: [[when(net > 0, 1, 0)]],
        confused_with={RELU_LEFT_OUT: lambda x: x},
    ),
}
