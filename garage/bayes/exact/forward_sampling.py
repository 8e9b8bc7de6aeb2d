"""Splitting particles forwards, parents first, by each variable's own distribution."""

import numpy as np
from numpy.typing import NDArray

from garage.bayes.arrays import FloatArray, IntArray, UInt8Array
from garage.bayes.exact.factors import NOT_A_GATE, FactorLayout
from garage.bayes.exact.particles import (
    ParticleSet,
    commit_branches,
    draw_traversal,
    draw_uniform,
    split_particle,
    store_state,
)
from garage.jit import inline_kernel, kernel, no_refcount_kernel

MIN_TOTAL_WEIGHT = 1e-50

ParentColumns = NDArray[np.uint64]
"""For each edge of the network, its parent's column and number of states."""


@kernel
def split_forwards(
    layout: FactorLayout,
    inputs: FloatArray,
    variables: IntArray,
    particles: ParticleSet,
    row_count: int,
    columns: IntArray,
) -> None:
    """Split the particles on each of `variables` in turn, weighting states by `inputs`."""
    probabilities, phases = np.empty(max(layout.sizes)), np.empty(max(layout.sizes))
    links, column = np.empty((len(layout.parents), 2), np.uint64), int(max(columns)) + 1
    for variable in variables:
        for link in range(layout.parent_starts[variable], layout.parent_starts[variable + 1]):
            parent = layout.parents[link]
            links[link, 0], links[link, 1] = columns[parent], layout.sizes[parent]
        row_count = _split_on_variable(
            layout, inputs, variable, links, probabilities, phases, particles, row_count, column
        )
        columns[variable], column = column, column + 1


@no_refcount_kernel
def _split_on_variable(
    layout: FactorLayout,
    inputs: FloatArray,
    variable: int,
    links: ParentColumns,
    probabilities: FloatArray,
    phases: FloatArray,
    particles: ParticleSet,
    row_count: int,
    column: int,
) -> int:
    size, mildest, states = layout.sizes[variable], layout.mildest[variable], particles.states
    first, end = layout.parent_starts[variable], layout.parent_starts[variable + 1]
    table = inputs[layout.parameter_starts[variable] : layout.parameter_starts[variable + 1]]
    likelihoods = inputs[layout.state_starts[variable] :]
    for state in range(size):
        phases[state] = draw_uniform(particles)
        if likelihoods[state] != 1:  # reweighting outdates the threshold
            particles.threshold[0] = 0
    modulus, stride = draw_traversal(particles, row_count)
    slot_count, row, total = len(particles.hashes), 0, 0.0
    for _ in range(modulus):
        row += stride - modulus if row + stride >= modulus else stride
        if row >= row_count or particles.weights[row] == 0:
            continue
        total += particles.weights[row]
        if mildest == NOT_A_GATE:
            _read_table_row(table, size, links, first, end, states, row, probabilities)
        else:
            _compute_gate_row(table, size, mildest, links, first, end, states, row, probabilities)
        for state in range(size):
            probabilities[state] *= likelihoods[state]
        slot_count = split_particle(particles, row, slot_count, probabilities, phases, 0, size)
    if 0 < total < MIN_TOTAL_WEIGHT:
        particles.threshold[0] /= total
        for slot in range(slot_count):
            particles.weights[slot] /= total
    row_count = commit_branches(particles, slot_count, row_count, column, 0)
    for row in range(row_count):
        if particles.weights[row] > 0:
            store_state(particles, row, column, particles.choices[row])
    return row_count


@inline_kernel
def _read_table_row(
    table: FloatArray,
    size: int,
    links: ParentColumns,
    first: int,
    end: int,
    states: UInt8Array,
    row: int,
    probabilities: FloatArray,
) -> None:
    entry = np.uint64(0)
    for link in range(np.uint64(first), np.uint64(end)):
        entry = entry * links[link, 1] + states[row, links[link, 0]]
    for state in range(np.uint64(size)):
        probabilities[state] = table[entry * np.uint64(size) + state]


@inline_kernel
def _compute_gate_row(
    gate: FloatArray,
    size: int,
    mildest: int,
    links: ParentColumns,
    first: int,
    end: int,
    states: UInt8Array,
    row: int,
    probabilities: FloatArray,
) -> None:
    """Write the distribution of the maximum of the leak and each link's effect."""
    for index in range(size):
        probabilities[index] = gate[np.uint64(len(gate) - size + index)]
    start = np.uint64(0)
    for link in range(np.uint64(first), np.uint64(end)):
        effect = (start + states[row, links[link, 0]]) * np.uint64(size)
        start += links[link, 1]
        if gate[effect + np.uint64(mildest)] == 1:
            continue
        previous_cdf = effect_cdf = 0.0
        for rank in range(size):
            state = np.uint64(abs(rank - mildest))
            previous, effect_cdf = probabilities[state], effect_cdf + gate[effect + state]
            probabilities[state] = previous * effect_cdf + previous_cdf * gate[effect + state]
            previous_cdf += previous
