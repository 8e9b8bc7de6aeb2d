"""An estimate of the twin-network query from posterior particles, where the twin is too large."""

from collections.abc import Sequence

import numpy as np

from garage.bayes import Table, Variable
from garage.bayes.arrays import FloatArray, IntArray, UInt8Array
from garage.bayes.noisy_max import get_mildest_state
from garage.diagnosis.model import Model


def compute_persistence(
    model: Model, complaints: Sequence[str], names: Sequence[str], states: UInt8Array
) -> FloatArray:
    """Return, per particle, the probability that a complaint remains with every fault repaired.

    `states` has a column for each of `names`: `complaints` and all their ancestors, parents first.
    An abnormal variable stays so with the ratio of its probability after the repairs to that
    before. This is exact for a noisy-OR gate whose parents persist independently.
    """
    columns = {name: column for column, name in enumerate(names)}
    ok_states = np.array([model.ok_indices[name] for name in names])
    is_abnormal = states != ok_states
    persistence = np.zeros(states.shape)
    for column in np.flatnonzero(is_abnormal.any(axis=0)).tolist():
        variable = model.network[names[column]]
        if variable.name in model.fault_indices:
            continue
        rows = np.flatnonzero(is_abnormal[:, column])
        persistence[rows, column] = 1
        if parents := [columns[parent] for parent in variable.parents]:
            cells = rows[:, None], np.array(parents)
            old, new = _compute_abnormal_probabilities(
                variable, ok_states[column], states[cells], ok_states[parents], persistence[cells]
            )
            persistence[rows, column] = np.divide(new, old, out=np.ones_like(old), where=new < old)
    cured = np.prod(1 - persistence[:, [columns[name] for name in complaints]], axis=1)
    return np.asarray(1 - cured)


def _compute_abnormal_probabilities(
    variable: Variable,
    ok_state: int,
    states: UInt8Array,
    ok_states: IntArray,
    persistence: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return P(`variable` is abnormal) for each row of its parents' `states`, before and after.

    Afterwards a parent keeps its state with its `persistence`, and is otherwise in its `ok_states`.
    """
    if isinstance(variable, Table):
        table, rows = variable.probabilities[..., ok_state], np.arange(len(states))
        normal = np.broadcast_to(table, (len(states), *table.shape))
        for axis, parent_ok_state in enumerate(ok_states):
            weights = persistence[:, axis].reshape(-1, *[1] * (normal.ndim - 2))
            cured = normal[:, parent_ok_state]
            normal = cured + weights * (normal[rows, states[:, axis]] - cured)
        return 1 - table[tuple(states.T)], 1 - normal
    mildest = variable.parameters[get_mildest_state(variable) :: len(variable.states)]
    offsets = np.cumsum((0, *variable.parent_sizes[:-1]))
    before, cured = mildest[offsets + states], mildest[offsets + ok_states]
    after = cured + persistence * (before - cured)
    return 1 - mildest[-1] * before.prod(axis=1), 1 - mildest[-1] * after.prod(axis=1)
