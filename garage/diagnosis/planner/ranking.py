"""Action ordering: one-step lookahead on the regret heuristic."""

import numpy as np

from garage.bayes.arrays import ZERO, Float32Array, FloatArray, Int32Array
from garage.diagnosis.planner.action_table import ActionTable
from garage.diagnosis.planner.heuristic import (
    HeuristicWorkspace,
    compute_sequential_regret,
    fill_repair_columns,
    fill_test_columns,
    get_action_cost,
    list_suspects,
)
from garage.diagnosis.planner.particles import ParticleStore
from garage.diagnosis.planner.preconditions import (
    ALLOWED,
    AWAITING_PROOF,
    UNTESTED,
    find_first_step,
    get_repair_status,
)
from garage.jit import inline_kernel

# Weight of a gain that leaves escalation the best choice: a second test may change that.
GAIN_BEYOND_ESCALATING = 0.1
# Fraction of the regret added to each action's cost, or near-free tests would rank first.
ACTION_OVERHEAD = 0.005
# Weight of the entropy term, which accounts for later tests.
ENTROPY_WEIGHT = np.float32(0.65)
MIN_SPREAD = 1e-3
FALLBACK_SCORE = 1e-9
ROUNDING = 1e-5


@inline_kernel
def _blend_with_entropy(
    workspace: HeuristicWorkspace, base_column: int, rows: int, width: int
) -> None:
    """Correct the heuristic for tests that bisect the suspects, which it ignores.

    Regret is raised to the power 3/4 and blended with the Tsallis entropy of order 7/8, which
    approximates Shannon entropy using only square roots.
    """
    regret, spread, probability = workspace.regret, workspace.spread, workspace.probability
    unit, zero = regret[base_column], np.float32(0)
    for column in range(width):
        uncapped, clipped_probability = max(regret[column], zero), max(probability[column], zero)
        regret[column] = np.sqrt(uncapped * np.sqrt(uncapped * unit * clipped_probability))
        probability[column], spread[column] = np.sqrt(np.sqrt(np.sqrt(clipped_probability))), zero
    for row in range(rows):
        joint = workspace.joint[row]
        for column in range(width):
            mass = max(joint[column], zero)
            square_root = np.sqrt(mass)
            fourth_root = np.sqrt(square_root)
            spread[column] += (
                square_root * fourth_root * np.sqrt(fourth_root) * probability[column] - mass
            )
    if spread[base_column] > MIN_SPREAD:
        scale = unit / spread[base_column]
        for column in range(width):
            regret[column] += ENTROPY_WEIGHT * (scale * spread[column] - regret[column])


@inline_kernel
def _compute_gain(workspace: HeuristicWorkspace, base_column: int, first: int, end: int) -> float:
    """Return the regret in `base_column` less the sum over the columns `first` to `end`."""
    uncapped, capped = (
        workspace.regret[base_column],
        min(workspace.regret[base_column], workspace.escalation_regret[base_column]),
    )
    for column in range(first, end):
        uncapped -= workspace.regret[column]
        capped -= min(workspace.regret[column], workspace.escalation_regret[column])
    gain = capped + GAIN_BEYOND_ESCALATING * (uncapped - capped)
    return float(gain) if gain > ROUNDING * (abs(workspace.regret[base_column]) + 1) else 0.0


@inline_kernel
def _compute_score(
    workspace: HeuristicWorkspace, base_column: int, gain: float, regret: float
) -> float:
    if workspace.by_ratio:
        overhead = ACTION_OVERHEAD * float(workspace.regret[base_column]) + ROUNDING
        return (gain + ROUNDING) / (max(regret, 0.0) + overhead)
    return gain - regret


@inline_kernel
def _score_tests(
    action_table: ActionTable,
    workspace: HeuristicWorkspace,
    rows: int,
    base_column: int,
    opened: int,
) -> None:
    """Fill `workspace.test_scores`. A blocked test's score goes to its first prerequisite."""
    credits, gains, tests = workspace.proof_credit, workspace.proof_gain, action_table.proof_tests
    for action in range(len(credits)):
        credits[action], gains[action], workspace.test_scores[action] = 0, 0, -np.inf
    for row in range(rows):
        if workspace.repair_status[row] == AWAITING_PROOF:
            suspect = workspace.suspects[row]
            credit = workspace.checking_cost[row] * workspace.cause_probability[suspect]
            column, gain = base_column + 1 + workspace.column_of[suspect], 0.0
            if column > base_column:
                gain = _compute_gain(workspace, base_column, column, column + 1)
            for test in tests.items[tests.starts[suspect] : tests.starts[suspect + 1]]:
                credits[test] += credit
                gains[test] = max(gains[test], gain * workspace.cause_probability[suspect])
    for test in range(action_table.test_count):
        action = action_table.repair_count + test
        if workspace.test_statuses[action] != UNTESTED:
            continue
        first, end = action_table.first_result[test], action_table.first_result[test + 1]
        gain = max(gains[action], _compute_gain(workspace, base_column, first, end))
        if gain > 0 or credits[action] > 0:
            step, cost = find_first_step(action_table, workspace.test_statuses, action)
            cost += get_action_cost(action_table, action, opened) + action_table.penalties[action]
            score = _compute_score(workspace, base_column, gain, cost - credits[action])
            workspace.test_scores[step] = max(workspace.test_scores[step], score)


@inline_kernel
def _insert_ranked(
    actions: Int32Array, scores: Float32Array, count: int, action: int, score: float
) -> int:
    index = min(count, len(actions) - 1)
    if count == len(actions) and scores[index] >= score:
        return count
    while index and scores[index - 1] < score:
        actions[index], scores[index] = actions[index - 1], scores[index - 1]
        index -= 1
    actions[index], scores[index] = action, score
    return min(count + 1, len(actions))


@inline_kernel
def rank_actions(
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    particles: Int32Array,
    weights: FloatArray,
    opened: int,
    actions: Int32Array,
    scores: Float32Array,
) -> tuple[int, int]:
    """Write the best allowed actions to `actions` and `scores`; return the count and work."""
    rows, _ = list_suspects(action_table, store, workspace, particles, weights, opened)
    fill_test_columns(action_table, store, workspace, particles, weights, rows)
    width = fill_repair_columns(action_table, store, workspace, particles, weights, rows)
    compute_sequential_regret(workspace, rows, width)
    base_column, count = store.likelihoods.shape[1], ZERO
    if workspace.by_ratio:
        _blend_with_entropy(workspace, base_column, rows, width)
    for repair in range(action_table.repair_count):
        if (
            not workspace.is_bad[repair]
            or get_repair_status(action_table, workspace.test_statuses, repair) != ALLOWED
        ):
            continue
        regret = (
            get_action_cost(action_table, repair, opened)
            + action_table.penalties[repair] * (1 - workspace.is_bad[repair])
            - workspace.lower_bound_removed[repair]
        )
        column = base_column + 1 + workspace.column_of[repair]
        if column > base_column:
            score = _compute_score(
                workspace,
                base_column,
                _compute_gain(workspace, base_column, column, column + 1),
                regret,
            )
            count = _insert_ranked(actions, scores, count, repair, score)
        elif workspace.by_ratio:
            # It cures no particle under modal transitions, but may under random ones.
            score = FALLBACK_SCORE * workspace.is_bad[repair] / (regret + ROUNDING)
            count = _insert_ranked(actions, scores, count, repair, score)
    _score_tests(action_table, workspace, rows, base_column, opened)
    for action in range(action_table.repair_count, len(action_table.costs) - 1):
        if workspace.test_scores[action] > -np.inf:
            count = _insert_ranked(actions, scores, count, action, workspace.test_scores[action])
    work = len(particles) * (40 + width // 4) + rows * rows * (4 + width // 24)
    return count, work + (6 + rows // 2) * width
