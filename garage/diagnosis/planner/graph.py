"""The AND/OR search graph.

A belief (OR) node is a weighted set of particles. An action (AND) node has a branch for each
outcome. A transposition table merges equal belief nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import BoolArray, Float32Array, FloatArray, Int32Array, IntArray
from garage.bayes.rng import splitmix64
from garage.diagnosis.planner.action_table import ActionTable
from garage.diagnosis.planner.heuristic import HeuristicWorkspace, estimate_regret
from garage.diagnosis.planner.particles import HashArray, ParticleStore, find_slot
from garage.diagnosis.planner.preconditions import UNTESTED, TestStatuses
from garage.jit import inline_kernel, no_refcount_kernel

MAX_RANKED_ACTIONS = 20
ROOT = 0
CURED = NO_ACTION_NODE = NO_TEST = UNRANKED = -1
NODE_COUNT, ACTION_NODE_COUNT, BRANCH_COUNT, MEMBER_COUNT, WORK_UNITS = range(5)
CALIBRATION_BIN_COUNT = 64


class SearchGraph(NamedTuple):
    counts: IntArray
    min_weight: float  # joint probability from the root below which a particle is pruned
    # By calibration bin: the ratio of rollout regret to heuristic regret.
    calibration: FloatArray
    # By belief node.
    first_member: IntArray
    lower_bound: FloatArray
    reach: FloatArray  # probability of the path that created the node
    estimate: FloatArray
    likeliest: Int32Array  # the suspect with the highest probability of being the cause
    likeliest_probability: FloatArray
    calibration_bin: IntArray  # of the estimate, on a log scale
    regret: FloatArray  # of the best plan found
    penalty: FloatArray  # the part of `regret` that is not billed
    escalation_regret: FloatArray
    escalation_penalty: FloatArray
    opened: IntArray
    parent: Int32Array
    used_test: Int32Array  # the action that led here: a noisy test, a precondition or the re-check
    used_test_status: TestStatuses
    used_tests_key: HashArray
    keys: HashArray
    slots: Int32Array
    ranked: Int32Array
    scores: Float32Array
    ranked_count: Int32Array
    expanded_count: Int32Array
    last_action_node: Int32Array
    best_action_node: Int32Array  # NO_ACTION_NODE: escalate, or a leaf
    # By action node.
    action: Int32Array
    step_regret: FloatArray
    step_penalty: FloatArray
    action_regret: FloatArray
    action_penalty: FloatArray
    previous_action_node: Int32Array
    first_branch: Int32Array
    # By branch.
    result: Int32Array
    probability: FloatArray
    child: Int32Array
    # By member of a belief node.
    particles: Int32Array
    weights: FloatArray
    # Scratch space: the nodes of one rollout, and the successors of one repair.
    rollout_nodes: IntArray
    rollout_reach: FloatArray
    gathered: Int32Array
    gathered_weight: FloatArray
    is_gathered: BoolArray


def create_search_graph(
    node_capacity: int, member_capacity: int, store: ParticleStore, min_weight: float
) -> SearchGraph:
    def allocate_int32(count: int) -> Int32Array:
        return np.empty(count, np.int32)

    graph = SearchGraph(
        counts=np.zeros(5, np.int64),
        min_weight=min_weight,
        calibration=np.ones(CALIBRATION_BIN_COUNT),
        first_member=np.empty(node_capacity + 1, np.int64),
        lower_bound=np.empty(node_capacity),
        reach=np.empty(node_capacity),
        estimate=np.empty(node_capacity),
        likeliest=allocate_int32(node_capacity),
        likeliest_probability=np.empty(node_capacity),
        calibration_bin=np.empty(node_capacity, np.int64),
        regret=np.empty(node_capacity),
        penalty=np.empty(node_capacity),
        escalation_regret=np.empty(node_capacity),
        escalation_penalty=np.empty(node_capacity),
        opened=np.empty(node_capacity, np.int64),
        parent=allocate_int32(node_capacity),
        used_test=allocate_int32(node_capacity),
        used_test_status=np.empty(node_capacity, np.int8),
        used_tests_key=np.empty(node_capacity, np.uint64),
        keys=np.empty(node_capacity, np.uint64),
        slots=np.full(2 << node_capacity.bit_length(), -1, np.int32),
        ranked=np.empty((node_capacity, MAX_RANKED_ACTIONS), np.int32),
        scores=np.empty((node_capacity, MAX_RANKED_ACTIONS), np.float32),
        ranked_count=allocate_int32(node_capacity),
        expanded_count=allocate_int32(node_capacity),
        last_action_node=allocate_int32(node_capacity),
        best_action_node=allocate_int32(node_capacity),
        action=allocate_int32(2 * node_capacity),
        step_regret=np.empty(2 * node_capacity),
        step_penalty=np.empty(2 * node_capacity),
        action_regret=np.empty(2 * node_capacity),
        action_penalty=np.empty(2 * node_capacity),
        previous_action_node=allocate_int32(2 * node_capacity),
        first_branch=allocate_int32(2 * node_capacity + 1),
        result=allocate_int32(4 * node_capacity),
        probability=np.empty(4 * node_capacity),
        child=allocate_int32(4 * node_capacity),
        particles=allocate_int32(member_capacity),
        weights=np.empty(member_capacity),
        rollout_nodes=np.empty(node_capacity, np.int64),
        rollout_reach=np.empty(node_capacity),
        gathered=allocate_int32(len(store.particles)),
        gathered_weight=np.empty(len(store.particles)),
        is_gathered=np.zeros(len(store.particles), np.bool_),
    )
    graph.first_member[0] = graph.first_branch[0] = 0
    return graph


@inline_kernel
def get_members(graph: SearchGraph, node: int) -> tuple[Int32Array, FloatArray]:
    first, end = graph.first_member[node], graph.first_member[node + 1]
    return graph.particles[first:end], graph.weights[first:end]


@no_refcount_kernel
def get_escalation_bill(graph: SearchGraph, node: int) -> float:
    billed_regret = graph.escalation_regret[node] - graph.escalation_penalty[node]
    return float(graph.lower_bound[node] + billed_regret)


@inline_kernel
def load_test_statuses(graph: SearchGraph, node: int, statuses: TestStatuses) -> None:
    """Write the status of each action on the path from the root to `node` to `statuses`."""
    for action in range(len(statuses)):
        statuses[action] = UNTESTED
    while node >= 0:
        if graph.used_test[node] != NO_TEST:
            statuses[graph.used_test[node]] = graph.used_test_status[node]
        node = graph.parent[node]


@no_refcount_kernel
def add_belief_node(
    action_table: ActionTable,
    store: ParticleStore,
    workspace: HeuristicWorkspace,
    graph: SearchGraph,
    count: int,
    reach: float,
    min_weight: float,
    parent: int,
    opened: int,
    used_test: int,
    test_status: int,
) -> int:
    """Intern the belief made of the `count` particles written just past the last member."""
    first = end = graph.counts[MEMBER_COUNT]
    total = fingerprint = lower_bound = escalation_regret = escalation_penalty = 0.0
    key = np.uint64(0)
    for member in range(first, first + count):
        particle, weight = graph.particles[member], graph.weights[member]
        if weight >= min_weight:
            graph.particles[end], graph.weights[end] = particle, weight
            end += 1
            total += weight
            lower_bound += weight * store.lower_bound[particle]
            escalation_regret += weight * store.escalation_regret[particle]
            escalation_penalty += weight * store.escalation_penalty[particle]
            key += store.keys[particle] * (store.keys[particle] >> np.uint64(29) | np.uint64(1))
            fingerprint += weight * float(store.keys[particle] >> np.uint64(46))
    used_tests_key = graph.used_tests_key[parent] if parent >= 0 else np.uint64(0)
    if used_test != NO_TEST:
        used_tests_key += splitmix64(np.uint64(used_test << 2 | test_status))
    key = splitmix64(
        splitmix64(key + used_tests_key)
        + np.uint64(fingerprint / total)
        + splitmix64(np.uint64(opened))
    )
    slot = find_slot(graph.slots, graph.keys, key)
    graph.counts[WORK_UNITS] += 60 + 3 * count
    if graph.slots[slot] >= 0:
        return int(graph.slots[slot])

    node = int(graph.counts[NODE_COUNT])
    graph.counts[NODE_COUNT], graph.counts[MEMBER_COUNT] = node + 1, end
    graph.slots[slot], graph.keys[node], graph.first_member[node + 1] = node, key, end
    for member in range(first, end):
        graph.weights[member] /= total
    graph.parent[node], graph.opened[node], graph.lower_bound[node] = (
        parent,
        opened,
        lower_bound / total,
    )
    graph.used_test[node], graph.used_tests_key[node] = used_test, used_tests_key
    graph.used_test_status[node] = test_status
    graph.escalation_regret[node] = escalation_regret / total
    graph.escalation_penalty[node] = escalation_penalty / total
    graph.ranked_count[node], graph.expanded_count[node] = UNRANKED, 0
    graph.last_action_node[node] = graph.best_action_node[node] = NO_ACTION_NODE
    particles, weights = get_members(graph, node)
    load_test_statuses(graph, node, workspace.test_statuses)
    estimate = estimate_regret(action_table, store, workspace, particles, weights, opened)
    graph.reach[node], graph.estimate[node] = reach, estimate
    graph.calibration_bin[node] = min(int(2 * math.log2(1 + estimate)), CALIBRATION_BIN_COUNT - 1)
    graph.likeliest_probability[node] = -1
    for suspect, probability in enumerate(workspace.cause_probability):
        if probability > graph.likeliest_probability[node]:
            graph.likeliest[node], graph.likeliest_probability[node] = suspect, probability
    back_up_value(graph, node)
    graph.counts[WORK_UNITS] += 200 + 12 * len(particles) + 10 * action_table.repair_count
    return node


@inline_kernel
def back_up_value(graph: SearchGraph, node: int) -> None:
    """Set the regret, penalty and best action of `node` by a Bellman backup from its children."""
    min_regret, best_penalty = graph.escalation_regret[node], graph.escalation_penalty[node]
    best, action_node = NO_ACTION_NODE, graph.last_action_node[node]
    if action_node == NO_ACTION_NODE and graph.ranked_count[node] != 0:
        estimate = graph.estimate[node] * graph.calibration[graph.calibration_bin[node]]
        if estimate < min_regret:
            min_regret, best_penalty = estimate, 0.0
    while action_node != NO_ACTION_NODE:
        regret, penalty = graph.step_regret[action_node], graph.step_penalty[action_node]
        for branch in range(graph.first_branch[action_node], graph.first_branch[action_node + 1]):
            if graph.child[branch] != CURED:
                regret += graph.probability[branch] * graph.regret[graph.child[branch]]
                penalty += graph.probability[branch] * graph.penalty[graph.child[branch]]
        graph.action_regret[action_node], graph.action_penalty[action_node] = regret, penalty
        if regret <= min_regret:
            min_regret, best_penalty, best = regret, penalty, action_node
        action_node = graph.previous_action_node[action_node]
    graph.regret[node], graph.penalty[node] = min_regret, best_penalty
    graph.best_action_node[node] = best
