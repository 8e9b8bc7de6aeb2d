"""A bounded set of weighted partial assignments, which are split one choice at a time.

A branch whose weight would fall below a threshold is sampled instead, without bias. Only when the
set overflows is it resampled as a whole, which raises the threshold.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garage.bayes.arrays import FloatArray, IntArray, UInt8Array
from garage.bayes.rng import GOLDEN_GAMMA, hash_to_uniform, resample_weights, splitmix64
from garage.jit import inline_kernel, no_refcount_kernel

MAX_PENDING_COUNT = 32
SLOTS_PER_PARTICLE = 5
# Resampling frees this fraction of the rows, so that the next steps do not overflow again.
FREED_FRACTION = 0.08
# With fewer live rows than this fraction, the threshold is too high and is reset.
MIN_LIVE_FRACTION = 0.8
# A particle below this multiple of the threshold is not split, as its remainder would be tiny.
MIN_SPLIT_RATIO = 1.5


class ParticleSet(NamedTuple):
    """`pending` is each particle's stack of tape entries to expand. `hashes` hash the states.

    `weights`, `choices` and `sources` have a slot per row. The slots after those hold the branches
    of the current step that have no row yet, each with the row that it was split from.
    """

    states: UInt8Array
    pending: NDArray[np.int32]
    hashes: NDArray[np.uint64]
    weights: FloatArray
    choices: IntArray
    sources: IntArray
    scratch: IntArray
    threshold: FloatArray
    counter: NDArray[np.uint64]


def create_particle_set(count: int, variable_count: int, seed: int) -> ParticleSet:
    weights = np.zeros(SLOTS_PER_PARTICLE * count)
    weights[0] = 1
    return ParticleSet(
        states=np.zeros((count, variable_count), np.uint8),
        pending=np.zeros((MAX_PENDING_COUNT, count), np.int32),
        hashes=np.zeros(count, np.uint64),
        weights=weights,
        choices=np.empty(len(weights), np.int64),
        sources=np.empty(len(weights), np.int64),
        scratch=np.empty(8 * count, np.int64),
        threshold=np.zeros(1),
        counter=np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64).astype(np.uint64),
    )


@inline_kernel
def draw_uniform(particles: ParticleSet) -> float:
    particles.counter[0] += np.uint64(1)
    return hash_to_uniform(particles.counter[0] * GOLDEN_GAMMA)


@inline_kernel
def draw_traversal(particles: ParticleSet, row_count: int) -> tuple[int, int]:
    """Return a prime modulus of at least `row_count` and a random stride, to visit each row once.

    Systematic sampling in one fixed order would correlate variables of equal probability.
    """
    modulus, divisor = max(row_count, 2), 2
    while divisor * divisor <= modulus:
        modulus, divisor = (modulus + 1, 2) if modulus % divisor == 0 else (modulus, divisor + 1)
    return modulus, 1 + int(draw_uniform(particles) * (modulus - 1))


@inline_kernel
def split_particle(
    particles: ParticleSet,
    row: int,
    slot_count: int,
    probabilities: FloatArray,
    phases: FloatArray,
    first: int,
    end: int,
) -> int:
    """Split `row` over the choices `first` to `end`, and return the new `slot_count`.

    Each choice's light branches are sampled systematically over the rows, from its entry in
    `phases`, which starts as a uniform draw. The likeliest choice takes the remaining weight.
    """
    total, mode = probabilities[np.uint64(first)], first
    for choice in range(first + 1, end):
        probability = probabilities[np.uint64(choice)]
        total += probability
        mode = choice if probability > probabilities[np.uint64(mode)] else mode
    remaining, threshold = particles.weights[np.uint64(row)] * total, particles.threshold[0]
    for choice in range(first, end):
        probability = probabilities[np.uint64(choice)]
        if choice == mode or probability == 0:
            continue
        fraction = probability / total
        total -= probability
        if remaining < MIN_SPLIT_RATIO * threshold:
            if _advance_phase(phases, choice, fraction):
                mode = choice
                break
            continue
        weight = remaining * fraction
        if weight < threshold:
            weight = threshold * _advance_phase(phases, choice, weight / threshold)
        if weight > 0:
            slot_count = _add_branch(particles, slot_count, row, choice, weight)
            remaining -= weight
    particles.weights[np.uint64(row)], particles.choices[np.uint64(row)] = remaining, mode
    return slot_count


@inline_kernel
def _advance_phase(phases: FloatArray, choice: int, probability: float) -> bool:
    """Return True with `probability`, by systematic sampling."""
    phase = phases[np.uint64(choice)] + probability
    is_selected = bool(phase >= 1)
    phases[np.uint64(choice)] = phase - is_selected
    return is_selected


@inline_kernel
def _add_branch(
    particles: ParticleSet, slot_count: int, row: int, choice: int, weight: float
) -> int:
    weights, choices, sources = particles.weights, particles.choices, particles.sources
    if slot_count == len(weights):
        slot_count = count = len(particles.hashes)
        resample_weights(weights[count:], 2 * count, draw_uniform(particles), 0.0)
        for slot in range(count, len(weights)):
            weights[slot_count], choices[slot_count] = weights[slot], choices[slot]
            sources[slot_count] = sources[slot]
            slot_count += weights[slot] > 0
    weights[slot_count], choices[slot_count], sources[slot_count] = weight, choice, row
    return slot_count + 1


@no_refcount_kernel
def commit_branches(
    particles: ParticleSet, slot_count: int, row_count: int, columns: int, depth: int
) -> int:
    """Give each branch a copy of its source row, and return the new row count.

    Only `columns` states and `depth` pending entries are in use so far.
    """
    weights, choices, count = particles.weights, particles.choices, len(particles.hashes)
    live_count = slot_count - count
    for row in range(row_count):
        live_count += weights[row] > 0
    if live_count > count:
        particles.threshold[0] = resample_weights(
            weights[:slot_count],
            count - int(FREED_FRACTION * count),
            draw_uniform(particles),
            particles.threshold[0],
        )
    elif live_count < MIN_LIVE_FRACTION * count:
        particles.threshold[0] = 0
    # A dropped source is taken over first, so that no copy overwrites a row that is still read.
    for slot in range(count, slot_count):
        source = particles.sources[slot]
        if weights[slot] > 0 and weights[source] == 0:
            weights[source], choices[source], weights[slot] = weights[slot], choices[slot], 0
    free_row = 0
    for slot in range(count, slot_count):
        if weights[slot] == 0:
            continue
        while weights[free_row] > 0:
            free_row += 1
        source = particles.sources[slot]
        original, copy = particles.states[source], particles.states[free_row]
        for column in range(columns):
            copy[column] = original[column]
        for level in range(depth):
            particles.pending[level, free_row] = particles.pending[level, source]
        particles.hashes[free_row] = particles.hashes[source]
        weights[free_row], choices[free_row] = weights[slot], choices[slot]
    return max(row_count, free_row + 1)


@inline_kernel
def store_state(particles: ParticleSet, row: int, column: int, state: int) -> None:
    if state:
        particles.states[row, column] = state
        particles.hashes[row] += splitmix64(np.uint64(column << 8 | state))


@no_refcount_kernel
def merge_equal_particles(particles: ParticleSet, row_count: int, depth: int) -> None:
    """Merge the particles that differed only in gate effects, using an open-addressing table."""
    weights, table = particles.weights, particles.scratch
    keys, table_size = particles.choices, 1
    while table_size < 4 * row_count:
        table_size *= 2
    for slot in range(table_size):
        table[slot] = -1
    for row in range(row_count):
        if weights[row] == 0:
            continue
        key = particles.hashes[row]
        for level in range(depth):
            key = splitmix64(key + np.uint64(particles.pending[level, row]))
        keys[row] = np.int64(key)
        slot = keys[row] & (table_size - 1)
        while table[slot] >= 0 and keys[table[slot]] != keys[row]:
            slot = (slot + 1) & (table_size - 1)
        if table[slot] < 0:
            table[slot] = row
        else:
            weights[table[slot]] += weights[row]
            weights[row] = 0
