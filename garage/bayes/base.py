"""A network's variables, graph and flat parameters, on which the inference modules operate."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from garage.bayes.arrays import UNKNOWN, FloatArray, IntArray
from garage.bayes.errors import InvalidNetwork
from garage.bayes.variables import FLOAT_TOLERANCE, Variable
from garage.names import NameIndex


class BaseNetwork:
    """An immutable, validated network. Its subclass `Network` adds the query methods.

    `variables` keep the given order, and `order` lists their indices in topological order.
    """

    def __init__(self, variables: Iterable[Variable], name: str = "network") -> None:
        self.name = name
        self.variables = tuple(variables)
        self.names = NameIndex([variable.name for variable in self.variables], "variable")
        self.sizes = tuple([len(variable.states) for variable in self.variables])
        if not self.variables:
            raise InvalidNetwork("The network has no variables.")
        if len(self.names.indices) < len(self.variables):
            duplicate = Counter(self.names.names).most_common(1)[0][0]
            raise InvalidNetwork(f"The network has two variables named {duplicate!r}.")
        self.parent_indices = tuple(
            [self._find_parents(child) if child.parents else () for child in self.variables]
        )
        self.order = self._sort_topologically()
        self.empty_evidence = np.full(len(self.variables), UNKNOWN, np.int16)
        self.empty_evidence.flags.writeable = False

    def __repr__(self) -> str:
        return f"<Network {self.name!r} of {len(self.variables)} variables>"

    def __reduce__(self) -> tuple[type[Self], tuple[tuple[Variable, ...], str]]:
        return type(self), (self.variables, self.name)

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self.names.get_index(name)]

    def get_state_names(self, name: str) -> NameIndex:
        variable = self[name]
        return NameIndex(variable.states, f"state of {variable.name}")

    def get_indices(self, names: Iterable[str] | None) -> Sequence[int]:
        """Return the indices of the variables in `names`, or of all variables for None."""
        if names is None:
            return range(len(self.variables))
        names = [names] if isinstance(names, str) else list(names)
        try:
            return list(map(self.names.indices.__getitem__, names))
        except KeyError:
            return list(map(self.names.get_index, names))

    @cached_property
    def state_starts(self) -> tuple[int, ...]:
        """Each variable's offset in an array over all states, followed by that array's length."""
        return tuple(accumulate(self.sizes, initial=0))

    @cached_property
    def parameters(self) -> FloatArray:
        """The concatenated `parameters` of all variables."""
        parameters = np.concatenate([variable.parameters for variable in self.variables])
        parameters.flags.writeable = False
        return parameters

    @cached_property
    def parameter_starts(self) -> tuple[int, ...]:
        """Each variable's offset in `parameters`, followed by the length of `parameters`."""
        lengths = [len(variable.parameters) for variable in self.variables]
        return tuple(accumulate(lengths, initial=0))

    @cached_property
    def row_lengths(self) -> IntArray:
        """The length of each of the distributions (CPT rows) that make up `parameters`."""
        return np.repeat(self.sizes, np.diff(self.parameter_starts) // self.sizes)

    @cached_property
    def row_starts(self) -> IntArray:
        return self.row_lengths.cumsum() - self.row_lengths

    def with_parameters(self, parameters: FloatArray) -> Self:
        """Return a network of the same structure, with `parameters` in place of its own."""
        parameters = np.array(parameters, np.float64)
        parameters.flags.writeable = False
        # One check of all rows replaces a check per variable, which then only reports errors.
        is_normalized = (
            parameters.shape == (self.parameter_starts[-1],)
            and parameters.min() >= 0
            and np.abs(np.add.reduceat(parameters, self.row_starts) - 1).max() <= FLOAT_TOLERANCE
        )
        parts = (parameters[start:end] for start, end in pairwise(self.parameter_starts))
        variables = [
            variable.with_normalized_parameters(part)
            for variable, part in zip(self.variables, parts, strict=True)
        ]
        return type(self)(variables if is_normalized else map(replace, variables), self.name)

    def replace_variables(self, variables: Iterable[Variable]) -> Self:
        """Return a network in which `variables` replace the variables of the same names."""
        replacements = {variable.name: variable for variable in variables}
        return type(self)((replacements.get(old.name, old) for old in self.variables), self.name)

    def _find_parents(self, child: Variable) -> tuple[int, ...]:
        indices = []
        for parent, expected_size in zip(child.parents, child.parent_sizes, strict=True):
            index = self.names.indices.get(parent)
            if index is None:
                raise InvalidNetwork(f"{child.name} has the parent {parent!r}, which is missing.")
            if self.sizes[index] != expected_size:
                raise InvalidNetwork(
                    f"{child.name} has probabilities for {expected_size} states of {parent}, "
                    f"which has {self.sizes[index]}."
                )
            indices.append(index)
        return tuple(indices)

    def _sort_topologically(self) -> tuple[int, ...]:
        graph = dict(enumerate(self.parent_indices))
        if all(max(parents) < child for child, parents in graph.items() if parents):
            return tuple(graph)
        try:
            return tuple(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = " -> ".join(self.variables[index].name for index in error.args[1])
            raise InvalidNetwork(f"The network has a cycle: {cycle}.") from None
