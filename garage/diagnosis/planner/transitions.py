"""The transition model of a repair and the observation model of a test, for one particle.

A particle is an array of state indices. `dirty` marks the variables with a changed parent.
"""

import numpy as np
from numpy.typing import NDArray

from garage.bayes.arrays import ZERO, BoolArray, Float32Array, FloatArray, IntArray
from garage.bayes.rng import hash_to_uniform, sample_categorical, splitmix64
from garage.bayes.sampling.layout import CptLayout, compute_conditional
from garage.diagnosis.planner.action_table import ActionTable
from garage.jit import inline_kernel, no_refcount_kernel

Particle = NDArray[np.int16]
CERTAIN = 1 - 1e-12
# Complaints past this index share one bit of the complaint mask.
MAX_DISTINCT_COMPLAINTS = 3


@inline_kernel
def mark_children(layout: CptLayout, dirty: BoolArray, variable: int) -> None:
    children = layout.children
    for slot in range(children.starts[variable], children.starts[variable + 1]):
        if children.items[slot] < len(dirty):
            dirty[children.items[slot]] = True


@no_refcount_kernel
def set_state(
    layout: CptLayout, particle: Particle, dirty: BoolArray, variable: int, state: int
) -> None:
    if particle[variable] != state:
        particle[variable] = state
        mark_children(layout, dirty, variable)


@inline_kernel
def apply_repair(
    layout: CptLayout, action_table: ActionTable, particle: Particle, dirty: BoolArray, repair: int
) -> None:
    variable = action_table.repaired_variable[repair]
    set_state(layout, particle, dirty, variable, action_table.ok_states[variable])
    if action_table.repaired_flag_index[variable] >= 0:
        particle[action_table.repaired_flag_index[variable]] = 1


@inline_kernel
def fill_conditional(
    layout: CptLayout, variable: int, particle: Particle, probabilities: FloatArray
) -> int:
    """Write P(`variable` given its parents in `particle`) to `probabilities`; return the mode."""
    original_state, likeliest = particle[variable], 0
    for state in range(layout.sizes[variable]):
        particle[variable] = state
        if state == 1 and layout.sizes[variable] == 2:  # saves a second pass over a gate's links
            probabilities[state] = max(1 - probabilities[0], 0.0)
        else:
            probabilities[state] = compute_conditional(layout, variable, particle)
        if probabilities[state] > probabilities[likeliest]:
            likeliest = state
    particle[variable] = original_state
    return likeliest


@inline_kernel
def propagate_changes(
    layout: CptLayout,
    repaired_flag_index: IntArray,
    particle: Particle,
    dirty: BoolArray,
    probabilities: FloatArray,
    certainty_threshold: float,
) -> int:
    """Set each dirty variable to its mode while that exceeds `certainty_threshold`.

    Returns the first variable that needs a random draw, with its distribution in `probabilities`,
    or -1 when no variable is dirty.
    """
    for variable in range(len(dirty)):
        if not dirty[variable]:
            continue
        dirty[variable] = False
        if repaired_flag_index[variable] < 0 or particle[repaired_flag_index[variable]] == 0:
            likeliest = fill_conditional(layout, variable, particle, probabilities)
            if probabilities[likeliest] <= certainty_threshold:
                return variable
            set_state(layout, particle, dirty, variable, likeliest)
    return -1


@no_refcount_kernel
def sample_changes(
    layout: CptLayout,
    repaired_flag_index: IntArray,
    particle: Particle,
    dirty: BoolArray,
    probabilities: FloatArray,
    seed: np.uint64,
) -> None:
    """Resample the dirty variables of `particle`, each with a draw that only `seed` determines."""
    while True:
        variable = propagate_changes(
            layout, repaired_flag_index, particle, dirty, probabilities, CERTAIN
        )
        if variable < 0:
            return
        draw = hash_to_uniform(splitmix64(seed) + np.uint64(variable))
        state = sample_categorical(probabilities, ZERO, layout.sizes[variable], draw)
        set_state(layout, particle, dirty, variable, state)


@inline_kernel
def compute_complaint_mask(action_table: ActionTable, particle: Particle) -> int:
    """Return a bit mask of the complaints that `particle` has. Zero means cured."""
    left = 0
    for index, variable in enumerate(action_table.complaints):
        if particle[variable] != action_table.ok_states[variable]:
            left |= 1 << min(index, MAX_DISTINCT_COMPLAINTS)
    return left


@inline_kernel
def _fill_distribution(
    layout: CptLayout,
    action_table: ActionTable,
    variable: int,
    particle: Particle,
    probabilities: FloatArray,
) -> None:
    if variable >= action_table.sampled_count:
        fill_conditional(layout, variable, particle, probabilities)
    else:
        for state in range(layout.sizes[variable]):
            probabilities[state] = state == particle[variable]


@inline_kernel
def fill_observation_likelihoods(
    layout: CptLayout,
    action_table: ActionTable,
    particle: Particle,
    is_changed: BoolArray,
    probabilities: FloatArray,
    likelihoods: Float32Array,
) -> None:
    """Write to `likelihoods` the result probabilities of each test that reads a changed variable.

    `particle` must have elements for the unobserved variables too, as scratch space.
    """
    observed = action_table.observed
    for test in range(action_table.test_count):
        is_outdated = False
        for slot in range(observed.starts[test], observed.starts[test + 1]):
            is_outdated |= is_changed[observed.items[slot]]
        if not is_outdated:
            continue
        first, end = action_table.first_result[test], action_table.first_result[test + 1]
        if action_table.is_scan[test]:
            for result in range(first, end):
                likelihoods[result] = 0
            none_so_far = 1.0
            for index in range(observed.starts[test + 1] - observed.starts[test]):
                code = observed.items[observed.starts[test] + index]
                _fill_distribution(layout, action_table, code, particle, probabilities)
                clear = probabilities[action_table.ok_states[code]]
                likelihoods[min(first + index, end - 2)] += none_so_far * (1 - clear)
                none_so_far *= clear
            likelihoods[end - 1] = none_so_far
        else:
            _fill_distribution(
                layout, action_table, observed.items[observed.starts[test]], particle, probabilities
            )
            active = action_table.activity[test]
            for result in range(first, end):
                inactive_distribution = (1 - active) * action_table.inactive_distribution[result]
                likelihoods[result] = active * probabilities[result - first] + inactive_distribution
