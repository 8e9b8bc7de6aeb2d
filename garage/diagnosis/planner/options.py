"""Conversion of a finished search to options and a quote."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from garage.bayes.arrays import FloatArray, IntArray
from garage.diagnosis.formatting import format_repair_title, format_test_title
from garage.diagnosis.model import Model
from garage.diagnosis.planner.graph import CURED, NO_ACTION_NODE, ROOT, get_escalation_bill
from garage.diagnosis.planner.heuristic import add_access_cost, get_action_cost
from garage.diagnosis.planner.particles import fill_cure_probabilities
from garage.diagnosis.planner.plan import Plan
from garage.diagnosis.planner.policy_evaluation import (
    COST,
    ESCALATED,
    MINUTES,
    NOTHING_BANNED,
    PROBABILITY,
    compute_outcome_distribution,
)
from garage.diagnosis.planner.root_belief import (
    get_root_particles,
    group_particles,
    select_marked_faults,
)
from garage.diagnosis.results import CURED_TEXT, Action, Option, Outcome, Quote, Spread

MAX_OPTION_COUNT = 8
POINTS_TO_THRESHOLD = 0.3
ESCALATE_LABEL = "Hand the job to a specialist"


def list_root_actions(plan: Plan) -> list[int]:
    """Return the root's action nodes: safety checks first, then by regret, then by rank."""
    graph = plan.search.graph
    action_nodes, action_node = [], int(graph.last_action_node[ROOT])
    while action_node != NO_ACTION_NODE:
        action_nodes.append(action_node)
        action_node = int(graph.previous_action_node[action_node])
    return sorted(action_nodes, key=lambda node: (_get_sort_key(plan, node), node))


def _get_sort_key(plan: Plan, action_node: int) -> tuple[bool, float]:
    graph = plan.search.graph
    is_safety_check = graph.action[action_node] in plan.safety_actions
    return not is_safety_check, round(float(graph.action_regret[action_node]), 6)


def is_better_than_escalation(plan: Plan, action_node: int) -> bool:
    """Return whether `action_node` precedes escalation, which wins a tie as it takes no time."""
    escalation_regret = float(plan.search.graph.escalation_regret[ROOT])
    return _get_sort_key(plan, action_node) < (True, round(escalation_regret, 6))


def get_action_name(plan: Plan, action: int) -> tuple[Action, str]:
    repairs = plan.action_space.repairs
    if action < len(repairs):
        return "repair", repairs[action]
    return "test", plan.action_space.tests[action - len(repairs)]


def get_total_cost(plan: Plan, action_node: int) -> float:
    """Return the expected bill of a root action and all that follows, without penalties."""
    graph = plan.search.graph
    billed_regret = graph.action_regret[action_node] - graph.action_penalty[action_node]
    return float(graph.lower_bound[ROOT] + billed_regret)


def build_options(model: Model, plan: Plan, complaints: Sequence[str]) -> list[Option]:
    """Return the best `MAX_OPTION_COUNT` actions and escalation, best first."""
    action_nodes = list_root_actions(plan)
    if model.settings.objective == "proof_first":
        # By regret alone, any cheap test would be a close second. Nodes are numbered by rank.
        action_nodes[1:] = sorted(
            action_nodes[1:],
            key=lambda node: (
                _get_sort_key(plan, node)[0],
                not is_better_than_escalation(plan, node),
                node,
            ),
        )
    del action_nodes[MAX_OPTION_COUNT:]
    gains = compute_information_gain(plan, plan.search.graph.action[action_nodes].tolist())
    options = [
        _build_option(model, plan, *pair, complaints)
        for pair in zip(action_nodes, gains, strict=True)
    ]
    # A flat fee is summed over the particles' weights, and must not show their rounding error.
    escalation = round(get_escalation_bill(plan.search.graph, ROOT), 9)
    continuation_cost = options[0].expected_total_cost if options else escalation
    escalate = Option(
        action="escalate",
        variable=None,
        label=ESCALATE_LABEL,
        cost=plan.action_space.action_table.escalation,
        minutes=0,
        expected_total_cost=escalation,
        saving=continuation_cost - escalation,
    )
    index = sum(is_better_than_escalation(plan, action_node) for action_node in action_nodes)
    min_cost = (options[0] if index else escalate).expected_total_cost
    ordered = []
    for option, action in zip(
        options, plan.search.graph.action[action_nodes].tolist(), strict=True
    ):
        without = max(_compute_mean_cost(_evaluate_policy(plan, NO_ACTION_NODE, action)), min_cost)
        ordered.append(option.model_copy(update={"saving": without - option.expected_total_cost}))
    ordered.insert(index, escalate)
    return ordered


def _build_option(
    model: Model, plan: Plan, action_node: int, gain: float, complaints: Sequence[str]
) -> Option:
    action_table, action = (
        plan.action_space.action_table,
        int(plan.search.graph.action[action_node]),
    )
    action_type, name = get_action_name(plan, action)
    return Option(
        action=action_type,
        variable=name,
        label=(format_repair_title if action_type == "repair" else format_test_title)(model, name),
        cost=get_action_cost(action_table, action, 0),
        minutes=add_access_cost(
            action_table.minutes[action], action_table.access[action], action_table.access_minutes
        ),
        expected_total_cost=get_total_cost(plan, action_node),
        bits=gain,
        outcomes=tuple(build_outcomes(model, plan, action_node, complaints)),
    )


def build_outcomes(
    model: Model, plan: Plan, action_node: int, complaints: Sequence[str]
) -> Iterator[Outcome]:
    graph, repairs = plan.search.graph, plan.action_space.repairs
    test = int(graph.action[action_node]) - len(repairs)
    for branch in range(graph.first_branch[action_node], graph.first_branch[action_node + 1]):
        result, child = int(graph.result[branch]), int(graph.child[branch])
        if 0 <= test < len(plan.action_space.tests):
            state = plan.action_space.results[test][result]
        else:
            state = _format_remaining_complaints(model, complaints, result)
        then: tuple[Action | None, str | None] = None, None
        remaining, points_to = 0.0, None
        if child != CURED:
            remaining = float(graph.lower_bound[child] + graph.regret[child] - graph.penalty[child])
            suspect = graph.likeliest[child]
            if graph.likeliest_probability[child] >= POINTS_TO_THRESHOLD and suspect < len(repairs):
                points_to = repairs[suspect]
            best = graph.best_action_node[child]
            if best != NO_ACTION_NODE:
                then = get_action_name(plan, int(graph.action[best]))
            elif graph.regret[child] >= graph.escalation_regret[child] - 1e-6:
                then = "escalate", None
        yield Outcome(
            state=state,
            probability=min(1.0, float(graph.probability[branch])),
            expected_remaining_cost=remaining,
            points_to=points_to,
            then_action=then[0],
            then_variable=then[1],
        )


def _format_remaining_complaints(
    model: Model, complaints: Sequence[str], complaint_mask: int
) -> str:
    if not complaint_mask:
        return CURED_TEXT
    if len(complaints) == 1:
        return "Not cured"
    labels = [
        model.get_label(name)
        for index, name in enumerate(complaints)
        if complaint_mask >> index & 1
    ]
    return f"Not cured: {', '.join(labels)}"


def compute_information_gain(plan: Plan, actions: Iterable[int]) -> list[float]:
    """Return the mutual information, in bits, between each action's outcome and the fault set."""
    particles, _ = get_root_particles(plan.search.graph)
    groups = group_particles(select_marked_faults(plan.search.store, particles, 0))[1]
    return [_compute_mutual_information(plan, action, groups) for action in actions]


def _compute_mutual_information(plan: Plan, action: int, groups: IntArray) -> float:
    action_table = plan.action_space.action_table
    particles, weights = get_root_particles(plan.search.graph)
    test = action - action_table.repair_count
    if test < 0:
        cured = np.zeros(len(particles))
        fill_cure_probabilities(plan.search.store, particles, action, cured)
        probabilities = np.column_stack([cured, 1 - cured])
    else:
        first, end = action_table.first_result[test : test + 2]
        probabilities = plan.search.store.likelihoods[particles, first:end].astype(float)
    joint = np.array([np.bincount(groups, weights * column) for column in probabilities.T], float)
    return max(
        0.0, compute_entropy(joint.sum(0)) + compute_entropy(joint.sum(1)) - compute_entropy(joint)
    )


def compute_entropy(probabilities: FloatArray) -> float:
    possible = probabilities[probabilities > 0]
    return float(-possible @ np.log2(possible))


def _evaluate_policy(plan: Plan, root_action_node: int, excluded_action: int) -> FloatArray:
    return compute_outcome_distribution(plan.search, root_action_node, excluded_action, plan.budget)


def _compute_mean_cost(trajectories: FloatArray) -> float:
    return float(trajectories[:, PROBABILITY] @ trajectories[:, COST])


def compute_complaint_probabilities(plan: Plan) -> FloatArray:
    """Return the root belief's probability of each of the plan's complaints."""
    action_table = plan.action_space.action_table
    particles, weights = get_root_particles(plan.search.graph)
    states = plan.search.store.particles[particles][:, action_table.complaints]
    return np.asarray(weights @ (states != action_table.ok_states[action_table.complaints]))


def build_quote(plan: Plan, root_action_node: int) -> Quote:
    trajectories = _evaluate_policy(plan, root_action_node, NOTHING_BANNED)
    probabilities = trajectories[:, PROBABILITY] / trajectories[:, PROBABILITY].sum()

    def summarize(values: FloatArray, mean: float) -> Spread:
        order = np.argsort(values)
        median, p90 = values[order[np.searchsorted(probabilities[order].cumsum(), [0.5, 0.9])]]
        return Spread(mean=mean, median=median, p90=p90)

    return Quote(
        cost=summarize(trajectories[:, COST], get_total_cost(plan, root_action_node)),
        minutes=summarize(
            trajectories[:, MINUTES], float(probabilities @ trajectories[:, MINUTES])
        ),
        escalation_probability=min(1.0, probabilities @ trajectories[:, ESCALATED]),
    )
