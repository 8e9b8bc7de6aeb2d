"""A network as flat arrays, for the samplers' kernels.

Every variable is the maximum of its terms, each a small table. A table variable has one term. A
noisy-MAX gate has one for each link and one for its leak, so it is never expanded.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from garage.bayes.arrays import BoolArray, FloatArray, IntArray, StateArray
from garage.bayes.base import BaseNetwork
from garage.bayes.evidence import EncodedEvidence
from garage.bayes.graph import list_children
from garage.bayes.rng import sample_categorical
from garage.bayes.variables import NoisyMax, Variable
from garage.jit import inline_kernel, no_refcount_kernel

UNIFORM_RANGE = 2**31


class RaggedArray(NamedTuple):
    """Lists of unequal length: list `i` is `items[starts[i]:starts[i + 1]]`."""

    starts: IntArray
    items: IntArray


class CptLayout(NamedTuple):
    order: IntArray
    sizes: IntArray
    worst_first: BoolArray
    first_state: IntArray  # each variable's offset in an array over all states
    first_term: IntArray
    first_cell: IntArray  # of each term, in the three arrays at the end
    parents: RaggedArray  # of each term
    strides: IntArray  # parallel to `parents.items`
    children: RaggedArray  # of each variable
    probabilities: FloatArray
    milder: FloatArray  # the total probability of the states milder than this cell's
    thresholds: NDArray[np.uint32]  # cumulative `probabilities`, scaled to UNIFORM_RANGE


class SamplerEvidence(NamedTuple):
    """Hard and soft evidence as flat arrays."""

    observed: IntArray  # each variable's state, or UNKNOWN
    soft: BoolArray  # whether a variable has soft evidence
    likelihoods: FloatArray  # of every state, scaled to a maximum of 1 per variable
    log_scale: float  # the log of the product of those scale factors


_layouts: WeakKeyDictionary[BaseNetwork, CptLayout] = WeakKeyDictionary()


def build_cpt_layout(network: BaseNetwork) -> CptLayout:
    if network not in _layouts:
        _layouts[network] = _build_uncached_layout(network)
    return _layouts[network]


def build_sampler_evidence(layout: CptLayout, evidence: EncodedEvidence) -> SamplerEvidence:
    soft = np.zeros(len(layout.sizes), np.bool_)
    likelihoods, log_scale = np.ones(layout.first_state[-1]), 0.0
    for index, likelihood in evidence.soft.items():
        soft[index] = True
        maximum = float(likelihood.max()) or 1.0
        first = layout.first_state[index]
        likelihoods[first : first + len(likelihood)] = likelihood / maximum
        log_scale += math.log(maximum)
    return SamplerEvidence(evidence.states.astype(np.int64), soft, likelihoods, log_scale)


def build_ragged_array(lists: Sequence[Sequence[int]]) -> RaggedArray:
    return RaggedArray(compute_offsets(map(len, lists)), to_int_array(chain.from_iterable(lists)))


def to_int_array(values: Iterable[int]) -> IntArray:
    return np.fromiter(values, np.int64)


def compute_offsets(lengths: Iterable[int]) -> IntArray:
    return to_int_array([0, *lengths]).cumsum()


def _list_terms(variable: Variable, parents: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Return the parents of each term, in the order of the variable's `parameters`."""
    if isinstance(variable, NoisyMax):
        return [*[(parent,) for parent in parents], ()]
    return [parents]


def _build_uncached_layout(network: BaseNetwork) -> CptLayout:
    terms = list(map(_list_terms, network.variables, network.parent_indices, strict=False))
    parents = build_ragged_array([term for variable_terms in terms for term in variable_terms])
    layout = CptLayout(
        order=to_int_array(network.order),
        sizes=to_int_array(network.sizes),
        worst_first=np.array(
            [
                isinstance(variable, NoisyMax) and variable.worst_first
                for variable in network.variables
            ]
        ),
        first_state=to_int_array(network.state_starts),
        first_term=compute_offsets(map(len, terms)),
        first_cell=np.zeros_like(parents.starts),
        parents=parents,
        strides=np.empty_like(parents.items),
        children=build_ragged_array(list_children(network)),
        probabilities=network.parameters.copy(),
        milder=np.empty(len(network.parameters)),
        thresholds=np.empty(len(network.parameters), np.uint32),
    )
    _fill_derived_arrays(layout)
    return layout


@no_refcount_kernel
def _fill_derived_arrays(layout: CptLayout) -> None:
    for variable in range(len(layout.sizes)):
        size = layout.sizes[variable]
        for term in range(layout.first_term[variable], layout.first_term[variable + 1]):
            cells, starts = size, layout.parents.starts
            for slot in range(starts[term + 1] - 1, starts[term] - 1, -1):
                layout.strides[slot] = cells
                cells *= layout.sizes[layout.parents.items[slot]]
            layout.first_cell[term + 1] = layout.first_cell[term] + cells
            for row in range(layout.first_cell[term], layout.first_cell[term + 1], size):
                total = milder = 0.0
                for state in range(size):
                    total += layout.probabilities[row + state]
                    layout.thresholds[row + state] = round(total * UNIFORM_RANGE)
                    cell = row + (size - 1 - state if layout.worst_first[variable] else state)
                    layout.milder[cell] = milder
                    milder += layout.probabilities[cell]


@inline_kernel
def get_row_offset(layout: CptLayout, term: int, particle: IntArray | StateArray) -> int:
    """Return the first cell of the row of `term` for the parent states in `particle`."""
    cell: int = layout.first_cell[term]
    for slot in range(layout.parents.starts[term], layout.parents.starts[term + 1]):
        cell += layout.strides[slot] * particle[layout.parents.items[slot]]
    return cell


@inline_kernel
def compute_conditional(layout: CptLayout, variable: int, particle: IntArray | StateArray) -> float:
    """Return the probability of the state of `variable` given its parents' in `particle`."""
    equal, milder = 0.0, 1.0
    for term in range(layout.first_term[variable], layout.first_term[variable + 1]):
        cell = get_row_offset(layout, term, particle) + particle[variable]
        probability = layout.probabilities[cell]
        equal = equal * (probability + layout.milder[cell]) + milder * probability
        milder *= layout.milder[cell]
    return equal


@no_refcount_kernel
def draw_state(
    layout: CptLayout, variable: int, particle: IntArray, rng: np.random.Generator
) -> int:
    """Sample a state of `variable` given its parents' states in `particle`."""
    size, worst_first = layout.sizes[variable], layout.worst_first[variable]
    state: int = size - 1 if worst_first else 0
    for term in range(layout.first_term[variable], layout.first_term[variable + 1]):
        effect = sample_categorical(
            layout.probabilities, get_row_offset(layout, term, particle), size, rng.random()
        )
        state = min(state, effect) if worst_first else max(state, effect)
    return state
