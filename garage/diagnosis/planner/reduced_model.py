"""The submodel relevant to one job, with each noisy-MAX effect as a variable of its own.

A particle assigns the sampled variables: the ancestors of the complaints and abnormal findings, and
the variables between those and a test. Unobserved tests stay likelihoods (Rao-Blackwellization).
In a wide open-world job, causes of negligible posterior are clamped to their normal state. All
other variables are marginalized.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from garage.bayes import Network, NoisyMax, Variable
from garage.bayes.arrays import IntArray
from garage.bayes.noisy_max import get_mildest_state
from garage.diagnosis.distributions import (
    build_one_hot,
    compute_prior_marginals,
    is_deterministic,
    marginalize_parents,
)
from garage.diagnosis.inference import infer_marginals
from garage.diagnosis.model import Model
from garage.diagnosis.model_caches import cache_by_model
from garage.diagnosis.specs import VariableSpec
from garage.diagnosis.time_slices import (
    build_deterministic_max,
    build_effect_tables,
    format_leak_name,
)
from garage.diagnosis.timeline import Finding, Timeline
from garage.diagnosis.unrolling import unroll_job

# With more relevant faults than this, only that many are planned for. Each step selects them anew.
MAX_PLANNED_FAULT_COUNT = 40
MIN_PLANNED_PROBABILITY = 5e-4


@dataclass(frozen=True, eq=False)
class ReducedModel:
    """`model.network` lists the `sampled` variables first, in topological order."""

    model: Model
    sampled: tuple[str, ...]
    ok_states: IntArray


def reduce_model(
    timeline: Timeline, complaints: Sequence[str], required_tests: Iterable[str] = ()
) -> ReducedModel:
    """Return the submodel for `complaints`. It has `required_tests` even if they are irrelevant."""
    model = timeline.model
    informative = [
        finding.variable
        for finding in timeline.findings
        if finding.activity and not _is_factorizable_negative(model, finding)
    ]
    relevant = frozenset[str]().union(*map(model.get_ancestors, [*complaints, *informative]))
    negligible = _find_negligible(timeline, relevant) - {*complaints, *timeline.repairs}
    return _build_reduced_model(model, relevant, negligible, frozenset(required_tests))


@cache_by_model(8)
def build_fully_sampled_model(model: Model) -> ReducedModel:
    """Return the reduced model in which every variable is sampled."""
    return _build_reduced_model(model, frozenset(model.entries), frozenset(), frozenset())


def _is_factorizable_negative(model: Model, finding: Finding) -> bool:
    """Return whether `finding` is a leaf gate's mildest state, which factorizes over its causes."""
    gate = model.network[finding.variable]
    return (
        isinstance(gate, NoisyMax)
        and finding.activity == 1
        and not model.children[gate.name]
        and gate.states[get_mildest_state(gate)] == finding.state
    )


def _find_negligible(timeline: Timeline, relevant: frozenset[str]) -> frozenset[str]:
    """Return the `relevant` variables that are less often abnormal than every planned fault."""
    model = timeline.model
    faults = relevant.intersection(model.faults)
    if not model.settings.is_open_world or len(faults) <= MAX_PLANNED_FAULT_COUNT:
        return frozenset()
    marginals = infer_marginals(timeline, unroll_job(timeline, sorted(relevant)))
    posteriors = {name: marginals.get_abnormal_probability(model, name) for name in relevant}
    cutoff = sorted(posteriors[name] for name in faults)[-MAX_PLANNED_FAULT_COUNT]
    cutoff = max(cutoff, MIN_PLANNED_PROBABILITY)
    return frozenset(name for name in relevant if posteriors[name] < cutoff)


@cache_by_model(24)
def _build_reduced_model(
    model: Model,
    relevant: frozenset[str],
    negligible: frozenset[str],
    required_tests: frozenset[str],
) -> ReducedModel:
    removed: set[str] = set()
    sampled: list[Variable] = []
    unobserved: list[Variable] = []

    def remove_parents(name: str) -> Variable:
        parents = frozenset(removed.intersection(model.network[name].parents))
        return _remove_parents(model, name, parents - negligible, parents & negligible)

    for variable in model.topological_order:
        name = variable.name
        if (name not in relevant or name in negligible) and removed.issuperset(variable.parents):
            removed.add(name)
        elif name in relevant or model.children[name]:
            sampled.extend(_decompose_gate(remove_parents(name), variable))
        else:
            unobserved.append(remove_parents(name))
    tests = [*sorted(required_tests), *(variable.name for variable in (*sampled, *unobserved))]
    restored: set[str] = set()
    for name in tests:
        if name in model.test_specs and name not in restored:
            restored.add(name)
            tests += model.test_specs[name].prerequisites
            if name in removed:
                unobserved.append(remove_parents(name))
    variables = sampled + unobserved
    entries = {
        member.name: model.entries.get(member.name)
        or _build_effect_spec(member.name, member.states[0])
        for member in variables
    }
    reduced = replace(model, network=Network(variables), entries=entries)
    ok_states = np.fromiter(reduced.ok_indices.values(), np.int64)
    return ReducedModel(reduced, tuple(variable.name for variable in sampled), ok_states)


@cache_by_model(8192)
def _remove_parents(
    model: Model, name: str, marginalized: frozenset[str], clamped: frozenset[str]
) -> Variable:
    """Return `name` with `marginalized` summed out and `clamped` in their normal states."""
    priors = compute_prior_marginals(model)
    marginals = {parent: priors[parent] for parent in marginalized}
    for parent in clamped:
        marginals[parent] = build_one_hot(len(priors[parent]), model.ok_indices[parent])
    return marginalize_parents(model.network[name], marginals)


@cache_by_model(2048)
def _decompose_gate(gate: Variable, original: Variable) -> tuple[Variable, ...]:
    """Split a noisy gate into its effects and their maximum, which a repair changes separately.

    `gate` has a subset of the links of `original`, whose effect tables are cached.
    """
    if not isinstance(gate, NoisyMax) or not gate.parents or is_deterministic(gate):
        return (gate,)
    assert isinstance(original, NoisyMax)
    leak = gate.with_links(format_leak_name(gate.name), (), (), gate.leak)
    parents = set(gate.parents)
    effects: tuple[Variable, ...] = (
        leak,
        *(member for member in build_effect_tables(original) if member.parents[0] in parents),
    )
    return *effects, build_deterministic_max(
        gate, gate.name, tuple(member.name for member in effects)
    )


@cache_by_model(8192)
def _build_effect_spec(name: str, ok_state: str) -> VariableSpec:
    return VariableSpec(name=name, ok_state=ok_state)
