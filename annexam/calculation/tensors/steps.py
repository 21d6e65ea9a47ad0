"""Steps whose values are vectors and matrices. Each is lowered to a scalar step for each entry, for marking."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import msgspec
import numpy as np

from annexam import limits
from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, names_in
from annexam.calculation.model import ANY_VALUE, Mistake
from annexam.calculation.outline import Lines
from annexam.calculation.tensors.arranging import Index, broadcast
from annexam.calculation.tensors.core import Named, Shape, TensorExpr, TensorLike, check_work, describe, entries_of
from annexam.calculation.tensors.elementwise import Either, as_tensor, broadcast_shape
from annexam.calculation.tensors.gradient import Gradient, ReverseWalk
from annexam.calculation.tensors.working import (
    has_shapes,
    lays_vectors_flat,
    printed_nodes,
    sets_vectors_upright,
    working,
)
from annexam.calculation.tensors.writing import Writer, gradient_symbol, subscripted
from annexam.errors import AnnexamError

# Evaluation recurses, a few frames to a level.
_DEEPEST_ENTRY = 120


def entry_name(name: str, place: Sequence[int]) -> str:
    """Places count from 1: `x1`, `W1_2`, and for a vector `h1`, `h1_2`."""
    joint = "_" if place and name[-1].isdigit() else ""
    return name + joint + "_".join(map(str, place))


def entry_labels(name: str, symbol: str, shape: Shape) -> list[tuple[str, str]]:
    """The name and symbol of each entry, in row-major order."""
    if not shape:
        return [(name, symbol)]
    places = product(*(range(1, length + 1) for length in shape))
    return [(entry_name(name, place), subscripted(symbol, place)) for place in places]


def usual_mistakes(formula: TensorExpr) -> dict[Mistake, TensorExpr]:
    """The formula under each wrong rule that its operations bring, made wherever in it that rule can be."""
    operation, args = formula.op, formula.args
    if isinstance(operation, Gradient) or not args:
        return dict(operation.wrong(*args))
    inner = [usual_mistakes(arg) for arg in args]
    found = {}
    for mistake in dict.fromkeys(inner[0] if isinstance(operation, Either) else (m for each in inner for m in each)):
        changed = [versions.get(mistake, arg) for versions, arg in zip(inner, args, strict=True)]
        if isinstance(operation, Either):
            changed = [versions[mistake] for versions in inner[:1]]
        again = operation.wrong(*changed)
        found[mistake] = again[mistake] if mistake in again else operation(*changed)
    return {**operation.wrong(*args), **found}


class TensorBuilder:
    """Adds to a Builder the givens and steps that have a shape, and gradients.

    With `automatic`, each step gets the wrong rules that its operations bring. See also `probe.drop_needless_mistakes`.
    """

    def __init__(self, builder: Builder, *, automatic: bool = True) -> None:
        self.builder = builder
        self._automatic = automatic
        # Each step, and its formula.
        self.definitions: dict[str, tuple[TensorExpr, TensorExpr]] = {}
        self.walks: dict[tuple[object, ...], ReverseWalk] = {}
        self._work = 0
        self._measured: dict[Expr, tuple[int, int]] = {}

    def named(self, name: str, symbol: str, entries: Any) -> TensorExpr:
        """Givens or scalar steps, in nested lists, as one vector or matrix. A gradient goes no further back."""
        array = np.array(entries, dtype=object)
        if array.ndim:
            self.builder.tensor(name, symbol, array.shape, array.flat)
        return Named(name, array)() if array.ndim else as_tensor(entries)

    def step(
        self,
        name: str,
        symbol: str,
        formula: TensorLike,
        group: Group | str,
        wrong: Mapping[Mistake, TensorLike] = {},
        *,
        also: Sequence[TensorLike] = (),
        label: str = "",
        old: Sequence[TensorLike] = (),
        labels: Sequence[tuple[str, str]] | None = None,
    ) -> TensorExpr:
        """As `Builder.step`, for a formula of any shape. `also` are other honest routes.

        `labels` has the name and symbol of each entry in row-major order, where those of `entry_labels` will not do.
        """
        formula, group = as_tensor(formula), Group(group) if isinstance(group, str) else group
        routes = Either()(formula, *(fitted(route, formula) for route in also)) if also else formula
        self._check_limits(routes)
        rules = {mistake: fitted(rule, formula) for mistake, rule in wrong.items()}
        rules |= usual_mistakes(formula) if self._automatic else {}
        versions = {mistake: rule.flat for mistake, rule in rules.items()}
        starts = [fitted(start, formula).flat for start in old]
        is_plain = not has_shapes(formula)
        entries = []
        for at, (entry_label, entry, right) in enumerate(
            zip(labels or entry_labels(name, symbol, formula.shape), routes.flat, formula.flat, strict=True)
        ):
            own = msgspec.structs.replace(
                group, printed=group.printed and is_plain, possible=_range_of(entry, formula, group)
            )
            differing = {mistake: flat[at] for mistake, flat in versions.items() if flat[at] is not right}
            entries.append(
                self.builder.step(
                    *entry_label, entry, own, differing, label=label, old=[s[at] for s in starts if s[at].op == "name"]
                )
            )
        step = self.named(name, symbol, entries_of(formula.shape, entries)[()])
        self.definitions[str(step.name)] = (step, formula)
        if isinstance(formula.op, Gradient) and formula.op.by.name is not None:
            formula.op.walk.remember(formula.op.by.name, step, formula)
        for node in formula.nodes():
            for holds, wanted in node.op.conditions(*node.args):
                self.builder.require(holds, wanted)
        columns = self._orient(step, formula)
        if group.printed and not is_plain:
            self._show(step, formula, columns, group.worked)
        return step

    def grad(self, loss: TensorLike, by: TensorLike, upstream: TensorLike | None = None) -> TensorExpr:
        """The formula of a gradient, for `step`. The gradients on the way to it become steps that are not asked.

        With `upstream`, `loss` is a layer's output of any shape, and `upstream` the gradient of the real loss by it.
        """
        loss, by = as_tensor(loss), as_tensor(by)
        if upstream is None and loss.ndim:
            raise AnnexamError(
                f"The gradient is of {describe(loss.shape)}.",
                "Take that of a single number, such as a sum, or give the gradient that arrives: grad(Y, X, dY).",
            )
        if isinstance(by.op, Index):
            whole = self.grad(loss, by.args[0], upstream)
            assert isinstance(whole.op, Gradient)
            wrong = {mistake: by.op(version) for mistake, version in whole.op.wrong().items()}
            return Gradient(whole.op.walk, by, wrong)(by.op(whole))
        if by.name is None:
            raise AnnexamError("A gradient is taken by a given or a step.", "Make a step of this formula first.")
        seed = as_tensor(1) if upstream is None else fitted(upstream, loss)
        key = (loss.identity, seed.identity)
        if key not in self.walks:
            self.walks[key] = ReverseWalk(self.builder, self.definitions, loss, seed, self.intermediate)
        if not self.walks[key].reaches(by.name):
            raise AnnexamError(
                f"{loss.name or 'The loss'} does not depend on {by.name}.",
                "Take the gradient by something that it uses.",
            )
        return self.walks[key].gradient(by)

    def intermediate(self, gradient: TensorExpr) -> TensorExpr:
        """Make a step of a gradient that another needs. A subclass may name it, or ask for it, in its own way."""
        assert isinstance(gradient.op, Gradient)
        by, loss = str(gradient.op.by.name), gradient.op.walk.root.name or "L"
        names = (f"d{by}", f"d{loss}_d{by}", *(f"d{loss}_d{by}_{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"))
        name = next((name for name in names if self.is_free(name, gradient.shape)), names[0])
        return self.step(name, self.gradient_symbol(gradient), gradient, Group(name, asked=False))

    def is_free(self, name: str, shape: Shape) -> bool:
        calculation = self.builder.calculation
        taken = {known.lower() for known in (*calculation.symbols, *calculation.tensors)}
        return taken.isdisjoint(each.lower() for each in (name, *dict(entry_labels(name, "", shape))))

    def gradient_symbol(self, gradient: TensorExpr) -> str:
        assert isinstance(gradient.op, Gradient)
        writer, walk = Writer(self.builder.calculation), gradient.op.walk
        is_loss = walk.root.name is not None and not walk.seed.sources and not walk.root.ndim
        return gradient_symbol(writer.within(walk.root) if is_loss else "L", writer.within(gradient.op.by))

    def _orient(self, step: TensorExpr, formula: TensorExpr) -> bool:
        """Whether the step's vectors are columns. If so, so are all that they were worked out from."""
        tensors = self.builder.calculation.tensors
        used = [node.name for node in printed_nodes(formula) if node.ndim == 1 and node.name in tensors]
        inherits = any(tensors[str(name)].column for name in used) and not lays_vectors_flat(formula)
        if not sets_vectors_upright(formula) and not inherits:
            return False
        pending = [step.name, *used]
        while pending:
            name = pending.pop()
            if name in tensors and len(tensors[name].shape) == 1 and not tensors[name].column:
                tensors[name] = msgspec.structs.replace(tensors[name], column=True)
                if name in self.definitions and not lays_vectors_flat(self.definitions[name][1]):
                    pending += self.definitions[name][1].sources
        return True

    def _show(self, step: TensorExpr, formula: TensorExpr, columns: bool, worked: bool) -> None:
        blocks = self.builder.outline.phases[-1].blocks
        for block in working(self.builder.calculation, step, formula if worked else step, columns):
            if isinstance(block, Lines) and blocks and isinstance(blocks[-1], Lines):
                blocks[-1].names.extend(block.names)
            else:
                blocks.append(block)

    def _check_limits(self, formula: TensorExpr) -> None:
        self._work += formula.work
        check_work(self._work)
        for size, depth in self._measure(formula.flat):
            if size > limits.OPERATIONS_PER_ENTRY or depth > _DEEPEST_ENTRY:
                raise AnnexamError(
                    f"Written out, one entry has over {limits.OPERATIONS_PER_ENTRY:,} operations, "
                    f"or is nested over {_DEEPEST_ENTRY} deep.",
                    "Split it into several steps.",
                )

    def _measure(self, entries: list[Expr]) -> Iterable[tuple[int, int]]:
        """The size of each as it is printed, and its depth by any route. This must not itself recurse."""
        measured, pending = self._measured, list(entries)
        while pending:
            node = pending.pop()
            if waiting := [arg for arg in node.args if arg not in measured]:
                pending += [node, *waiting]
            else:
                sizes, depths = zip((0, 0), *(measured[arg] for arg in node.args), strict=True)
                measured[node] = (sizes[1] if node.op == "either" else 1 + sum(sizes), 1 + max(depths))
        return [measured[entry] for entry in entries]


def fitted(other: TensorLike, formula: TensorExpr) -> TensorExpr:
    """Something that stands beside a step's formula, such as a wrong rule, in that formula's shape."""
    other = as_tensor(other)
    if other.shape != formula.shape:
        try:
            fits = broadcast_shape(other.shape, formula.shape) == formula.shape
        except AnnexamError:
            fits = False
        if not fits:
            raise AnnexamError(
                f"The shapes do not fit: this is {describe(other.shape)}, and must be {describe(formula.shape)}.",
                "Give it an entry for each of the right one's.",
            )
    return broadcast(other, formula.shape)


def _range_of(entry: Expr, formula: TensorExpr, group: Group) -> tuple[float, float] | None:
    """An entry that a mask fixes, or may fix, lies on the edge of its operation's range."""
    if formula.ndim and not names_in(entry):
        return ANY_VALUE
    is_masked = len(formula.args) > 1 and bool(formula.args[1].sources)
    return group.possible or (ANY_VALUE if is_masked else formula.op.possible)
