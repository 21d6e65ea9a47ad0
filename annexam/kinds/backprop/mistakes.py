"""The known mistakes of a layer, forward and back."""

from annexam.calculation.model import Mistake

TRANSPOSED = Mistake(
    "weights-transposed",
    "The rows and columns of the weights were exchanged. A unit sums the weights on the links that come into it.",
)
DELTA_SIGN = Mistake(
    "delta-sign",
    "The error was taken the other way round. Books differ over target minus output and output minus target, "
    "so use the delta that the sheet states.",
)
DERIVATIVE_LEFT_OUT = Mistake(
    "derivative-left-out",
    "The derivative of the activation function was left out. An output's delta is its error times that derivative.",
)
DERIVATIVE_KEPT = Mistake(
    "derivative-kept",
    "The error was multiplied by the sigmoid's derivative. With cross-entropy that factor cancels, "
    "and the delta is the error alone.",
)
_CHECK_THE_LOSS = " Differentiating a square brings down a 2, which meets the factor in front of the sheet's loss."
DELTA_DOUBLED = Mistake("delta-doubled", "The delta is twice what it should be." + _CHECK_THE_LOSS)
DELTA_HALVED = Mistake("delta-halved", "The delta is half what it should be." + _CHECK_THE_LOSS)
SUM_FOR_MEAN = Mistake(
    "sum-or-mean",
    "A sum and a mean were confused. Divide by the number of errors only where the sheet's loss does so.",
)
ERROR_AFTER_THRESHOLD = Mistake(
    "error-after-threshold",
    "The output was put through a threshold before the error was taken, as in the perceptron rule. "
    "The delta rule takes the error from the linear output.",
)
UPDATED_WEIGHTS = Mistake(
    "updated-weights",
    "The deltas were sent back through weights that had already been updated. "
    "Find every delta with the weights of the forward pass, and only then change any of them.",
)
RAW_ERROR = Mistake(
    "raw-error",
    "The output's raw error was sent back. Send back its delta, which also holds the output unit's derivative.",
)
WEIGHT_LEFT_OUT = Mistake(
    "outgoing-weight-left-out",
    "The outgoing weight was left out. A delta is multiplied by the weight of the link that it comes back along.",
)
HIDDEN_DERIVATIVE_LEFT_OUT = Mistake(
    "hidden-derivative-left-out",
    "The hidden unit's own derivative was left out. Multiply what comes back to the unit by that derivative.",
)
ONE_SHARE = Mistake(
    "one-share-only",
    "Only the first unit's share was sent back. A hidden unit feeds every unit in the next layer, so sum all their "
    "shares.",
)
