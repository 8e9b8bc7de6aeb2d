"""The root belief of a plan, built from posterior samples."""

import numpy as np

from garage.bayes.arrays import FloatArray, Int32Array, IntArray, StateArray
from garage.bayes.sampling.layout import CptLayout
from garage.diagnosis.planner.action_table import ActionTable
from garage.diagnosis.planner.graph import NO_TEST, ROOT, SearchGraph, add_belief_node
from garage.diagnosis.planner.heuristic import HeuristicWorkspace
from garage.diagnosis.planner.particles import (
    MAX_FAULT_COUNT,
    NEEDED,
    PARTICLE_COUNT,
    ParticleStore,
    compute_observation_likelihoods,
    intern_particle,
)
from garage.diagnosis.planner.preconditions import UNTESTED
from garage.diagnosis.planner.search import Search
from garage.jit import no_refcount_kernel

# A test need not tell a suspect from others that are this much less likely.
NEGLIGIBLE_WEIGHT_RATIO = 0.1
_HASH_MULTIPLIER = np.int64(0x5851F42D4C957F2D)


def get_root_particles(graph: SearchGraph) -> tuple[IntArray, FloatArray]:
    end = graph.first_member[ROOT + 1]
    return graph.particles[:end].astype(np.int64), graph.weights[:end]


def select_marked_faults(store: ParticleStore, particles: IntArray, flags: int) -> IntArray:
    """Return a row per particle with its faults that have all of `flags`, padded with -1."""
    is_bad = np.arange(MAX_FAULT_COUNT) < store.fault_count[particles, None]
    is_marked = is_bad & (store.fault_flags[particles] & flags == flags)
    return np.where(is_marked, store.faults[particles], np.int64(-1))


def group_particles(
    faults: IntArray, complaints: Int32Array | int = 0
) -> tuple[IntArray, IntArray]:
    """Group rows by `faults` and `complaints`; return each group's first row, and the groups."""
    hashes = (faults + 1) * _HASH_MULTIPLIER
    keys = (hashes * (hashes >> 29)).sum(axis=1) + complaints
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    return first, groups


def create_root(
    search: Search, states: StateArray, weights: FloatArray, max_particle_count: int
) -> None:
    """Add the root node. Past `max_particle_count`, particles with the same cure are merged."""
    layout, action_table, store, workspace, graph = search
    totals = np.zeros(len(states))
    _intern_all(layout, action_table, store, states, weights, totals)
    particles = np.argsort(-totals[: store.counts[PARTICLE_COUNT]], kind="stable")
    needed = select_marked_faults(store, particles, NEEDED)
    representatives = np.arange(len(particles))
    if len(particles) > max_particle_count:
        first, groups = group_particles(needed, store.complaints[particles])
        representatives[max_particle_count:] = first[groups[max_particle_count:]]
    merged = np.bincount(representatives, totals[particles], len(particles)).astype(float)
    is_retained = merged > 0
    particles, weights, count = particles[is_retained], merged[is_retained], int(is_retained.sum())
    graph.particles[:count], graph.weights[:count], store.weight[particles] = (
        particles,
        weights,
        weights,
    )
    compute_observation_likelihoods(layout, action_table, store, graph.particles[:count])

    needed = needed[is_retained]
    has_one_cause = ((needed >= 0).sum(axis=1) <= 1) & (store.complaints[particles] > 0)
    culprits = needed.max(axis=1)[has_one_cause] % (action_table.repair_count + 1)
    masses = np.bincount(culprits, weights[has_one_cause], action_table.repair_count + 1).astype(
        float
    )
    joint = np.zeros((len(masses) + 1, store.likelihoods.shape[1]))
    _sum_likelihoods(store, particles[has_one_cause], weights[has_one_cause], culprits, joint)
    _find_confirming_tests(action_table, workspace, masses, joint)
    add_belief_node(
        action_table, store, workspace, graph, count, 1.0, 0.0, -1, 0, NO_TEST, UNTESTED
    )


@no_refcount_kernel
def _intern_all(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    states: StateArray,
    weights: FloatArray,
    totals: FloatArray,
) -> None:
    for index in range(len(states)):
        totals[intern_particle(layout, action_table, store, states[index], weights[index])] += (
            weights[index]
        )


@no_refcount_kernel
def _sum_likelihoods(
    store: ParticleStore, particles: IntArray, weights: FloatArray, rows: IntArray, sums: FloatArray
) -> None:
    for index in range(len(particles)):
        for column in range(sums.shape[1]):
            sums[rows[index], column] += (
                weights[index] * store.likelihoods[particles[index], column]
            )


@no_refcount_kernel
def _find_confirming_tests(
    action_table: ActionTable, workspace: HeuristicWorkspace, masses: FloatArray, joint: FloatArray
) -> None:
    """Store, for each suspect, the test that separates it from its rivals at the least cost.

    `joint` holds the probability of each suspect and result, with a last row of scratch space.
    """
    false_positive_rate = joint[-1]
    for suspect in range(action_table.repair_count):
        if masses[suspect] == 0:
            continue
        for column in range(len(false_positive_rate)):
            false_positive_rate[column] = 0
        for rival in range(len(masses)):
            if rival != suspect and masses[rival] > 0:
                scale = 1 / max(masses[rival], masses[suspect] * NEGLIGIBLE_WEIGHT_RATIO)
                for column in range(len(false_positive_rate)):
                    false_positive_rate[column] = max(
                        false_positive_rate[column], joint[rival, column] * scale
                    )
        for test in range(action_table.test_count):
            action = action_table.repair_count + test
            for column in range(
                action_table.first_result[test], action_table.first_result[test + 1]
            ):
                sensitivity = joint[suspect, column] / masses[suspect]
                cost = (
                    action_table.costs[action]
                    + action_table.penalties[action]
                    + false_positive_rate[column]
                    * (action_table.costs[suspect] + action_table.penalties[suspect])
                )
                if cost < workspace.confirming_cost[suspect] * sensitivity:
                    workspace.confirming_cost[suspect] = cost / sensitivity
                    workspace.confirming_test[suspect] = action
