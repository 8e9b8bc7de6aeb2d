"""Validation of named evidence, and its encoding as indices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import UNKNOWN, FloatArray, StateArray
from garage.bayes.base import BaseNetwork
from garage.bayes.errors import ImpossibleEvidence
from garage.bayes.variables import Variable
from garage.errors import InputError

Evidence = Mapping[str, str]
Likelihoods = Mapping[str, Sequence[float] | FloatArray]


class EncodedEvidence(NamedTuple):
    """Each variable's state index or `UNKNOWN`, and the soft evidence by variable index."""

    states: StateArray
    soft: dict[int, FloatArray]


def encode_evidence(
    network: BaseNetwork, evidence: Evidence | None = None, likelihoods: Likelihoods | None = None
) -> EncodedEvidence:
    soft = _encode_likelihoods(network, likelihoods) if likelihoods else {}
    return EncodedEvidence(encode_states(network, evidence), soft)


def encode_states(network: BaseNetwork, evidence: Evidence | None) -> StateArray:
    """Return each variable's state index or `UNKNOWN`. Exact names take a fast path."""
    states = network.empty_evidence.copy()
    # A memoryview stores a Python integer in less time than an array does.
    view, indices, variables = states.data, network.names.indices, network.variables
    try:
        for name, state in evidence.items() if evidence else ():
            index = indices[name]
            view[index] = variables[index].states.index(state)
    except KeyError, ValueError:
        return _encode_inexact_states(network, evidence or {})
    return states


def are_likelihoods(values: FloatArray) -> bool:
    """Return whether all `values` are finite and non-negative."""
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) < np.inf)


def _encode_inexact_states(network: BaseNetwork, evidence: Evidence) -> StateArray:
    states = network.empty_evidence.copy()
    for name, state_name in evidence.items():
        index = network.names.get_index(name)
        variable = network.variables[index]
        state = network.get_state_names(name).get_index(str(state_name))
        if states[index] not in (UNKNOWN, state):
            conflict = f"{variable.states[states[index]]} and {variable.states[state]}"
            raise ImpossibleEvidence({variable.name: conflict})
        states[index] = state
    return states


def _encode_likelihoods(network: BaseNetwork, likelihoods: Likelihoods) -> dict[int, FloatArray]:
    indices, rows = network.get_indices(likelihoods), list(likelihoods.values())
    sizes = [network.sizes[index] for index in indices]
    if (arrays := _convert_likelihoods(rows, sizes)) is None:
        for index, row, size in zip(indices, rows, sizes, strict=True):
            if _convert_likelihoods([row], [size]) is None:
                raise _build_likelihood_error(network.variables[index])
    soft = dict(zip(indices, arrays or (), strict=True))
    if len(soft) < len(indices):
        duplicate = network.names.names[Counter(indices).most_common(1)[0][0]]
        raise InputError(f"{duplicate} has two lists of likelihoods.")
    return soft


def _convert_likelihoods(
    rows: list[Sequence[float] | FloatArray], sizes: list[int]
) -> list[FloatArray] | None:
    """Return `rows` as arrays, or None unless they are likelihoods of the lengths in `sizes`."""
    with suppress(TypeError, ValueError):
        arrays = [np.asarray(row, np.float64) for row in rows]
        values = np.concatenate(arrays)
        if values.ndim == 1 and list(map(len, arrays)) == sizes and are_likelihoods(values):
            return arrays
    return None


def _build_likelihood_error(variable: Variable) -> InputError:
    return InputError(
        f"The likelihoods of {variable.name} must be a finite number, 0 or more, for each of its "
        f"states: {', '.join(variable.states)}."
    )
