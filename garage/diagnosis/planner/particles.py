"""The interned particles of one search, with their lower bounds, likelihoods and successors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garage.bayes.arrays import ZERO, BoolArray, Float32Array, FloatArray, Int32Array, IntArray
from garage.bayes.rng import hash_to_uniform, sample_categorical, splitmix64
from garage.bayes.sampling.layout import CptLayout
from garage.diagnosis.planner.action_table import ActionTable
from garage.diagnosis.planner.transitions import (
    CERTAIN,
    Particle,
    apply_repair,
    compute_complaint_mask,
    fill_observation_likelihoods,
    mark_children,
    propagate_changes,
    set_state,
)
from garage.jit import inline_kernel, no_refcount_kernel

HashArray = NDArray[np.uint64]
# The lower bound ignores a particle's faults past this count.
MAX_FAULT_COUNT = 12
MAX_PENDING_RESAMPLES = 64
# A shop that hands on a job that it could have done loses this fraction of the repair's price.
LOST_MARGIN_FRACTION = 0.5
NEEDED, CURES_ALONE = 1, 2
PARTICLE_COUNT, SUCCESSOR_COUNT = 0, 1


class ParticleStore(NamedTuple):
    particles: Particle
    weight: FloatArray  # at interning; decides between enumerating and sampling transitions
    complaints: Int32Array
    likelihoods: Float32Array
    has_likelihoods: BoolArray
    reference: IntArray  # the first particle with likelihoods, from which the others copy; or -1
    lower_bound: FloatArray  # the cost with perfect information
    lower_bound_minutes: FloatArray
    escalation_regret: FloatArray  # includes `escalation_penalty`
    escalation_penalty: FloatArray
    incurable: BoolArray
    fault_count: Int32Array
    faults: Int32Array  # repair indices
    fault_flags: Int32Array  # NEEDED and CURES_ALONE
    first_successor: Int32Array  # by particle and fault; -1 until expanded
    end_successor: Int32Array
    successors: Int32Array
    successor_probabilities: FloatArray
    keys: HashArray
    slots: Int32Array
    counts: IntArray
    min_split_weight: float
    # Scratch space.
    scratch: Particle
    dirty: BoolArray
    is_changed: BoolArray
    probabilities: FloatArray
    pending: Particle
    pending_dirty: BoolArray
    pending_probabilities: FloatArray


def create_particle_store(
    layout: CptLayout,
    action_table: ActionTable,
    particle_width: int,
    result_width: int,
    capacity: int,
    min_split_weight: float,
) -> ParticleStore:
    sampled, by_part = action_table.sampled_count, (capacity, MAX_FAULT_COUNT)
    return ParticleStore(
        particles=np.empty((capacity, particle_width), np.int16),
        weight=np.empty(capacity),
        complaints=np.empty(capacity, np.int32),
        likelihoods=np.empty((capacity, result_width), np.float32),
        has_likelihoods=np.zeros(capacity, np.bool_),
        reference=np.full(1, -1),
        lower_bound=np.empty(capacity),
        lower_bound_minutes=np.empty(capacity),
        escalation_regret=np.empty(capacity),
        escalation_penalty=np.empty(capacity),
        incurable=np.empty(capacity, np.bool_),
        fault_count=np.empty(capacity, np.int32),
        faults=np.empty(by_part, np.int32),
        fault_flags=np.empty(by_part, np.int32),
        first_successor=np.empty(by_part, np.int32),
        end_successor=np.empty(by_part, np.int32),
        successors=np.empty(8 * capacity, np.int32),
        successor_probabilities=np.empty(8 * capacity),
        keys=np.empty(capacity, np.uint64),
        slots=np.full(2 << capacity.bit_length(), -1, np.int32),
        counts=np.zeros(2, np.int64),
        min_split_weight=min_split_weight,
        scratch=np.zeros(max(particle_width, len(layout.sizes)), np.int16),
        dirty=np.zeros(sampled, np.bool_),
        is_changed=np.empty(len(layout.sizes), np.bool_),
        probabilities=np.empty(layout.sizes.max()),
        pending=np.empty((MAX_PENDING_RESAMPLES, particle_width), np.int16),
        pending_dirty=np.empty((MAX_PENDING_RESAMPLES, sampled), np.bool_),
        pending_probabilities=np.empty(MAX_PENDING_RESAMPLES),
    )


@inline_kernel
def _copy[Array: (Particle, BoolArray, Float32Array)](source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inline_kernel
def find_slot(slots: Int32Array, keys: HashArray, key: np.uint64) -> int:
    """Return the slot of `key` in a linear-probing hash table, or the empty slot for it."""
    slot = np.int64(key >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@inline_kernel
def intern_particle(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    particle: Particle,
    weight: float,
) -> int:
    """Return the index of `particle` in `store`, adding it if it is new."""
    key = np.uint64(0)
    for index in range(len(particle)):
        if particle[index]:
            key += splitmix64(np.uint64(index << 16 | particle[index]))
    slot = find_slot(store.slots, store.keys, key)
    if store.slots[slot] >= 0:
        return int(store.slots[slot])
    particle_index = int(store.counts[PARTICLE_COUNT])
    store.counts[PARTICLE_COUNT] += 1
    store.slots[slot], store.keys[particle_index], store.weight[particle_index] = (
        particle_index,
        key,
        weight,
    )
    _copy(particle, store.particles[particle_index])
    store.complaints[particle_index] = compute_complaint_mask(action_table, particle)
    store.lower_bound[particle_index] = store.lower_bound_minutes[particle_index] = 0
    store.fault_count[particle_index] = store.escalation_penalty[particle_index] = 0
    store.escalation_regret[particle_index] = action_table.escalation
    store.incurable[particle_index] = False
    if store.complaints[particle_index]:
        _compute_lower_bound(layout, action_table, store, particle_index)
    return particle_index


@no_refcount_kernel
def compute_observation_likelihoods(
    layout: CptLayout, action_table: ActionTable, store: ParticleStore, particles: Int32Array
) -> int:
    """Fill `store.likelihoods` for the `particles` that lack them, and return their count."""
    count = 0
    for particle in particles:
        if not store.has_likelihoods[particle]:
            _copy(store.particles[particle], store.scratch)
            _copy_reference_likelihoods(layout, action_table, store, particle)
            fill_observation_likelihoods(
                layout,
                action_table,
                store.scratch,
                store.is_changed,
                store.probabilities,
                store.likelihoods[particle],
            )
            store.has_likelihoods[particle] = True
            count += 1
    return count


@inline_kernel
def _copy_reference_likelihoods(
    layout: CptLayout, action_table: ActionTable, store: ParticleStore, particle: int
) -> None:
    """Start from the reference's likelihoods, and mark in `store.is_changed` what may differ."""
    reference, likelihoods = store.reference[0], store.likelihoods[particle]
    for variable in range(len(store.is_changed)):
        store.is_changed[variable] = reference < 0
    if reference < 0:
        store.reference[0] = particle
        for result in range(len(likelihoods)):
            likelihoods[result] = 0
        return
    _copy(store.likelihoods[reference], likelihoods)
    states, reference_states = store.particles[particle], store.particles[reference]
    for variable in range(action_table.sampled_count):
        if states[variable] != reference_states[variable]:
            store.is_changed[variable] = True
            mark_children(layout, store.is_changed, variable)


@inline_kernel
def _compute_remaining_complaints(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    particle_index: int,
    fault_mask: int,
) -> int:
    """Return the complaint mask after repairing `fault_mask`, if each variable takes its mode."""
    _copy(store.particles[particle_index], store.scratch)
    for fault_index in range(store.fault_count[particle_index]):
        if fault_mask >> fault_index & 1:
            apply_repair(
                layout,
                action_table,
                store.scratch,
                store.dirty,
                store.faults[particle_index, fault_index],
            )
    propagate_changes(
        layout,
        action_table.repaired_flag_index,
        store.scratch,
        store.dirty,
        store.probabilities,
        0.0,
    )
    return compute_complaint_mask(action_table, store.scratch)


@inline_kernel
def _compute_lower_bound(
    layout: CptLayout, action_table: ActionTable, store: ParticleStore, particle_index: int
) -> None:
    """Store the particle's faults by descending cost, and a greedy minimal curing subset.

    If escalation is a fee, the subset cures whichever complaints can be cured.
    """
    faults, count = store.faults[particle_index], 0
    for repair, variable in enumerate(action_table.repaired_variable):
        if store.particles[particle_index, variable] != action_table.ok_states[
            variable
        ] and count < len(faults):
            index = count
            while index and action_table.costs[faults[index - 1]] < action_table.costs[repair]:
                faults[index] = faults[index - 1]
                index -= 1
            faults[index] = repair
            store.first_successor[particle_index, count] = -1
            count += 1
    store.fault_count[particle_index] = count

    sufficient_mask, required_mask = 0, (1 << count) - 1
    unresolved = complaints = ZERO + store.complaints[particle_index]
    for fault_index in range(count):
        unresolved = _compute_remaining_complaints(
            layout, action_table, store, particle_index, 1 << fault_index
        )
        sufficient_mask |= int(unresolved == 0) << fault_index
    if sufficient_mask:
        unresolved = ZERO
    elif count > 1:
        unresolved = _compute_remaining_complaints(
            layout, action_table, store, particle_index, required_mask
        )
    if unresolved and not (action_table.escalation_is_fee and complaints & ~unresolved):
        required_mask = 0
    cost = minutes = 0.0
    for fault_index in range(count if required_mask else 0):
        remaining_mask = required_mask & ~(1 << fault_index)
        # Without `unresolved`, `sufficient_mask` has the result of every single repair.
        is_known = not unresolved and remaining_mask & (remaining_mask - 1) == 0
        if remaining_mask & sufficient_mask or (
            not is_known
            and unresolved
            == _compute_remaining_complaints(
                layout, action_table, store, particle_index, remaining_mask
            )
        ):
            required_mask = remaining_mask
        else:
            cost += action_table.costs[faults[fault_index]]
            minutes += action_table.minutes[faults[fault_index]]
    escalation, incurable = action_table.escalation, unresolved != 0
    if action_table.escalation_is_fee:
        regret = escalation + min(LOST_MARGIN_FRACTION * cost, escalation) if required_mask else 0.0
        # An incurable particle's lower bound includes the fee, so all of its regret is a penalty.
        store.escalation_penalty[particle_index] = regret if incurable else regret - escalation
        cost += escalation * incurable
    else:
        if incurable or cost > escalation:
            required_mask, cost, minutes, incurable = 0, escalation, 0.0, True
        regret = escalation - cost
    store.incurable[particle_index], store.escalation_regret[particle_index] = incurable, regret
    store.lower_bound[particle_index], store.lower_bound_minutes[particle_index] = cost, minutes
    for fault_index in range(count):
        flags = NEEDED * (required_mask >> fault_index & 1) + CURES_ALONE * (
            sufficient_mask >> fault_index & 1
        )
        store.fault_flags[particle_index, fault_index] = flags


@inline_kernel
def has_capacity(store: ParticleStore, particles: int) -> bool:
    return bool(
        store.counts[PARTICLE_COUNT] + particles + MAX_PENDING_RESAMPLES < len(store.particles)
        and store.counts[SUCCESSOR_COUNT] + particles + MAX_PENDING_RESAMPLES
        < len(store.successors)
    )


@inline_kernel
def expand_successors(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    particle_index: int,
    fault_index: int,
    reserved: int,
) -> None:
    """Store the particles that result from repairing one fault of this particle.

    Random transitions are enumerated while the weight is at least `store.min_split_weight`, and
    sampled below it.
    """
    store.first_successor[particle_index, fault_index] = store.counts[SUCCESSOR_COUNT]
    _copy(store.particles[particle_index], store.pending[0])
    _copy(store.dirty, store.pending_dirty[0])
    apply_repair(
        layout,
        action_table,
        store.pending[0],
        store.pending_dirty[0],
        store.faults[particle_index, fault_index],
    )
    store.pending_probabilities[0] = 1.0
    seed, top = store.keys[particle_index] + np.uint64(fault_index), 0
    while top >= 0:
        particle, dirty, probability = (
            store.pending[top],
            store.pending_dirty[top],
            store.pending_probabilities[top],
        )
        variable = propagate_changes(
            layout, action_table.repaired_flag_index, particle, dirty, store.probabilities, CERTAIN
        )
        weight = store.weight[particle_index] * probability
        if variable < 0:
            slot = store.counts[SUCCESSOR_COUNT]
            store.successors[slot] = intern_particle(layout, action_table, store, particle, weight)
            store.successor_probabilities[slot] = probability
            store.counts[SUCCESSOR_COUNT] += 1
            top -= 1
            continue
        count = layout.sizes[variable]
        fits = top + count <= MAX_PENDING_RESAMPLES and has_capacity(store, reserved + count)
        if weight < store.min_split_weight or not fits:
            seed = splitmix64(seed)
            set_state(
                layout,
                particle,
                dirty,
                variable,
                sample_categorical(store.probabilities, ZERO, count, hash_to_uniform(seed)),
            )
            continue
        first = sample_categorical(store.probabilities, ZERO, count, 0.0)
        store.pending_probabilities[top] *= store.probabilities[first]
        for state in range(first + 1, count):
            if store.probabilities[state] > 0:
                top += 1
                _copy(particle, store.pending[top])
                _copy(dirty, store.pending_dirty[top])
                set_state(layout, store.pending[top], store.pending_dirty[top], variable, state)
                store.pending_probabilities[top] = probability * store.probabilities[state]
        set_state(layout, particle, dirty, variable, first)
    store.end_successor[particle_index, fault_index] = store.counts[SUCCESSOR_COUNT]


@no_refcount_kernel
def fill_cure_probabilities(
    store: ParticleStore, particles: IntArray, repair: int, probabilities: FloatArray
) -> None:
    """Add each particle's probability of being cured by `repair`, whose successors must exist."""
    for index, particle in enumerate(particles):
        for fault_index in range(store.fault_count[particle]):
            first = store.first_successor[particle, fault_index]
            if store.faults[particle, fault_index] == repair and first >= 0:
                for slot in range(first, store.end_successor[particle, fault_index]):
                    is_cured = store.complaints[store.successors[slot]] == 0
                    probabilities[index] += store.successor_probabilities[slot] * is_cured
