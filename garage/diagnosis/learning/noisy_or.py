"""Message passing on the noisy-OR links of a model, shared by the kernels of the E step.

An absorbed link leads to a gate that is observed as normal, so it is a likelihood on its parent
alone. A hidden gate passes its likelihood ratio to each parent separately, as if each cause had
its own copy of it. That is exact unless two causes of the gate are active together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garage.bayes.arrays import FloatArray, Int32Array, IntArray
from garage.jit import inline_kernel

# numba checks each signed index for a negative value, which is slow in these loops.
IndexTable = NDArray[np.uint32]


class NoisyOrGraph(NamedTuple):
    """The nodes are the faults, in order, then the other causes, and last a constant cause.

    A leak is a link from the constant cause. A row of `links` is (parent node, parameter of no
    effect, parameter of an effect), and one of `roots` is (node, normal parameter, abnormal
    parameter). A row of `gates` is (node, first link, end), in topological order.
    """

    node_count: int
    links: IndexTable
    roots: IndexTable
    gates: IndexTable


class JobRows(NamedTuple):
    """Row i runs the program whose sections in `code` are bounded by `offsets[programs[i]]`.

    `causes` holds the node that is known to be abnormal, or -1. `records` indexes the weights,
    the odds and the fault posteriors. The rows of one program are consecutive.
    """

    code: Int32Array
    offsets: IntArray
    programs: IntArray
    causes: IntArray
    records: IntArray


@inline_kernel
def find_program_end(rows: JobRows, weights: FloatArray, start: int) -> tuple[int, float]:
    """Return the end of the rows that run the program of row `start`, and their total weight."""
    end, total_weight = start, 0.0
    while end < len(rows.records) and rows.programs[end] == rows.programs[start]:
        total_weight += weights[rows.records[end]]
        end += 1
    return end, total_weight


@inline_kernel
def absorb_links(
    links: IndexTable, bounds: Int32Array, values: FloatArray, ratios: FloatArray
) -> None:
    """Multiply each parent's ratio by its link's inhibition. `bounds` holds (start, end) pairs."""
    for index in range(0, len(bounds), 2):
        for link in range(bounds[index], bounds[index + 1]):
            ratios[links[link, 0]] *= values[links[link, 1]]


@inline_kernel
def count_absorbed_links(
    links: IndexTable, bounds: Int32Array, totals: FloatArray, counts: FloatArray
) -> None:
    for index in range(0, len(bounds), 2):
        for link in range(bounds[index], bounds[index + 1]):
            counts[links[link, 1]] += totals[links[link, 0]]


@inline_kernel
def compute_link_ratio(links: IndexTable, link: int, values: FloatArray, ratio: float) -> float:
    """Return the likelihood ratio that `link` passes to its parent from a gate with `ratio`."""
    link_ratio: float = values[links[link, 1]] + values[links[link, 2]] * ratio
    return link_ratio


@inline_kernel
def count_link(
    links: IndexTable, link: int, values: FloatArray, ratio: float, total: float, counts: FloatArray
) -> float:
    """Divide the parent's expected count `total` between no effect and an effect, the result."""
    effect = values[links[link, 2]] * ratio
    active = total * divide_or_zero(effect, values[links[link, 1]] + effect)
    add_counts(counts, links, link, total - active, active)
    return active


@inline_kernel
def add_counts(
    counts: FloatArray, table: IndexTable, row: int, normal: float, abnormal: float
) -> None:
    """Add to the two parameters of a link or a root, unless `counts` is empty."""
    if len(counts):
        counts[table[row, 1]] += normal
        counts[table[row, 2]] += abnormal


@inline_kernel
def divide_or_zero(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else 0.0
