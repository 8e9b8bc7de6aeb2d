"""Construction and solution of the search for one job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from garage.bayes.arrays import StateArray, UInt8Array
from garage.bayes.sampling.layout import build_cpt_layout
from garage.diagnosis.inference import PosteriorSample, sample_posterior
from garage.diagnosis.planner.actions import ActionSpace, build_action_space
from garage.diagnosis.planner.candidates import select_candidates
from garage.diagnosis.planner.graph import ROOT, create_search_graph
from garage.diagnosis.planner.heuristic import create_workspace
from garage.diagnosis.planner.particles import create_particle_store
from garage.diagnosis.planner.proof import list_safety_checks, list_unmet_prerequisites
from garage.diagnosis.planner.reduced_model import ReducedModel, reduce_model
from garage.diagnosis.planner.root_belief import create_root
from garage.diagnosis.planner.search import Search, SearchBudget, expand_root, run_search
from garage.diagnosis.prices import Prices
from garage.diagnosis.timeline import Timeline
from garage.diagnosis.unrolling import UnrolledJob, unroll_job

# Values at effort 1. Work scales with the effort, and the others with its square root.
WORK_PER_ACTION = 750_000
MAX_WORK_UNITS = 50_000_000
PARTICLE_COUNT = 3000
MAX_DRAW_COUNT = 400_000
MAX_ROOT_PARTICLES = 300
MIN_PARTICLE_WEIGHT = 2e-5
ROLLOUT_THRESHOLD = 4e-3

ROOT_ACTION_COUNT = 8
MIN_PARTICLE_COUNT = 100


@dataclass(frozen=True)
class Plan:
    action_space: ActionSpace
    search: Search
    budget: SearchBudget
    approximate: bool
    # Actions that are advised before all others, since they can clear a do-not-drive warning.
    safety_actions: tuple[int, ...]


def prepare_plan(
    timeline: Timeline,
    prices: Prices,
    complaints: Sequence[str],
    effort: float,
    by_ratio: bool,
    sample_particles: Callable[[UnrolledJob, int], PosteriorSample] = sample_posterior,
) -> Plan:
    """Return a plan whose graph holds only the root belief."""
    effort *= timeline.model.settings.effort
    resolution = effort**0.5
    safety_checks = list_safety_checks(timeline)
    reduced_model = reduce_model(timeline, complaints, safety_checks)
    count = max(
        int(resolution * min(PARTICLE_COUNT, MAX_DRAW_COUNT / len(reduced_model.sampled))),
        MIN_PARTICLE_COUNT,
    )
    states, weights, approximate = sample_particles(
        unroll_job(timeline, reduced_model.sampled, reduced_model.model), count
    )
    candidates = select_candidates(timeline, reduced_model, prices, states, weights, safety_checks)
    action_space = build_action_space(timeline, reduced_model, prices, complaints, candidates)
    action_table, result_width = action_space.action_table, action_space.result_width

    work = int(effort * min(WORK_PER_ACTION * len(action_table.costs), MAX_WORK_UNITS))
    layout = build_cpt_layout(reduced_model.model.network)
    store = create_particle_store(
        layout, action_table, action_space.particle_width, result_width, 4 * count + 1500, 1 / count
    )
    graph = create_search_graph(
        1000 + work // 1000,
        30 * len(store.particles) + work // 30,
        store,
        MIN_PARTICLE_WEIGHT / resolution**2,
    )
    search = Search(
        layout, action_table, store, create_workspace(action_table, result_width, by_ratio), graph
    )
    particles = _append_repaired_flags(timeline, reduced_model, action_space, states)
    create_root(
        search, particles, weights, max(int(MAX_ROOT_PARTICLES * resolution), MIN_PARTICLE_COUNT)
    )
    return Plan(
        action_space,
        search,
        SearchBudget(work, ROOT_ACTION_COUNT, ROLLOUT_THRESHOLD / resolution),
        approximate,
        _select_safety_actions(timeline, action_space, safety_checks),
    )


def _select_safety_actions(
    timeline: Timeline, action_space: ActionSpace, safety_checks: list[str]
) -> tuple[int, ...]:
    """Return the available `safety_checks`, or none once a repair is proved and can be made."""
    if not safety_checks or any(map(timeline.is_proved, action_space.repairs)):
        return ()
    tests = action_space.tests
    first_steps = dict.fromkeys(
        [*list_unmet_prerequisites(timeline, name, tests), name][0]
        for name in safety_checks
        if name in tests
    )
    actions = (len(action_space.repairs) + tests.index(name) for name in first_steps)
    return tuple(actions)[:ROOT_ACTION_COUNT]


def solve_plan(plan: Plan, recheck_first: bool) -> None:
    """Run the search. With `recheck_first`, the re-check is the only action at the root."""
    if recheck_first:
        graph = plan.search.graph
        graph.ranked[ROOT, 0], graph.ranked_count[ROOT] = (
            len(plan.action_space.action_table.costs) - 1,
            1,
        )
    expand_root(plan.search, plan.budget, () if recheck_first else plan.safety_actions)
    run_search(plan.search, plan.budget)


def _append_repaired_flags(
    timeline: Timeline, reduced_model: ReducedModel, action_space: ActionSpace, states: UInt8Array
) -> StateArray:
    particles = np.zeros((len(states), action_space.particle_width), np.int16)
    particles[:, : len(reduced_model.sampled)] = states
    index = reduced_model.model.network.names.indices
    for name in timeline.repairs:
        if (
            name in index
            and not timeline.can_repair(name)
            and (flag_index := action_space.action_table.repaired_flag_index[index[name]]) >= 0
        ):
            particles[:, flag_index] = 1
    return particles
