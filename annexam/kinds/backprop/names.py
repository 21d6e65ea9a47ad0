"""The names and symbols of a network's quantities, in each textbook's style."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from annexam.kinds.arrays import Array
from annexam.kinds.labels import Label

# A layer, with the inputs as 0, and a position in it from 0.
Place = tuple[int, int]


class Names:
    """Fausett's: x, z and y for the layers, with z_in and y_in, and weights v and w indexed from, then to."""

    # Whether layers share their letters, so that a vector or matrix needs its layer's number.
    marks_layers = False

    def __init__(self, layers: Sequence[int], thresholds: bool) -> None:
        self.layers = layers
        self.last = len(layers) - 1
        self.thresholds = thresholds

    def output(self, unit: Place) -> Label:
        letter, number = self._letter(unit[0]), self._number(unit)
        return Label(letter + number, letter, number)

    def net(self, unit: Place) -> Label:
        letter, number = self._letter(unit[0]), self._number(unit)
        return Label(f"{letter}_in{number}", letter, f"in,{number}" if number else "in")

    def delta(self, unit: Place) -> Label:
        index = ("y" if unit[0] == self.last else "h" * unit[0]) + self._number(unit)
        return Label(f"delta_{index}", r"\delta", index)

    def target(self, unit: Place) -> Label:
        return Label(f"t{self._number(unit)}", "t", self._number(unit))

    def weight(self, source: Place, target: Place) -> Label:
        letter = self._weight_letter(target[0]) if target[0] - source[0] == 1 else "s"
        return self._indexed(letter, source[1] + 1, self._number(target))

    def bias(self, unit: Place) -> Label:
        if self.thresholds:
            delta = self.delta(unit)
            return Label(delta.name.replace("delta", "theta"), r"\theta", delta.subscript, delta.superscript)
        return self._indexed(self._weight_letter(unit[0]), 0, self._number(unit))

    def outputs(self, layer: int) -> Array:
        return self._vector(self.output, layer, "outputs" if layer else "inputs")

    def nets(self, layer: int) -> Array:
        return self._vector(self.net, layer, "nets")

    def deltas(self, layer: int) -> Array:
        return self._vector(self.delta, layer, "deltas")

    def delta_sums(self, layer: int) -> Array:
        """What reaches a hidden layer, before it meets the layer's own derivatives."""

        def incoming(label: Label) -> Label:
            subscript = f"in,{label.subscript}".rstrip(",")
            return replace(label, name=label.name.replace("delta", "delta_in"), subscript=subscript)

        return self.deltas(layer).relabelled(incoming)

    def targets(self) -> Array:
        return Array(Label("targets", "t"), [self.target(unit) for unit in self.units(self.last)])

    def weights(self, lower: int, upper: int) -> Array:
        rows = [[self.weight(source, target) for source in self.units(lower)] for target in self.units(upper)]
        if upper - lower > 1:
            return Array(Label("skips", "S"), rows, upper)
        return Array(Label(f"weights{upper}", rows[0][0].letter.upper(), "", self._layer_mark(upper)), rows, upper)

    def biases(self, layer: int) -> Array:
        entries = [self.bias(unit) for unit in self.units(layer)]
        whole = Label(f"biases{layer}", r"\theta" if self.thresholds else "b", "", f"[{layer}]")
        if not (self.marks_layers or self.thresholds):
            whole = replace(entries[0], name=whole.name, subscript="0")
        return Array(whole, entries, layer)

    def _vector(self, label_of: Callable[[Place], Label], layer: int, word: str) -> Array:
        entries = [label_of(unit) for unit in self.units(layer)]
        subscript = "" if self.marks_layers else entries[0].subscript.rstrip(",1")
        return Array(
            Label(f"{word}{layer or ''}", entries[0].letter, subscript, self._layer_mark(layer)), entries, layer
        )

    def units(self, layer: int) -> list[Place]:
        return [(layer, position) for position in range(self.layers[layer])]

    def _layer_mark(self, layer: int) -> str:
        return f"[{layer}]" if layer and self.marks_layers else ""

    def explained(self) -> str:
        """How to read a weight's symbol."""
        return "A weight's first index is the unit that it comes from, and any second index the unit that it goes to."

    def units_explained(self) -> str:
        """How to read the symbols of net inputs and outputs."""
        first = (1, 0)
        others = ", and so on" if sum(self.layers[1:]) > 1 else ""
        return f"The output ${self.output(first).symbol}$ comes from the net input ${self.net(first).symbol}${others}."

    def deltas_explained(self) -> str:
        """Whose delta is whose, where the indices do not say."""
        owners = [
            f"${self.delta((layer, 0)).symbol}$ is that of ${self.output((layer, 0)).symbol}$"
            for layer in range(1, self.last)
        ]
        return f" {', '.join(owners)}, and so on." if owners else ""

    def _letter(self, layer: int) -> str:
        return "x" if layer == 0 else "y" if layer == self.last else "z" * layer

    def _weight_letter(self, layer: int) -> str:
        return "wvuqp"[self.last - layer]

    def _number(self, unit: Place) -> str:
        return "" if unit[0] == self.last and self.layers[-1] == 1 else str(unit[1] + 1)

    def _indexed(self, letter: str, *numbers: object) -> Label:
        parts = [str(number) for number in numbers if number != ""]
        # w111 could be either w1,11 or w11,1.
        wide = self._largest_index() > 9
        return Label(letter + ("_" if wide else "").join(parts), letter, ("," if wide else "").join(parts))

    def _largest_index(self) -> int:
        return max(self.layers)


class MitchellNames(Names):
    """Units are numbered through the whole network, with net and o, and weights w indexed to, then from."""

    marks_layers = True

    def output(self, unit: Place) -> Label:
        return self._indexed("o" if unit[0] else "x", self._number(unit))

    def net(self, unit: Place) -> Label:
        return self._indexed("net", self._number(unit))

    def delta(self, unit: Place) -> Label:
        return Label(f"delta{self._number(unit)}", r"\delta", self._number(unit))

    def weight(self, source: Place, target: Place) -> Label:
        return self._indexed("w", self._number(target), self._number(source))

    def bias(self, unit: Place) -> Label:
        return super().bias(unit) if self.thresholds else self._indexed("w", self._number(unit), 0)

    def explained(self) -> str:
        return "Units are numbered from the inputs on, and $w_{j i}$ is the weight to unit $j$ from unit $i$."

    def units_explained(self) -> str:
        return "Unit $j$ has the net input $net_j$ and the output $o_j$."

    def deltas_explained(self) -> str:
        return ""

    def _number(self, unit: Place) -> str:
        return str(sum(self.layers[: unit[0]]) + unit[1] + 1)

    def _largest_index(self) -> int:
        return sum(self.layers)


class MatrixNames(Names):
    """Each layer has W, b, z and a, with its number as a superscript."""

    marks_layers = True

    def output(self, unit: Place) -> Label:
        return self._in_layer("a", "a", unit) if unit[0] else super().output(unit)

    def net(self, unit: Place) -> Label:
        return self._in_layer("z", "z", unit)

    def delta(self, unit: Place) -> Label:
        return self._in_layer("delta", r"\delta", unit)

    def weight(self, source: Place, target: Place) -> Label:
        entry = self._indexed("", target[1] + 1, source[1] + 1)
        if target[0] - source[0] > 1:
            return Label(f"S{entry.name}", "S", entry.subscript)
        return Label(f"W{target[0]}_{entry.name}", "W", entry.subscript, f"[{target[0]}]")

    def bias(self, unit: Place) -> Label:
        return super().bias(unit) if self.thresholds else self._in_layer("b", "b", unit)

    def explained(self) -> str:
        return "$W_{j i}^{[l]}$ is the weight to unit $j$ of layer $l$ from unit $i$ of the layer before."

    def units_explained(self) -> str:
        return "Unit $j$ of layer $l$ has the net input $z_j^{[l]}$ and the output $a_j^{[l]}$."

    def deltas_explained(self) -> str:
        return ""

    @staticmethod
    def _in_layer(word: str, letter: str, unit: Place) -> Label:
        return Label(f"{word}{unit[0]}_{unit[1] + 1}", letter, str(unit[1] + 1), f"[{unit[0]}]")


STYLES = {"fausett": Names, "mitchell": MitchellNames, "matrix": MatrixNames}
