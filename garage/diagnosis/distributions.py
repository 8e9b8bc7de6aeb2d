"""Calculations on one variable's distribution, with its parents taken as independent."""

from collections.abc import Mapping, Sequence

import numpy as np

from garage.bayes import NoisyMax, Table, Variable
from garage.bayes.arrays import FloatArray
from garage.bayes.noisy_max import build_identity_effect as build_identity_effect
from garage.diagnosis.model import Model
from garage.diagnosis.model_caches import cache_by_model


def build_one_hot(count: int, state: int) -> FloatArray:
    distribution = np.zeros(count)
    distribution[state] = 1
    return distribution


def is_deterministic(variable: Variable) -> bool:
    """Return whether the parents of `variable` determine its state."""
    parameters = variable.parameters
    return bool(np.count_nonzero(parameters) * len(variable.states) == len(parameters))


def marginalize_parents(variable: Variable, marginals: Mapping[str, FloatArray]) -> Variable:
    """Return `variable` with the parents in `marginals` summed out."""
    parents = tuple(parent for parent in variable.parents if parent not in marginals)
    if len(parents) == len(variable.parents):
        return variable
    if isinstance(variable, Table):
        return Table(variable.name, variable.states, parents, _contract_table(variable, marginals))
    links = tuple(
        link
        for parent, link in zip(variable.parents, variable.links, strict=True)
        if parent not in marginals
    )
    return variable.with_links(variable.name, parents, links, _absorb_links(variable, marginals))


def approximate_marginal(variable: Variable, marginals: Mapping[str, FloatArray]) -> FloatArray:
    """Return the distribution of `variable`, given `marginals` for all its parents."""
    if isinstance(variable, Table):
        return _contract_table(variable, marginals)
    return _absorb_links(variable, marginals)


def propagate_marginals(
    variables: Sequence[Variable], known: Mapping[str, FloatArray] = frozendict()
) -> dict[str, FloatArray]:
    """Return `known` and the `approximate_marginal` of the other `variables`, parents first."""
    marginals = dict(known)
    for variable in variables:
        if variable.name not in marginals:
            marginals[variable.name] = approximate_marginal(variable, marginals)
    return marginals


@cache_by_model(8)
def compute_prior_marginals(model: Model) -> Mapping[str, FloatArray]:
    """Return the approximate prior of every variable that has children."""
    return propagate_marginals([v for v in model.topological_order if model.children[v.name]])


def compute_inactive_distribution(model: Model, name: str) -> FloatArray:
    """Return the distribution of `name` while an intermittent fault is inactive."""

    def build_normal(variable: str) -> FloatArray:
        return build_one_hot(len(model.network[variable].states), model.ok_indices[variable])

    if name in model.fault_indices:
        return build_normal(name)
    variable = model.network[name]
    return approximate_marginal(variable, {p: build_normal(p) for p in variable.parents})


def _contract_table(table: Table, marginals: Mapping[str, FloatArray]) -> FloatArray:
    probabilities = table.probabilities
    for axis, parent in reversed(list(enumerate(table.parents))):
        if parent in marginals:
            probabilities = np.tensordot(marginals[parent], probabilities, (0, axis))
    return probabilities


def _absorb_links(gate: NoisyMax, marginals: Mapping[str, FloatArray]) -> FloatArray:
    """Return the maximum of the leak and the links in `marginals`, whose CDFs multiply."""
    links = zip(gate.parents, gate.links, strict=True)
    effects = np.array([gate.leak, *(marginals[p] @ link for p, link in links if p in marginals)])
    by_severity = slice(None, None, -1 if gate.worst_first else 1)
    distribution: FloatArray = effects[:, by_severity].cumsum(axis=1).prod(axis=0)
    distribution[1:] = distribution[1:] - distribution[:-1]
    return distribution[by_severity] / distribution.sum()
