"""Joint posteriors and evidence retraction, each reduced to runs of one tape."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from garage.bayes.arrays import UNKNOWN, BoolArray, FloatArray, IntArray, StateArray
from garage.bayes.base import BaseNetwork
from garage.bayes.errors import TooWide
from garage.bayes.evidence import EncodedEvidence
from garage.bayes.exact.compiler import lower_plan, require_plan
from garage.bayes.exact.engine import Engine
from garage.bayes.exact.factors import (
    NEEDS_COUNTS,
    RUNTIME_EVIDENCE,
    TARGET,
    FactorLayout,
    QueryPattern,
    find_relevant_variables,
    get_state_slots,
)
from garage.bayes.exact.interpreter import run_tape
from garage.bayes.variables import Table
from garage.errors import InputError
from garage.jit import no_refcount_kernel

MAX_JOINT_STATE_COUNT = 2**20


def compute_joint(
    engine: Engine, indices: Sequence[int], evidence: EncodedEvidence, max_entries: int
) -> dict[tuple[str, ...], float]:
    """Return the joint posterior of `indices`, as the expected counts of an auxiliary child."""
    variables = [engine.variables[index] for index in indices]
    names = tuple(variable.name for variable in variables)
    if not names or len(set(names)) < len(names):
        raise InputError(f"A joint query needs one or more variables, each named once: {names}.")
    shape = [len(variable.states) for variable in variables]
    if prod(shape) > MAX_JOINT_STATE_COUNT:
        raise TooWide(
            f"These variables have more than the limit of {MAX_JOINT_STATE_COUNT:,} joint states. "
            f"Ask for fewer at a time."
        )
    unused_name = max((variable.name for variable in engine.variables), key=len) + "'"
    child = Table(unused_name, ("observed",), names, np.ones([*shape, 1]))
    extended = Engine(BaseNetwork((*engine.variables, child)))
    extended_evidence = EncodedEvidence(np.append(evidence.states, np.int16(0)), evidence.soft)
    pattern = extended.build_pattern(extended_evidence, ())
    pattern.roles[-1] = NEEDS_COUNTS
    layout, (inputs, _) = extended.layout, extended.apply_soft_evidence(extended_evidence)
    tape = lower_plan(layout, require_plan(layout, pattern, max_entries))
    counts = np.zeros_like(inputs)
    if run_tape(tape, inputs, layout.state_starts, extended_evidence.states, counts) == -np.inf:
        raise engine.build_conflict_error(evidence, max_entries)
    table = counts[layout.parameter_starts[-2] : layout.parameter_starts[-1]]
    assignments = product(*(variable.states for variable in variables))
    return dict(zip(assignments, table.tolist(), strict=True))


def compute_posteriors_without(
    engine: Engine,
    evidence: EncodedEvidence,
    targets: Sequence[int],
    groups: Sequence[Sequence[int]],
    max_entries: int,
) -> FloatArray:
    """Return a row per group: the posteriors of `targets` with that group's evidence retracted.

    All groups share one compilation, unless it exceeds `max_entries`.
    """
    layout, pattern = engine.layout, engine.build_pattern(evidence, targets)
    # An observed leaf stays fixed in the tape, and is retracted by making its table uniform.
    # As runtime evidence, a gate that is in its mildest state would couple its parents.
    has_dependents = pattern.roles & TARGET != 0
    relevant = find_relevant_variables(layout, pattern)
    has_dependents[layout.parents[np.repeat(relevant, np.diff(layout.parent_starts))]] = True
    retracted = np.array([index for group in groups for index in group], np.int64)
    runtime = retracted[has_dependents[retracted] & (evidence.states[retracted] != UNKNOWN)]
    fixed = evidence.states.copy()
    fixed[runtime] = UNKNOWN
    pattern.roles[runtime] |= RUNTIME_EVIDENCE

    base_inputs, _ = engine.apply_soft_evidence(evidence)
    posteriors = np.zeros((len(groups), engine.state_count))
    try:
        for tape in engine.iterate_tapes(QueryPattern(fixed, pattern.roles), max_entries):
            for row, group in enumerate(groups):
                inputs, states = base_inputs.copy(), evidence.states.copy()
                indices = np.fromiter(set(group), np.int64)
                _retract_inputs(layout, indices, has_dependents, inputs, states)
                if run_tape(tape, inputs, layout.state_starts, states, posteriors[row]) == -np.inf:
                    raise engine.build_conflict_error(_retract_group(evidence, group), max_entries)
    except TooWide:
        for row, group in enumerate(groups):
            remaining = _retract_group(evidence, group)
            posteriors[row] = engine.compute_posteriors(remaining, targets, max_entries)
    return posteriors[:, get_state_slots(layout, targets)]


@no_refcount_kernel
def _retract_inputs(
    layout: FactorLayout,
    group: IntArray,
    has_dependents: BoolArray,
    inputs: FloatArray,
    states: StateArray,
) -> None:
    for index in group:
        for slot in range(layout.state_starts[index], layout.state_starts[index + 1]):
            inputs[slot] = 1
        # A mildest state's probability is a product, which 1 / size underflows.
        uniform = 1.0 if states[index] == layout.mildest[index] else 1 / layout.sizes[index]
        if not has_dependents[index]:
            for slot in range(layout.parameter_starts[index], layout.parameter_starts[index + 1]):
                inputs[slot] = uniform
        states[index] = UNKNOWN


def _retract_group(evidence: EncodedEvidence, group: Sequence[int]) -> EncodedEvidence:
    states = evidence.states.copy()
    states[list(group)] = UNKNOWN
    soft = {index: values for index, values in evidence.soft.items() if index not in group}
    return EncodedEvidence(states, soft)
