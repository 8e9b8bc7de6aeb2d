"""A variable with its conditional distribution: a full table, or a noisy-MAX gate.

Each is validated on construction and keeps a read-only copy of its parameters, so that networks and
threads can share it.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from garage.bayes.arrays import FloatArray
from garage.bayes.errors import InvalidNetwork, TooWide
from garage.bayes.noisy_max import combine_effects

MAX_ROW_SUM_ERROR = 1e-3
"""A row whose sum is within this distance of 1 is normalized. Any other row is rejected."""
FLOAT_TOLERANCE = 1e-12
MAX_STATE_COUNT = int(np.iinfo(np.int16).max)
MAX_EXPANDED_GATE_SIZE = 2**22


@dataclass(frozen=True, eq=False)
class Table:
    """`probabilities` has an axis per parent, in order, and the variable's own states last.

    `parameters` is the same array, flattened.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    probabilities: FloatArray
    parameters: FloatArray = field(init=False, repr=False)
    parent_sizes: tuple[int, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        _check_names(self)
        table = _convert_to_array(self, self.probabilities, axis_count=len(self.parents) + 1)
        sizes = table.shape[:-1]

        def describe_row(row: int) -> str:
            values = zip(self.parents, np.unravel_index(row, sizes or 1), strict=False)
            condition = ", ".join(f"state {state + 1} of {parent}" for parent, state in values)
            return f"The probabilities of {self.name}" + (
                f" given {condition}" if condition else ""
            )

        rows = _normalize_rounded_rows(table.reshape(-1, len(self.states)), describe_row)
        _set_fields(self, probabilities=rows.reshape(table.shape))
        _set_fields(self, parameters=rows.ravel(), parent_sizes=sizes)

    def with_parameters(self, parameters: FloatArray) -> Table:
        return replace(self.with_normalized_parameters(parameters))

    def with_normalized_parameters(self, parameters: FloatArray) -> Table:
        """Like `with_parameters`, but neither validate nor copy the read-only `parameters`."""
        probabilities = parameters.reshape(self.probabilities.shape)
        return _copy_unvalidated(self, parameters=parameters, probabilities=probabilities)

    def as_table(self) -> Table:
        return self


@dataclass(frozen=True, eq=False)
class NoisyMax:
    """Each parent and the leak draw an effect, and the variable takes the worst of them.

    With two states this is a noisy-OR. `links[i][s]` is the distribution of the effect of parent
    `i` in its state `s`, over the variable's own states, as is `leak`. The first state is the
    mildest and the last the worst, or the other way round if `worst_first`.

    `parameters` is the links and then the leak in one flat array.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    links: tuple[FloatArray, ...]
    leak: FloatArray
    worst_first: bool = False
    parameters: FloatArray = field(init=False, repr=False)
    parent_sizes: tuple[int, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        _check_names(self)
        if len(self.links) != len(self.parents):
            raise InvalidNetwork(
                f"{self.name} has {len(self.parents)} parents but {len(self.links)} links."
            )
        links = [_convert_to_array(self, link, axis_count=2) for link in self.links]
        leak = _convert_to_array(self, self.leak, axis_count=1)
        sizes = tuple(len(link) for link in links)

        def describe_row(row: int) -> str:
            for parent, size in zip(self.parents, sizes, strict=True):
                if row < size:
                    return f"The effects on {self.name} of state {row + 1} of {parent}"
                row -= size
            return f"The probabilities of the leak of {self.name}"

        rows = _normalize_rounded_rows(np.concatenate([*links, leak[np.newaxis]]), describe_row)
        _set_fields(self, links=_split_links(rows, sizes), leak=rows[-1])
        _set_fields(self, parameters=rows.ravel(), parent_sizes=sizes)

    def with_parameters(self, parameters: FloatArray) -> NoisyMax:
        return replace(self.with_normalized_parameters(parameters))

    def with_normalized_parameters(self, parameters: FloatArray) -> NoisyMax:
        """Like `with_parameters`, but neither validate nor copy the read-only `parameters`."""
        rows = parameters.reshape(-1, len(self.states))
        links = _split_links(rows, self.parent_sizes)
        return _copy_unvalidated(self, parameters=parameters, links=links, leak=rows[-1])

    def with_links(
        self, name: str, parents: tuple[str, ...], links: tuple[FloatArray, ...], leak: FloatArray
    ) -> NoisyMax:
        """Return a gate with the same states. Its arguments are neither validated nor copied."""
        parameters = np.concatenate([*links, leak[np.newaxis]]).ravel()
        parameters.flags.writeable = False
        return _copy_unvalidated(
            self,
            name=name,
            parents=parents,
            links=links,
            leak=leak,
            parameters=parameters,
            parent_sizes=tuple(map(len, links)),
        )

    def as_table(self) -> Table:
        """Return the same distribution with a row for each combination of parent states."""
        entry_count = prod(self.parent_sizes) * len(self.states)
        if entry_count > MAX_EXPANDED_GATE_SIZE:
            raise TooWide(
                f"{self.name} has too many causes to write as a full table: that takes "
                f"{entry_count:,} numbers, and the limit is {MAX_EXPANDED_GATE_SIZE:,}."
            )
        table = self.leak
        for link in self.links:
            table = combine_effects(table[..., np.newaxis, :], link, self.worst_first)
        return Table(self.name, self.states, self.parents, table)


Variable = Table | NoisyMax


def rename_variable(variable: Variable, name: str, parents: tuple[str, ...]) -> Variable:
    """Return `variable` with another name and as many other distinct `parents`, unvalidated."""
    return _copy_unvalidated(variable, name=name, parents=parents)


def extract_link(gate: NoisyMax, index: int, name: str) -> Table:
    """Return the link `index` of `gate` as a table on its parent, without validating it again."""
    table, link = object.__new__(Table), gate.links[index]
    _set_fields(table, name=name, states=gate.states, parents=(gate.parents[index],))
    _set_fields(table, probabilities=link, parameters=link.ravel(), parent_sizes=(len(link),))
    return table


def _set_fields(variable: Variable, **fields: object) -> None:
    vars(variable).update(fields)


def _copy_unvalidated[V: Variable](variable: V, **fields: object) -> V:
    copy = object.__new__(type(variable))
    vars(copy).update(vars(variable), **fields)
    return copy


def _split_links(rows: FloatArray, sizes: tuple[int, ...]) -> tuple[FloatArray, ...]:
    return tuple(rows[start:end] for start, end in pairwise(accumulate(sizes, initial=0)))


def _check_names(variable: Variable) -> None:
    _set_fields(variable, states=tuple(variable.states), parents=tuple(variable.parents))
    if not 1 <= len(variable.states) <= MAX_STATE_COUNT:
        raise InvalidNetwork(f"{variable.name} needs from 1 to {MAX_STATE_COUNT:,} states.")
    if not all(isinstance(state, str) for state in variable.states):
        raise InvalidNetwork(f"The states of {variable.name} must be strings.")
    for kind, names in (("state", variable.states), ("parent", variable.parents)):
        if len(set(names)) < len(names):
            duplicate = Counter(names).most_common(1)[0][0]
            raise InvalidNetwork(f"{variable.name} lists the {kind} {duplicate!r} twice.")


def _convert_to_array(variable: Variable, values: ArrayLike, axis_count: int) -> FloatArray:
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except TypeError, ValueError:
        raise InvalidNetwork(
            f"The probabilities of {variable.name} are not an array of numbers."
        ) from None
    if array.ndim != axis_count or array.shape[-1] != len(variable.states) or not array.size:
        raise InvalidNetwork(
            f"The probabilities of {variable.name} have the shape {array.shape}. They need "
            f"{axis_count} axes, the last for its {len(variable.states)} states."
        )
    return array


def _normalize_rounded_rows(rows: FloatArray, describe_row: Callable[[int], str]) -> FloatArray:
    sums = rows.sum(axis=1)
    errors = np.abs(sums - 1)
    if not (errors.max() <= FLOAT_TOLERANCE and rows.min() >= 0):
        is_valid = (errors <= MAX_ROW_SUM_ERROR + FLOAT_TOLERANCE) & (rows.min(axis=1) >= 0)
        if not is_valid.all():
            row = int(is_valid.argmin())
            listed = ", ".join(f"{value:g}" for value in rows[row, :10])
            raise InvalidNetwork(
                f"{describe_row(row)} ({listed}) must each be from 0 to 1 and sum to 1; "
                f"they sum to {sums[row]:g}."
            )
        is_rounded = errors > FLOAT_TOLERANCE
        rows[is_rounded] /= sums[is_rounded, np.newaxis]
    rows.flags.writeable = False
    return rows
