"""Copies of a model's variables, one per time slice in which they are required.

A variable keeps its state unless it was repaired or a parent changed state; then its table is
resampled. A noisy-MAX gate is the maximum of one effect per link. Each effect is a table on its one
parent, so a link whose parent did not change keeps its sample, as does the leak.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from garage.bayes import NoisyMax, Table, TooWide, Variable
from garage.bayes.noisy_max import build_identity_effect, get_mildest_state
from garage.bayes.variables import extract_link, rename_variable
from garage.diagnosis.distributions import build_one_hot, is_deterministic
from garage.diagnosis.fault_locations import RepairFailure
from garage.diagnosis.model import Model
from garage.diagnosis.model_caches import cache_by_model

# No name in a model holds this control character, so the names of copies cannot collide.
NAME_SEPARATOR = "\x1f"
# As the last item of `repairs`: a perfect repair of every fault at once.
ALL_FAULTS = f"{NAME_SEPARATOR}all faults"
MAX_RESAMPLE_ENTRIES = 1 << 23


class ParameterOrigin(NamedTuple):
    """The parameters of a model variable that a copy holds, for parameter tying.

    With `links` None it holds all of them. Otherwise a gate copy holds those links, in that order,
    and the leak; and a table copy is that one link. A table copy with `changed_axes` has the
    layout of `build_resampled_table`.
    """

    variable: str
    links: tuple[int, ...] | None = None
    changed_axes: tuple[int, ...] = ()


def format_slice_name(name: str, time_slice: int) -> str:
    return f"{name}{NAME_SEPARATOR}{time_slice}" if time_slice else name


class TimeSlices:
    """The copies of the `required` (variable, time slice) pairs and of their ancestors.

    Each of `repairs` begins a time slice. It is perfect unless `failures` has that time slice.
    """

    def __init__(
        self,
        model: Model,
        repairs: Sequence[str],
        required: Collection[tuple[str, int]],
        failures: Mapping[int, RepairFailure] = frozendict(),
    ) -> None:
        self.model = model
        self.variables: dict[str, Variable] = {}
        self.origins: dict[str, ParameterOrigin] = {}
        # The copies that stand for a perfectly repaired part, with its `ok_state`.
        self.intervened: dict[str, str] = {}
        self._repairs: dict[str, dict[int, RepairFailure | None]] = {}
        # The time slices in which each variable may change state, ascending.
        self._changes: dict[str, list[int]] = {}
        self._all_faults_epoch = len(repairs) if ALL_FAULTS in repairs else None
        for time_slice, part in enumerate(repairs, 1):
            if part == ALL_FAULTS:
                self._add_repair_of_all_faults(
                    [name for name, e in required if e == time_slice], time_slice
                )
            elif part in model.entries:
                self._add_repair(part, time_slice, failures.get(time_slice), model.entries.keys())
        names, time_slices = self._collect_ancestors(required)
        order = model.topological_order
        for rank in sorted(map(model.topological_ranks.__getitem__, names)):
            variable = order[rank]
            if time_slices.get(name := variable.name):
                self._add_copies(variable, time_slices[name])
            else:
                self.variables[name], self.origins[name] = variable, _get_static_origin(name)

    def get_name(self, variable: str, time_slice: int) -> str:
        """Return the name of the copy that holds `variable` in time slice `time_slice`."""
        if variable not in self._changes:
            return variable
        return format_slice_name(variable, self._get_last_change(variable, time_slice))

    def _get_last_change(self, variable: str, time_slice: int) -> int:
        changes = self._changes.get(variable, ())
        count = bisect_right(changes, time_slice)
        return changes[count - 1] if count else 0

    def _add_repair_of_all_faults(self, targets: list[str], time_slice: int) -> None:
        scope = frozenset[str]().union(*map(self.model.get_ancestors, targets))
        for fault in scope.intersection(self.model.faults):
            self._add_repair(fault, time_slice, None, scope)

    def _add_repair(
        self, part: str, time_slice: int, failure: RepairFailure | None, scope: Collection[str]
    ) -> None:
        """Mark `part` and its descendants in `scope` as changed. A repair cuts off the parents."""
        repairs = self._repairs.setdefault(part, {})
        if repairs and failure is None and repairs[max(repairs)] is None:
            return
        repairs[time_slice] = failure
        pending = [part]
        while pending:
            name = pending.pop()
            changes = self._changes.setdefault(name, [])
            if time_slice not in changes:
                changes.append(time_slice)
                children = self.model.children[name]
                pending += (c for c in children if c in scope and c not in self._repairs)

    def _collect_ancestors(
        self, required: Iterable[tuple[str, int]]
    ) -> tuple[set[str], dict[str, list[int]]]:
        """Return the variables that need a copy, and the time slices of those that may change."""
        model, names = self.model, set[str]()
        required_epochs: dict[str, set[int]] = {name: set() for name in self._changes}

        def require(name: str, time_slices: Iterable[int]) -> None:
            if name in required_epochs:
                names.add(name)
                required_epochs[name].update(time_slices)
            elif name not in names:
                names.update(model.get_ancestors(name))

        for name, time_slice in required:
            require(name, (time_slice,))
        copied_slices: dict[str, list[int]] = {}
        for name in sorted(required_epochs, key=model.topological_ranks.__getitem__, reverse=True):
            if name not in names:
                continue
            variable = model.network[name]
            time_slices = {
                self._get_last_change(name, time_slice) for time_slice in required_epochs[name]
            }
            repairs = self._repairs.get(name, {})
            for time_slice in reversed(repairs):
                if time_slice in time_slices and repairs[time_slice]:
                    time_slices.add(self._get_last_change(name, time_slice - 1))
            unrepaired = sorted(time_slices - repairs.keys())
            if len(unrepaired) > 1 and isinstance(variable, Table):
                # Its parents may have changed state and changed back between two observations.
                first, last = unrepaired[0], unrepaired[-1]
                unrepaired[1:] = [e for e in self._changes[name] if first < e <= last]
            copied_slices[name] = sorted(time_slices.union(unrepaired))
            for parent in variable.parents if unrepaired else ():
                require(parent, unrepaired)
        return names, copied_slices

    def _add_copies(self, variable: Variable, time_slices: list[int]) -> None:
        name, repairs = variable.name, self._repairs.get(variable.name, {})
        unrepaired = [time_slice for time_slice in time_slices if time_slice not in repairs]
        if len(unrepaired) < 2 or is_deterministic(variable):
            for index, time_slice in enumerate(unrepaired):
                origin = (
                    ParameterOrigin(name) if index == 0 or isinstance(variable, Table) else None
                )
                self._add_copy(self._build_copy(variable, time_slice), origin)
        elif isinstance(variable, Table):
            self._add_chain(variable, ParameterOrigin(name), unrepaired)
        else:
            self._add_gate(variable, unrepaired)
        for time_slice in time_slices[len(unrepaired) :]:
            copy_name, previous = (
                format_slice_name(name, time_slice),
                self.get_name(name, time_slice - 1),
            )
            ok_index, failure = self.model.ok_indices[name], repairs[time_slice]
            self._add_copy(_build_repaired(copy_name, variable.states, ok_index, previous, failure))
            if failure is None:
                self.intervened[copy_name] = variable.states[ok_index]

    def _add_copy(self, variable: Variable, origin: ParameterOrigin | None = None) -> str:
        self.variables[variable.name] = variable
        if origin:
            self.origins[variable.name] = origin
        return variable.name

    def _build_copy(self, variable: Variable, time_slice: int) -> Variable:
        if time_slice == 0:
            return variable
        parents = tuple([self.get_name(parent, time_slice) for parent in variable.parents])
        return _rename_variable(variable, format_slice_name(variable.name, time_slice), parents)

    def _add_chain(
        self, table: Table, origin: ParameterOrigin, time_slices: list[int]
    ) -> list[str]:
        """Add `table` in each of `time_slices` as a Markov chain, and return its name in each."""
        previous = self._build_copy(table, time_slices[0])
        names = [self._add_copy(previous, origin)]
        for time_slice in time_slices[1:]:
            current = self._build_copy(table, time_slice)
            pairs = enumerate(zip(previous.parents, current.parents, strict=True))
            changed_axes = tuple(axis for axis, (before, after) in pairs if before != after)
            if not changed_axes:
                names.append(names[-1])
                continue
            if is_deterministic(table):
                names.append(self._add_copy(current))
            else:
                parents = (
                    *current.parents,
                    *(previous.parents[axis] for axis in changed_axes),
                    names[-1],
                )
                is_small = len(table.parameters) <= _MAX_CACHED_ENTRIES
                build = _build_cached_resampled if is_small else _build_resampled
                copy = build(table, changed_axes, current.name, parents)
                names.append(self._add_copy(copy, origin._replace(changed_axes=changed_axes)))
            previous = current
        return names

    def _add_gate(self, gate: NoisyMax, time_slices: list[int]) -> None:
        """Add `gate` as the maximum of a gate on its static links, and a chain per other link.

        The links that only the repair of all faults changes share one gate, absent from that slice.
        """
        first = list(gate.parents)
        changing = [(link, p) for link, p in enumerate(gate.parents) if p in self._changes]
        for link, parent in changing:
            first[link] = self.get_name(parent, time_slices[0])

        def find_static_links(time_slice: int) -> tuple[int, ...]:
            changed = {link for link, p in changing if self.get_name(p, time_slice) != first[link]}
            return tuple(filterfalse(changed.__contains__, range(len(first))))

        static = find_static_links(time_slices[-1])
        base = _select_links(gate, static, tuple(map(first.__getitem__, static)), True)
        effects = [[self._add_copy(base, ParameterOrigin(gate.name, static))] * len(time_slices)]
        removed: tuple[int, ...] = ()
        if time_slices[-1] == self._all_faults_epoch:
            candidates = _find_fault_links(self.model, gate)
            removed = tuple(
                link for link in find_static_links(time_slices[-2]) if link in candidates
            )
        if removed:
            group = _select_links(gate, removed, tuple(first[link] for link in removed), False)
            effects.append([self._add_copy(group)] * (len(time_slices) - 1))
        for link in sorted(set(range(len(first))).difference(static, removed)):
            origin = ParameterOrigin(gate.name, (link,))
            effects.append(self._add_chain(build_effect_tables(gate)[link], origin, time_slices))
        for index, time_slice in enumerate(time_slices):
            parents = tuple(names[index] for names in effects if index < len(names))
            name = format_slice_name(gate.name, time_slice)
            self._add_copy(build_deterministic_max(gate, name, parents))


_get_static_origin = lru_cache(maxsize=16_384)(ParameterOrigin)
# Variables are compared by identity, so jobs can share a network only if they share its copies.
_rename_variable = cache_by_model(4096)(rename_variable)


@cache_by_model(4096)
def _build_repaired(
    name: str, states: tuple[str, ...], ok_index: int, previous: str, failure: RepairFailure | None
) -> Table:
    """Return a fault after its repair. A defective new part takes the first abnormal state."""
    good = build_one_hot(len(states), ok_index)
    if failure is None:
        return Table(name, states, (), good)
    rows = failure.if_faulty * np.eye(len(states)) + (1 - failure.if_faulty) * good
    defective = build_one_hot(len(states), int(ok_index == 0))
    rows[ok_index] = failure.if_good * defective + (1 - failure.if_good) * good
    return Table(name, states, (previous,), rows)


def _build_resampled(
    table: Table, changed_axes: tuple[int, ...], name: str, parents: tuple[str, ...]
) -> Table:
    probabilities = build_resampled_table(
        table.probabilities, changed_axes, np.eye(len(table.states))
    )
    return Table(name, table.states, parents, probabilities)


# The size of a resampled table can be the square of the original's, so only small ones are cached.
_MAX_CACHED_ENTRIES = 64
_build_cached_resampled = lru_cache(maxsize=4096)(_build_resampled)


@cache_by_model(1024)
def _select_links(
    gate: NoisyMax, links: tuple[int, ...], parents: tuple[str, ...], with_leak: bool
) -> NoisyMax:
    return gate.with_links(
        name=format_leak_name(gate.name) if with_leak else f"{gate.name}{NAME_SEPARATOR}faults",
        parents=parents,
        links=tuple(gate.links[link] for link in links),
        leak=gate.leak if with_leak else build_identity_effect(gate),
    )


def _find_fault_links(model: Model, gate: NoisyMax) -> set[int]:
    """Return the links from faults that have no effect in their `ok_state`."""
    mildest = get_mildest_state(gate)
    return {
        link
        for link, parent in enumerate(gate.parents)
        if parent in model.fault_indices
        and gate.links[link][model.ok_indices[parent], mildest] == 1
    }


@cache_by_model(4096)
def build_deterministic_max(gate: NoisyMax, name: str, effects: tuple[str, ...]) -> NoisyMax:
    """Return a variable with the states of `gate` that is the maximum of `effects`."""
    links = (np.eye(len(gate.states)),) * len(effects)
    return gate.with_links(name, effects, links, build_identity_effect(gate))


def is_deterministic_max(gate: NoisyMax) -> bool:
    return bool(gate.parents) and gate.parents[0].endswith(format_leak_name(""))


def format_leak_name(gate: str) -> str:
    return f"{gate}{NAME_SEPARATOR}leak"


@cache_by_model(2048)
def build_effect_tables(gate: NoisyMax) -> tuple[Table, ...]:
    """Return each link of `gate` as a table on its one parent."""
    return tuple(
        extract_link(gate, index, NAME_SEPARATOR.join((gate.name, parent, "effect")))
        for index, parent in enumerate(gate.parents)
    )


def build_resampled_table(
    table: NDArray[Any], changed_axes: tuple[int, ...], retained_values: ArrayLike
) -> NDArray[Any]:
    """Return `table` where a parent in `changed_axes` changed state, else `retained_values`.

    Axes: the parents now, the moved parents before, the state before, the state now.
    """
    *sizes, state_count = table.shape
    shape = (*sizes, *(sizes[axis] for axis in changed_axes))
    if (entry_count := prod(shape) * state_count**2) > MAX_RESAMPLE_ENTRIES:
        raise TooWide(
            f"Resampling a table after these repairs needs {entry_count:,} entries; "
            f"the limit is {MAX_RESAMPLE_ENTRIES:,}."
        )
    index = np.indices(shape, sparse=True)
    unchanged = np.ones(shape, dtype=bool)
    for offset, axis in enumerate(changed_axes):
        unchanged &= index[axis] == index[len(sizes) + offset]
    resampled = table.reshape(*sizes, *(1 for _ in changed_axes), 1, state_count)
    return np.where(unchanged[..., None, None], retained_values, resampled)
