"""The same steps as equations between matrices. Nothing here calculates: it only lays out names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from annexam.calculation.expr import Expr
from annexam.calculation.outline import Equation, Matrix
from annexam.kinds import losses
from annexam.kinds.activations import ACTIVATIONS
from annexam.kinds.backprop.forward import Pass
from annexam.kinds.backprop.names import Place
from annexam.kinds.backprop.network import Network
from annexam.kinds.labels import UNTAGGED, Label, Tag
from annexam.kinds.optimiser import Optimiser, State

Row = list[str | Matrix]
# A matrix or vector: its symbol, and the labels of its entries.
Array = tuple[Label, list[list[Label]]]


def _whole(entry: Label, layer: int | None = None) -> Label:
    """The symbol of the vector or matrix that holds this entry. `layer` is for letters that layers share."""
    return replace(entry, subscript="", superscript=entry.superscript if layer is None else f"[{layer}]")


def weight_array(network: Network, lower: int, upper: int) -> Array:
    rows = network.matrix(lower, upper)
    if upper - lower > 1:
        return Label("", "S"), rows
    letter = rows[0][0].letter.upper()
    return (Label("", letter) if network.settings.symbols == "fausett" else Label("", letter, "", f"[{upper}]")), rows


def bias_array(network: Network, layer: int) -> Array:
    rows = [[network.biases[unit]] for unit in network.layers[layer]]
    if network.settings.symbols == "fausett" and not network.names.thresholds:
        return replace(rows[0][0], subscript="0"), rows
    return Label("", r"\theta" if network.names.thresholds else "b", "", f"[{layer}]"), rows


def _symbol(one: Pass, quantity: str, layer: int) -> str:
    """The symbol of a layer's vector of outputs, nets or deltas."""
    network = one.network
    entry: Label = getattr(network.names, quantity)((layer, 0))
    if network.settings.symbols == "fausett":
        whole = replace(entry, subscript=entry.subscript.rstrip(",1"))
    else:
        whole = _whole(entry, layer or None)
    return (whole + (one.tag if layer else one.pattern.tag)).symbol


def _column(values: Iterable[Expr]) -> Matrix:
    return Matrix([[value.value] for value in values])


def _layer(one: Pass, values: Mapping[Place, Expr], layer: int) -> Matrix:
    return _column(values[unit] for unit in one.network.layers[layer])


def filled(rows: Sequence[Sequence[Label]], values: Mapping[Label, Expr]) -> Matrix:
    return Matrix([[values[label].value for label in row] for row in rows])


def forward(one: Pass) -> list[Equation]:
    network, equations = one.network, []
    for layer in range(1, network.last + 1):
        symbols: Row = []
        numbers: Row = []
        for lower in (lower for lower, upper in network.joins if upper == layer):
            whole, rows = weight_array(network, lower, layer)
            plus = ["+"] if symbols else []
            symbols += [*plus, f"{whole.symbol} {_symbol(one, 'output', lower)}"]
            numbers += [*plus, filled(rows, one.weights), _layer(one, one.outputs, lower)]
        if network.biases:
            sign = "-" if network.names.thresholds else "+"
            whole, rows = bias_array(network, layer)
            symbols += [sign, whole.symbol]
            numbers += [sign, filled(rows, one.weights)]
        function, net, output = network.function(layer), _symbol(one, "net", layer), _symbol(one, "output", layer)
        nets = _layer(one, one.nets, layer)
        equations.append(Equation([[output if function == "linear" else net], symbols, numbers, [nets]]))
        if function != "linear":
            applied = f"{function if function == 'softmax' else ACTIVATIONS[function].symbol}({net})"
            equations.append(Equation([[output], [applied], [_layer(one, one.outputs, layer)]]))
    return equations


def _derivative(one: Pass, layer: int) -> tuple[Row, Row]:
    """A layer's derivatives as a factor, in symbols and in numbers."""
    function, outputs = one.network.function(layer), _layer(one, one.outputs, layer)
    y, net = _symbol(one, "output", layer), _symbol(one, "net", layer)

    def factor(output: str | Matrix, net: str | Matrix) -> Row:
        forms: dict[str, Row] = {
            "linear": [],
            "sigmoid": [r"\odot", output, r"\odot (1 -", output, ")"],
            "bipolar-sigmoid": [r"\odot \frac{1}{2} (1 +", output, r") \odot (1 -", output, ")"],
            "tanh": [r"\odot (1 -", output, r"\odot", output, ")"],
            "relu": [r"\odot (", net, "> 0)"],
        }
        return forms[function]

    return factor(y, net), factor(outputs, _layer(one, one.nets, layer))


def output_deltas(one: Pass, squares: int) -> list[Equation]:
    network, settings = one.network, one.network.settings
    last = network.last
    delta, y, result = _symbol(one, "delta", last), _symbol(one, "output", last), _layer(one, one.deltas, last)
    if network.function(last) == "softmax" and settings.loss != "cross-entropy":
        return [Equation([[delta], [rf"{y} \odot (d - m)"], [result]])]
    factor = losses.slope_factor(settings.loss, squares)
    scale = rf"\frac{{{factor.numerator}}}{{{factor.denominator}}}" if factor.denominator > 1 else str(factor)
    target = (Label("", "x" if settings.autoencoder else "t") + one.pattern.tag).symbol
    pairs: list[tuple[str | Matrix, str | Matrix]] = [(target, y), (_column(one.pattern.targets), _column(one.results))]
    derivatives = ([], []) if settings.loss == "cross-entropy" else _derivative(one, last)
    sides: list[Row] = []
    for pair, derivative in zip(pairs, derivatives, strict=True):
        first, second = pair if settings.delta == "add" else pair[::-1]
        error: Row = [first, "-", second]
        sides.append(
            [f"{scale if factor != 1 else ''}(", *error, ")", *derivative] if derivative or factor != 1 else error
        )
    return [Equation([[delta], *sides, [result]])]


def hidden_deltas(one: Pass, layer: int) -> list[Equation]:
    whole, rows = weight_array(one.network, layer, layer + 1)
    symbols, numbers = _derivative(one, layer)
    transposed = filled(list(zip(*rows, strict=True)), one.weights)
    sides: list[Row] = [
        [_symbol(one, "delta", layer)],
        [f"({(whole + Tag('', 'T')).symbol} {_symbol(one, 'delta', layer + 1)})", *symbols],
        ["(", transposed, _layer(one, one.deltas, layer + 1), ")", *numbers],
        [_layer(one, one.deltas, layer)],
    ]
    return [Equation(sides)]


def _learning(network: Network) -> Iterator[tuple[Array, int, int | None]]:
    """Each matrix that learns, its layer, and the layer that it comes from, which is None for biases."""
    for layer in range(network.last, 0, -1):
        for lower in (lower for lower, upper in network.joins if upper == layer):
            yield weight_array(network, lower, layer), layer, lower
        if network.settings.biases_learn:
            yield bias_array(network, layer), layer, None


def _steps(rows: Iterable[Iterable[Label]], kind: Callable[[Label], Label], tag: Tag) -> Matrix:
    return Matrix([[(kind(label) + tag).name for label in row] for row in rows])


def _outer(one: Pass, layer: int, lower: int | None) -> tuple[str, Row]:
    """Deltas times inputs, in symbols and in numbers."""
    delta, column = _symbol(one, "delta", layer), _layer(one, one.deltas, layer)
    if lower is None:
        return delta, [column]
    inputs, row = _symbol(one, "output", lower), [name for (name,) in _layer(one, one.outputs, lower).rows]
    return (f"{delta} ({inputs})^T" if "^" in inputs else f"{delta} {inputs}^T"), [column, Matrix([row])]


def gradients(passes: Sequence[Pass], tag: Tag) -> Iterator[Equation]:
    network = passes[0].network
    for (whole, rows), layer, lower in _learning(network):
        sign = "-" if network.deltas_point_down(is_bias=lower is None) else "+"
        summed = " ".join(f"{sign} {_outer(one, layer, lower)[0]}" for one in passes).removeprefix("+")
        pull = rf" + \partial R/\partial {whole.symbol}" if network.penalty and lower is not None else ""
        yield Equation([[(whole.gradient() + tag).symbol], [summed + pull], [_steps(rows, Label.gradient, tag)]])


def update(passes: Sequence[Pass], optimiser: Optimiser, before: State, tags: tuple[Tag, Tag]) -> Iterator[Equation]:
    network = passes[0].network
    for (whole, rows), layer, lower in _learning(network):
        size, numbers = _outer(passes[0], layer, lower)
        sign = "" if network.deltas_point_down(is_bias=lower is None) else "-"
        if len(passes) > 1 or network.penalty:
            sign, size, numbers = "-", (whole.gradient() + tags[0]).symbol, [_steps(rows, Label.gradient, tags[0])]
        scaled = optimiser.alpha is not None and optimiser.scaled
        symbols: Row = [sign + r"(1 - \alpha) " * scaled + rf"\eta \, {size}"]
        numbers = [sign + r"(1 - [[alpha]]) \times " * scaled + "[[rate]]", *numbers]
        if before.changes:
            symbols.append(rf"+ \alpha {(whole.change() + Tag('', 'last')).symbol}")
            numbers += ["+ [[alpha]]", filled(rows, before.changes)]
        change, changes = (whole.change() + tags[0]).symbol, _steps(rows, Label.change, tags[0])
        yield Equation([[change], symbols, numbers, [changes]])
        old = whole if tags[0] == UNTAGGED else whole + Tag("", "old")
        sums: list[Row] = [[f"{old.symbol} + {change}"], [filled(rows, before.weights), "+", changes]]
        yield Equation([[(whole + tags[1]).symbol], *sums, [_steps(rows, lambda label: label, tags[1])]])
