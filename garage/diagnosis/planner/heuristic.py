"""The regret heuristic: the expected cost of a belief beyond its perfect-information cost.

It is the regret of checking suspects in order of probability over cost. Of two suspects, the check
of the first is regret when the second is the cause, so the total is a sum over pairs and needs no
sort. It is computed for every result of every action at once, one column each.

The proof that a suspect awaits, and the escalation of one that is ruled out, cost the same in any
order. They form a committed regret, which is part of the estimate but not of the columns.
"""

from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import ZERO, Float32Array, FloatArray, Int32Array, IntArray
from garage.diagnosis.planner.action_table import LANES, ActionTable
from garage.diagnosis.planner.particles import CURES_ALONE, NEEDED, ParticleStore
from garage.diagnosis.planner.preconditions import (
    ALLOWED,
    AWAITING_PROOF,
    RULED_OUT,
    UNTESTED,
    TestStatuses,
    find_first_step,
    get_repair_status,
)
from garage.jit import inline_kernel, no_refcount_kernel

MAX_SUSPECT_COUNT = 48
MIN_SUSPECT_PROBABILITY = 0.002  # relative to the likeliest
# A fraction of the repair cost. With free checks, no test would show a gain.
MIN_CHECK_COST = 0.001
_MERGED = -1.0


class HeuristicWorkspace(NamedTuple):
    """Suspect indices are the repair indices, and last the unknown cause."""

    by_ratio: bool  # gain over cost; otherwise gain less cost, as a myopic planner has it
    confirming_test: IntArray  # of each suspect; -1 for none
    confirming_cost: FloatArray
    # Scratch space: indexed by suspect, then by row (significant suspects), then by column.
    cause_probability: FloatArray
    helps: FloatArray
    is_bad: FloatArray
    lower_bound_removed: FloatArray
    row_of: Int32Array
    column_of: Int32Array
    suspects: Int32Array
    checking_cost: FloatArray
    repair_cost: FloatArray  # with the wrong-part penalty
    teardown_cost: FloatArray
    repair_status: IntArray
    joint: Float32Array
    probability: Float32Array
    escalation_regret: Float32Array
    regret: Float32Array
    spread: Float32Array
    # By action.
    test_statuses: TestStatuses
    proof_credit: FloatArray  # the committed regret that a test discharges
    proof_gain: FloatArray  # the expected gain of the repair that a test would allow
    test_scores: FloatArray


def create_workspace(
    action_table: ActionTable, result_width: int, by_ratio: bool
) -> HeuristicWorkspace:
    count, width = action_table.repair_count + 1, result_width + MAX_SUSPECT_COUNT + LANES
    return HeuristicWorkspace(
        by_ratio=by_ratio,
        confirming_test=np.full(count, -1, np.int64),
        confirming_cost=np.full(count, np.inf),
        cause_probability=np.empty(count),
        helps=np.empty(count),
        is_bad=np.empty(count),
        lower_bound_removed=np.empty(count),
        row_of=np.empty(count, np.int32),
        column_of=np.empty(count, np.int32),
        suspects=np.empty(MAX_SUSPECT_COUNT, np.int32),
        checking_cost=np.empty(MAX_SUSPECT_COUNT),
        repair_cost=np.empty(MAX_SUSPECT_COUNT),
        teardown_cost=np.empty(MAX_SUSPECT_COUNT),
        repair_status=np.empty(MAX_SUSPECT_COUNT, np.int64),
        joint=np.empty((MAX_SUSPECT_COUNT, width), np.float32),
        probability=np.empty(width, np.float32),
        escalation_regret=np.empty(width, np.float32),
        regret=np.empty(width, np.float32),
        spread=np.empty(width, np.float32),
        test_statuses=np.zeros(len(action_table.costs), np.int8),
        proof_credit=np.empty(len(action_table.costs)),
        proof_gain=np.empty(len(action_table.costs)),
        test_scores=np.empty(len(action_table.costs)),
    )


@no_refcount_kernel
def add_access_cost(total: float, closed: int, teardown: FloatArray) -> float:
    """Return `total` plus the elements of `teardown` whose bits are set in `closed`."""
    bit = 0
    while closed >> bit:
        total += teardown[bit] * (closed >> bit & 1)
        bit += 1
    return total


@no_refcount_kernel
def get_action_cost(action_table: ActionTable, action: int, opened: int) -> float:
    return add_access_cost(
        action_table.costs[action], action_table.access[action] & ~opened, action_table.access_costs
    )


@no_refcount_kernel
def _compute_proof_cost(
    action_table: ActionTable, statuses: TestStatuses, repair: int, opened: int
) -> float:
    """Return the cost of the cheapest untested proof of `repair`, with its unmet prerequisites."""
    tests, min_cost = action_table.proof_tests, np.inf
    for slot in range(tests.starts[repair], tests.starts[repair + 1]):
        test = tests.items[slot]
        if statuses[test] == UNTESTED:
            cost = get_action_cost(action_table, test, opened) + action_table.penalties[test]
            min_cost = min(min_cost, cost + find_first_step(action_table, statuses, test)[1])
    return min_cost


@inline_kernel
def list_suspects(
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    particles: Int32Array,
    weights: FloatArray,
    opened: int,
) -> tuple[int, float]:
    """Assign a row of `workspace` to each significant suspect.

    A ruled-out suspect shares the row of the unknown cause, since both end in escalation.
    Returns the row count and the committed regret.
    """
    unknown, probabilities = action_table.repair_count, workspace.cause_probability
    statuses, committed_regret = workspace.test_statuses, 0.0
    for suspect in range(len(probabilities)):
        probabilities[suspect] = 0
    for index, particle in enumerate(particles):
        probabilities[unknown] += weights[index] * store.incurable[particle]
        for fault_index in range(store.fault_count[particle]):
            if store.fault_flags[particle, fault_index] & NEEDED:
                probabilities[store.faults[particle, fault_index]] += weights[index]
    for suspect in range(unknown):
        if (
            probabilities[suspect]
            and get_repair_status(action_table, statuses, suspect) == RULED_OUT
        ):
            committed_regret += probabilities[suspect] * action_table.escalation
            probabilities[unknown] += probabilities[suspect]
            probabilities[suspect] = _MERGED
    rows = _index_significant(probabilities, workspace.row_of)
    for suspect, row in enumerate(workspace.row_of):
        if probabilities[suspect] == _MERGED:
            probabilities[suspect], workspace.row_of[suspect] = 0, workspace.row_of[unknown]
        if row < 0:
            continue
        workspace.suspects[row] = suspect
        if suspect == unknown:
            workspace.checking_cost[row] = action_table.escalation
            workspace.repair_status[row] = RULED_OUT
            continue
        cost = get_action_cost(action_table, suspect, opened)
        workspace.teardown_cost[row] = cost - action_table.costs[suspect]
        checking_cost = cost + action_table.penalties[suspect]
        workspace.repair_cost[row] = checking_cost
        workspace.repair_status[row] = get_repair_status(action_table, statuses, suspect)
        if workspace.repair_status[row] == AWAITING_PROOF:
            checking_cost = _compute_proof_cost(action_table, statuses, suspect, opened)
            committed_regret += probabilities[suspect] * max(
                checking_cost, workspace.teardown_cost[row]
            )
        elif workspace.confirming_test[suspect] >= 0:
            test = workspace.confirming_test[suspect]
            teardown = get_action_cost(action_table, test, opened) - action_table.costs[test]
            checking_cost = min(checking_cost, workspace.confirming_cost[suspect] + teardown)
        workspace.checking_cost[row] = max(checking_cost, cost * MIN_CHECK_COST)
    return rows, committed_regret


@inline_kernel
def _index_significant(masses: FloatArray, indices: Int32Array) -> int:
    """Write consecutive `indices` for the largest `masses`, else -1; return the count."""
    max_mass = 0.0
    for mass in masses:
        max_mass = max(max_mass, mass)
    min_mass, count = max_mass * MIN_SUSPECT_PROBABILITY, len(masses)
    while count > MAX_SUSPECT_COUNT and 0 < min_mass < max_mass / 2:
        count = 0
        for mass in masses:
            count += mass > min_mass
        min_mass *= 1.5 if count > MAX_SUSPECT_COUNT else 1
    count = 0
    for index, mass in enumerate(masses):
        indices[index] = -1
        if mass > min_mass and count < MAX_SUSPECT_COUNT:
            indices[index] = count
            count += 1
    return count


@inline_kernel
def compute_sequential_regret(workspace: HeuristicWorkspace, rows: int, width: int) -> None:
    regret, probability = workspace.regret, workspace.probability
    for column in range(width):
        regret[column] = 0
    for row in range(rows):
        row_joint, row_cost = workspace.joint[row], np.float32(workspace.checking_cost[row])
        for other_row in range(row):
            other, other_cost = (
                workspace.joint[other_row],
                np.float32(workspace.checking_cost[other_row]),
            )
            for column in range(width):
                regret[column] += min(row_cost * other[column], other_cost * row_joint[column])
        if workspace.repair_status[row] == ALLOWED:
            # Either the cause is confirmed too, or the repair is made without a check.
            extra_cost = np.float32(workspace.repair_cost[row]) - row_cost
            teardown = np.float32(workspace.teardown_cost[row])
            for column in range(width):
                unchecked = (
                    extra_cost * (probability[column] - row_joint[column])
                    + teardown * row_joint[column]
                )
                regret[column] += min(max(row_cost, teardown) * row_joint[column], unchecked)


@inline_kernel
def estimate_regret(
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    particles: Int32Array,
    weights: FloatArray,
    opened: int,
) -> float:
    """Return the heuristic regret of the belief given by `particles` and `weights`."""
    rows, committed_regret = list_suspects(
        action_table, store, workspace, particles, weights, opened
    )
    for row in range(rows):
        workspace.joint[row, 0] = workspace.cause_probability[workspace.suspects[row]]
    workspace.probability[0] = 1
    compute_sequential_regret(workspace, rows, ZERO + 1)
    return max(float(workspace.regret[0]), 0.0) + committed_regret


@inline_kernel
def _add_scaled(target: Float32Array, weight: float, likelihoods: Float32Array) -> None:
    scale = np.float32(weight)
    for column in range(len(likelihoods)):
        target[column] += scale * likelihoods[column]


@inline_kernel
def fill_test_columns(
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    particles: Int32Array,
    weights: FloatArray,
    rows: int,
) -> None:
    """Fill a column for each test result, and accumulate the effect of each repair."""
    results = store.likelihoods.shape[1]
    for column in range(results):
        workspace.probability[column] = workspace.escalation_regret[column] = 0
    for row in range(rows):
        joint = workspace.joint[row]
        for column in range(results):
            joint[column] = 0
    for suspect in range(len(workspace.helps)):
        workspace.helps[suspect] = workspace.is_bad[suspect] = 0
        workspace.lower_bound_removed[suspect] = 0
    for index, particle in enumerate(particles):
        weight, likelihoods = weights[index], store.likelihoods[particle]
        _add_scaled(workspace.probability, weight, likelihoods)
        _add_scaled(
            workspace.escalation_regret, weight * store.escalation_regret[particle], likelihoods
        )
        if store.incurable[particle] and workspace.row_of[action_table.repair_count] >= 0:
            _add_scaled(
                workspace.joint[workspace.row_of[action_table.repair_count]], weight, likelihoods
            )
        for fault_index in range(store.fault_count[particle]):
            repair, flags = (
                store.faults[particle, fault_index],
                store.fault_flags[particle, fault_index],
            )
            workspace.is_bad[repair] += weight
            if flags:
                workspace.helps[repair] += weight
                removed = (
                    store.lower_bound[particle]
                    if flags & CURES_ALONE
                    else action_table.costs[repair]
                )
                workspace.lower_bound_removed[repair] += weight * removed
            if flags & NEEDED and workspace.row_of[repair] >= 0:
                _add_scaled(workspace.joint[workspace.row_of[repair]], weight, likelihoods)


@inline_kernel
def fill_repair_columns(
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    particles: Int32Array,
    weights: FloatArray,
    rows: int,
) -> int:
    """Fill a column for the current belief and one for each failed repair; return the width."""
    first = store.likelihoods.shape[1]
    width = first + (_index_significant(workspace.helps, workspace.column_of) // LANES + 1) * LANES
    escalation_regret = 0.0
    for index, particle in enumerate(particles):
        escalation_regret += weights[index] * store.escalation_regret[particle]
    for column in range(first, width):
        workspace.probability[column], workspace.escalation_regret[column] = 1, escalation_regret
    for row in range(rows):
        joint, cause_probability = (
            workspace.joint[row],
            workspace.cause_probability[workspace.suspects[row]],
        )
        for column in range(first, width):
            joint[column] = cause_probability
    for index, particle in enumerate(particles):
        for fault_index in range(store.fault_count[particle]):
            repair, flags = (
                store.faults[particle, fault_index],
                store.fault_flags[particle, fault_index],
            )
            if not flags or workspace.column_of[repair] < 0:
                continue
            column = first + 1 + workspace.column_of[repair]
            if flags & CURES_ALONE:
                workspace.probability[column] -= weights[index]
                workspace.escalation_regret[column] -= (
                    weights[index] * store.escalation_regret[particle]
                )
            elif not action_table.escalation_is_fee:
                workspace.escalation_regret[column] += weights[index] * action_table.costs[repair]
            for other in range(store.fault_count[particle]):
                row = workspace.row_of[store.faults[particle, other]]
                settled = other == fault_index or flags & CURES_ALONE
                if settled and store.fault_flags[particle, other] & NEEDED and row >= 0:
                    workspace.joint[row, column] -= weights[index]
    return int(width)
