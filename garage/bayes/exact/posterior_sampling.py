"""Weighted complete assignments drawn from the posterior, by backward or forward sampling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import UNKNOWN, BoolArray, FloatArray, IntArray, StateArray, UInt8Array
from garage.bayes.base import BaseNetwork
from garage.bayes.evidence import EncodedEvidence
from garage.bayes.exact.backward_sampling import split_backwards
from garage.bayes.exact.compiler import require_plan
from garage.bayes.exact.contraction_tree import NONE, build_contraction_tree
from garage.bayes.exact.engine import Engine
from garage.bayes.exact.factors import FactorLayout, find_relevant_variables
from garage.bayes.exact.forward_sampling import split_forwards
from garage.bayes.exact.interpreter import evaluate_tape
from garage.bayes.exact.lowering import write_tape
from garage.bayes.exact.particles import ParticleSet, create_particle_set
from garage.bayes.variables import NoisyMax
from garage.errors import InputError

MAX_STATE_COUNT = 256
MAX_CELL_COUNT = 2**28


class Worlds(NamedTuple):
    """`states` has a row per assignment and a column per variable. `weights` sum to 1."""

    states: UInt8Array
    weights: FloatArray


def draw_worlds(
    engine: Engine, evidence: EncodedEvidence, count: int, seed: int, max_entries: int
) -> Worlds:
    """Sample the evidence's ancestors from exact conditionals, then the barren variables."""
    layout, pattern = engine.layout, engine.build_pattern(evidence, ())
    is_relevant = find_relevant_variables(layout, pattern)
    known = (evidence.states != UNKNOWN) | (is_relevant & (layout.sizes == 1))
    particles, columns = _initialize_particles(layout, evidence.states, known, count, seed)
    plan = require_plan(layout, pattern, max_entries)
    factors, tree = plan.factors, build_contraction_tree(plan.factors, plan.order, True)
    tape = write_tape(factors, tree, layout.unit, layout.input_count)
    inputs, _ = engine.apply_soft_evidence(evidence)
    _, probability_slot, stop = tape[:3].tolist()
    values, is_log = evaluate_tape(tape, stop, inputs, layout.state_starts, evidence.states)
    if values[probability_slot] == -np.inf:
        raise engine.build_conflict_error(evidence, max_entries)
    row_count = split_backwards(factors, tree, tape, values, is_log, particles, 1, columns)
    barren = layout.order[~is_relevant[layout.order]]
    split_forwards(layout, inputs, barren, particles, row_count, columns)
    return _collect_worlds(particles, columns)


def filter_worlds(
    network: BaseNetwork,
    engine: Engine,
    evidence: EncodedEvidence,
    observed: Sequence[int],
    count: int,
    seed: int,
) -> Worlds:
    """Run a particle filter: for each of `observed`, sample its ancestors and weight by it."""
    inputs, starts = engine.apply_soft_evidence(evidence)[0].copy(), network.state_starts
    parents = set(engine.layout.parents.tolist())
    absorbed = np.zeros(len(network.variables), np.bool_)
    for index in np.flatnonzero(evidence.states != UNKNOWN).tolist():
        variable, state = network.variables[index], evidence.states[index]
        weights = inputs[starts[index] : starts[index + 1]]
        weights[:state] = weights[state + 1 :] = 0
        # A leaf gate in its mildest state factorizes into soft evidence on each parent.
        is_mildest = state == engine.layout.mildest[index]
        if not (isinstance(variable, NoisyMax) and is_mildest and index not in parents):
            continue
        absorbed[index] = weights[state] * variable.leak[state] > 0
        for parent, link in zip(network.parent_indices[index], variable.links, strict=True):
            inputs[starts[parent] : starts[parent + 1]] *= link[:, state]
    particles, columns = _initialize_particles(
        engine.layout, evidence.states, absorbed, count, seed
    )
    order = _sort_ancestors_first(network, [*observed, *network.order], absorbed)
    split_forwards(engine.layout, inputs, order, particles, 1, columns)
    if not particles.weights[:count].any():
        raise InputError(
            f"None of {count:,} worlds fits these findings: they cannot hold together, or are "
            f"too unlikely."
        )
    return _collect_worlds(particles, columns)


def _sort_ancestors_first(network: BaseNetwork, targets: list[int], skipped: BoolArray) -> IntArray:
    """Return a depth-first topological order, in which each target comes as early as possible."""
    visited, order = set(np.flatnonzero(skipped).tolist()), []
    stack = [(index, False) for index in reversed(targets)]
    while stack:
        index, ready = stack.pop()
        if ready:
            order.append(index)
        elif index not in visited:
            visited.add(index)
            stack.append((index, True))
            stack += [(parent, False) for parent in reversed(network.parent_indices[index])]
    return np.array(order, np.int64)


def _initialize_particles(
    layout: FactorLayout, states: StateArray, known: BoolArray, count: int, seed: int
) -> tuple[ParticleSet, IntArray]:
    """Return one particle that holds the `known` variables, and the column of each variable."""
    max_count = MAX_CELL_COUNT // max(len(known), 256)
    if not 1 <= count <= max_count:
        raise InputError(f"Ask for 1 to {max_count:,} worlds of this network.", "count")
    if layout.sizes.max() > MAX_STATE_COUNT:
        raise InputError(f"Worlds need variables of at most {MAX_STATE_COUNT} states.")
    particles = create_particle_set(count, len(known), seed)
    particles.states[0, : known.sum()] = np.maximum(states[known], 0)
    return particles, np.where(known, known.cumsum() - 1, NONE)


def _collect_worlds(particles: ParticleSet, columns: IntArray) -> Worlds:
    rows = np.flatnonzero(particles.weights[: len(particles.states)])
    weights = particles.weights[rows]
    return Worlds(particles.states[rows].take(columns, axis=1), weights / weights.sum())
