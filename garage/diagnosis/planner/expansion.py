"""Node expansion: applying an action to a belief, with a child belief for each outcome."""

from garage.bayes.arrays import ZERO, FloatArray, Int32Array
from garage.bayes.sampling.layout import CptLayout
from garage.diagnosis.planner.action_table import ActionTable
from garage.diagnosis.planner.graph import (
    ACTION_NODE_COUNT,
    BRANCH_COUNT,
    CURED,
    MEMBER_COUNT,
    NO_ACTION_NODE,
    NO_TEST,
    NODE_COUNT,
    ROOT,
    UNRANKED,
    WORK_UNITS,
    SearchGraph,
    add_belief_node,
    get_members,
    load_test_statuses,
)
from garage.diagnosis.planner.heuristic import HeuristicWorkspace, get_action_cost
from garage.diagnosis.planner.particles import (
    PARTICLE_COUNT,
    ParticleStore,
    compute_observation_likelihoods,
    expand_successors,
    has_capacity,
)
from garage.diagnosis.planner.preconditions import ABNORMAL, NORMAL
from garage.diagnosis.planner.ranking import rank_actions
from garage.diagnosis.planner.transitions import MAX_DISTINCT_COMPLAINTS
from garage.jit import inline_kernel

MIN_OUTCOME_PROBABILITY = 1e-12
# A particle with this fraction of its belief's weight is never pruned.
MIN_RETAINED_FRACTION = 0.002


@inline_kernel
def pop_next_action(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    graph: SearchGraph,
    node: int,
) -> int:
    """Return the best-ranked action not yet expanded at `node`, or `NO_ACTION_NODE`."""
    opened = graph.opened[node]
    if graph.ranked_count[node] == UNRANKED:
        load_test_statuses(graph, node, workspace.test_statuses)
        particles, weights = get_members(graph, node)
        graph.counts[WORK_UNITS] += (
            compute_observation_likelihoods(layout, action_table, store, particles)
            * 20
            * store.likelihoods.shape[1]
        )
        graph.ranked_count[node], work = rank_actions(
            action_table,
            store,
            workspace,
            particles,
            weights,
            opened,
            graph.ranked[node],
            graph.scores[node],
        )
        graph.counts[WORK_UNITS] += work
    while graph.expanded_count[node] < graph.ranked_count[node]:
        action = ZERO + int(graph.ranked[node, graph.expanded_count[node]])
        graph.expanded_count[node] += 1
        # A test that costs more than the node's regret cannot lower it.
        can_improve = (
            not is_test(action_table, action)
            or get_action_cost(action_table, action, opened) < graph.regret[node]
        )
        if can_improve or node == ROOT or graph.expanded_count[node] <= 2:
            return action
    return NO_ACTION_NODE


@inline_kernel
def is_test(action_table: ActionTable, action: int) -> bool:
    return action_table.repair_count <= action < action_table.repair_count + action_table.test_count


@inline_kernel
def count_outcomes(action_table: ActionTable, action: int) -> int:
    """Return the number of a test's results, or of complaint masks after a repair or re-check."""
    if not is_test(action_table, action):
        return 2 << min(len(action_table.complaints) - 1, MAX_DISTINCT_COMPLAINTS)
    test = action - action_table.repair_count
    return int(action_table.first_result[test + 1] - action_table.first_result[test])


@inline_kernel
def can_expand(
    action_table: ActionTable, store: ParticleStore, graph: SearchGraph, node: int, action: int
) -> bool:
    particles = graph.first_member[node + 1] - graph.first_member[node]
    results = count_outcomes(action_table, action)
    return bool(
        graph.counts[NODE_COUNT] + results < len(graph.lower_bound)
        and graph.counts[ACTION_NODE_COUNT] + 1 < len(graph.action)
        and graph.counts[BRANCH_COUNT] + results < len(graph.child)
        and graph.counts[MEMBER_COUNT] + max(results * particles, len(store.particles))
        < len(graph.particles)
        and (is_test(action_table, action) or has_capacity(store, particles))
    )


@inline_kernel
def _accumulate(graph: SearchGraph, count: int, particle: int, weight: float) -> int:
    if graph.is_gathered[particle]:
        graph.gathered_weight[particle] += weight
        return count
    graph.is_gathered[particle], graph.gathered[count], graph.gathered_weight[particle] = (
        True,
        particle,
        weight,
    )
    return count + 1


@inline_kernel
def gather_successors(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    graph: SearchGraph,
    particles: Int32Array,
    weights: FloatArray,
    repair: int,
) -> int:
    """Write the successors of `particles` under `repair` to `graph.gathered`; return the count."""
    count, initial_count = ZERO, store.counts[PARTICLE_COUNT]
    for index, particle in enumerate(particles):
        fault_index = ZERO
        while (
            fault_index < store.fault_count[particle]
            and store.faults[particle, fault_index] != repair
        ):
            fault_index += 1
        if fault_index == store.fault_count[particle]:
            count = _accumulate(graph, count, particle, weights[index])
            continue
        if store.first_successor[particle, fault_index] < 0:
            expand_successors(
                layout, action_table, store, particle, fault_index, len(particles) - index
            )
            graph.counts[WORK_UNITS] += 300 + 3 * action_table.sampled_count
        for slot in range(
            store.first_successor[particle, fault_index], store.end_successor[particle, fault_index]
        ):
            weight = weights[index] * store.successor_probabilities[slot]
            count = _accumulate(graph, count, store.successors[slot], weight)
    for index in range(count):
        graph.is_gathered[graph.gathered[index]] = False
    work_per_particle = 500 + 8 * action_table.sampled_count
    graph.counts[WORK_UNITS] += (
        6 * len(particles) + (store.counts[PARTICLE_COUNT] - initial_count) * work_per_particle
    )
    return count


@inline_kernel
def _compute_step_penalty(
    action_table: ActionTable,
    store: ParticleStore,
    particles: Int32Array,
    weights: FloatArray,
    action: int,
) -> float:
    """Return the expected penalty of `action`. A repair incurs it only if the part is good."""
    probability = 1.0
    if action < action_table.repair_count and action_table.penalties[action]:
        for index, particle in enumerate(particles):
            for fault_index in range(store.fault_count[particle]):
                probability -= weights[index] * (store.faults[particle, fault_index] == action)
    return float(probability * action_table.penalties[action])


@inline_kernel
def add_action_node(
    layout: CptLayout,
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    graph: SearchGraph,
    node: int,
    action: int,
) -> int:
    """Expand `action` at `node`. Returns `NO_ACTION_NODE` if it leaves the belief unchanged."""
    reach = graph.reach[node]
    particles, weights = get_members(graph, node)
    testing = is_test(action_table, action)
    gathered = (
        0
        if testing
        else gather_successors(layout, action_table, store, graph, particles, weights, action)
    )
    opened = graph.opened[node] | action_table.access[action]
    penalty = _compute_step_penalty(action_table, store, particles, weights, action)
    regret = get_action_cost(action_table, action, graph.opened[node]) - graph.lower_bound[node]
    for result in range(count_outcomes(action_table, action)):
        first = end = graph.counts[MEMBER_COUNT]
        is_recorded, status = action == len(action_table.costs) - 1, ZERO + NORMAL
        if testing:
            column = action_table.first_result[action - action_table.repair_count] + result
            is_recorded = action_table.is_precondition[action]
            if is_recorded and action_table.is_abnormal[column]:
                status = ABNORMAL
            for index, particle in enumerate(particles):
                likelihood = store.likelihoods[particle, column]
                graph.particles[end], graph.weights[end] = particle, weights[index] * likelihood
                end += likelihood > 0
                is_recorded |= (likelihood > 0) & (likelihood < 1)
        for particle in graph.gathered[:gathered]:
            graph.particles[end], graph.weights[end] = particle, graph.gathered_weight[particle]
            end += store.complaints[particle] == result
        probability = max_weight = lower_bound = 0.0
        for member in range(first, end):
            probability += graph.weights[member]
            max_weight = max(max_weight, graph.weights[member])
            lower_bound += graph.weights[member] * store.lower_bound[graph.particles[member]]
        graph.counts[WORK_UNITS] += 4 * len(particles)
        if probability < MIN_OUTCOME_PROBABILITY:
            continue
        regret += lower_bound
        child = CURED
        if testing or result:
            min_weight = min(
                graph.min_weight / reach, MIN_RETAINED_FRACTION * probability, max_weight
            )
            child = add_belief_node(
                action_table,
                store,
                workspace,
                graph,
                end - first,
                reach * probability,
                min_weight,
                node,
                opened,
                action if is_recorded else NO_TEST,
                status,
            )
        if child == node:
            graph.counts[BRANCH_COUNT] = graph.first_branch[graph.counts[ACTION_NODE_COUNT]]
            return NO_ACTION_NODE
        branch = graph.counts[BRANCH_COUNT]
        graph.result[branch], graph.probability[branch], graph.child[branch] = (
            result,
            probability,
            child,
        )
        graph.counts[BRANCH_COUNT] += 1
    action_node = int(graph.counts[ACTION_NODE_COUNT])
    graph.counts[ACTION_NODE_COUNT] += 1
    graph.action[action_node], graph.step_regret[action_node] = action, regret + penalty
    graph.step_penalty[action_node] = penalty
    graph.first_branch[action_node + 1] = graph.counts[BRANCH_COUNT]
    graph.previous_action_node[action_node], graph.last_action_node[node] = (
        graph.last_action_node[node],
        action_node,
    )
    return action_node
