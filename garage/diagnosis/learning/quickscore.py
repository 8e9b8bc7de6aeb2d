"""The E step for jobs without repairs, by Heckerman's Quickscore algorithm.

With k abnormal noisy-OR findings, the likelihood is an alternating sum over their 2^k subsets of
the probability that a subset is normal, which factorizes over the roots. A node's mask has a bit
for each abnormal finding that it can cause, and its factor depends only on those bits of a subset.
So a node is evaluated on the subsets of its mask, and roots with equal masks are multiplied first.

The factors are independent of the vehicle, so the links are traversed once per program.
"""

from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import Float32Array, FloatArray, Int32Array, IntArray, UInt8Array
from garage.diagnosis.learning.noisy_or import (
    IndexTable,
    JobRows,
    NoisyOrGraph,
    absorb_links,
    add_counts,
    compute_link_ratio,
    count_absorbed_links,
    count_link,
    divide_or_zero,
    find_program_end,
)
from garage.jit import kernel

MAX_FINDING_COUNT = 8
# The alternating sum has an absolute error of about this, so a smaller one is taken as 0.
MIN_PROBABILITY = 1e-14

# The subsets of the mask m are `_SUBSETS[_STARTS[m] : _STARTS[m + 1]]`.
_ALL_MASKS = np.arange(1 << MAX_FINDING_COUNT)
_MASKS, _SUBSETS = np.argwhere(_ALL_MASKS & ~_ALL_MASKS[:, np.newaxis] == 0).T.astype(np.uint8, "C")
_STARTS = np.searchsorted(_MASKS, np.arange(len(_ALL_MASKS) + 1)).astype(np.uint32)
_SIGNS = (-1.0) ** np.bitwise_count(_ALL_MASKS)


class _Messages(NamedTuple):
    """`ratios[subset, node]` is defined for the subsets of `masks[node]`.

    `gates` has those of the graph that are not barren, and a new node for each abnormal leaf.
    """

    gates: IndexTable
    masks: UInt8Array
    ratios: FloatArray


@kernel
def evaluate_quickscore(
    graph: NoisyOrGraph,
    rows: JobRows,
    values: FloatArray,
    odds: Float32Array,
    weights: FloatArray,
    counts: FloatArray,
    fault_posteriors: Float32Array,
) -> FloatArray:
    """Like `evaluate_jobs`, for programs with three sections.

    They are: (node or -1, first link, end) for each abnormal gate; the nodes observed as normal;
    and (first link, end) for each range of absorbed links.
    """
    roots = graph.roots
    log_likelihoods = np.full(len(rows.records), np.nan)
    marginals, terms = np.empty(len(roots)), np.empty(len(_ALL_MASKS))
    # By mask and subset: the product of the roots' factors, and then its posterior weight.
    products = np.empty((len(_ALL_MASKS), len(_ALL_MASKS)))
    end = 0
    while end < len(rows.records):
        start, (end, total_weight) = end, find_program_end(rows, weights, end)
        if total_weight == 0:
            continue
        bounds = rows.offsets[rows.programs[start]]
        abnormal, normal = rows.code[bounds[0] : bounds[1]], rows.code[bounds[1] : bounds[2]]
        absorbed, subset_count = rows.code[bounds[2] : bounds[3]], 1 << len(abnormal) // 3
        messages = _propagate_ratios(graph, abnormal, normal, absorbed, values)
        masks, ratios = messages.masks, messages.ratios
        is_relevant, has_root = np.empty(len(roots), np.bool_), np.zeros(subset_count, np.bool_)
        for root in range(len(roots)):
            node = roots[root, 0]
            is_relevant[root], has_root[masks[node]] = ratios[masks[node], node] != 1, True
        relevant: IntArray = np.flatnonzero(is_relevant)
        root_masks: IntArray = np.flatnonzero(has_root)

        # The weighted sum over the rows of each subset's signed posteriors.
        sums = np.zeros(ratios.shape)
        for row in range(start, end):
            record, normalizer = rows.records[row], 1.0
            weight = weights[record]
            if weight == 0:
                continue
            for root in range(len(roots)):
                node = roots[root, 0]
                mass = values[roots[root, 2]] * (odds[record, node] if node < odds.shape[1] else 1)
                total = mass + (0.0 if node == rows.causes[row] else values[roots[root, 1]])
                marginals[root] = mass / total
                normalizer *= total
            for mask in root_masks:
                for subset in _SUBSETS[_STARTS[mask] : _STARTS[mask + 1]]:
                    products[mask, subset] = 1
            for root in relevant:
                node, prior = roots[root, 0], marginals[root]
                mask = masks[node]
                for subset in _SUBSETS[_STARTS[mask] : _STARTS[mask + 1]]:
                    products[mask, subset] *= 1 - prior + prior * ratios[subset, node]
            probability = 0.0
            for subset in range(subset_count):
                terms[subset] = _SIGNS[subset]
                for mask in root_masks:
                    terms[subset] *= products[mask, subset & mask]
                probability += terms[subset]
            if not (normalizer > 0 and probability > MIN_PROBABILITY * terms[0]):
                log_likelihoods[row] = -np.inf
                continue
            log_likelihoods[row] = np.log(normalizer * probability)
            if not (len(counts) or len(fault_posteriors)):
                continue

            for mask in root_masks:
                for subset in _SUBSETS[_STARTS[mask] : _STARTS[mask + 1]]:
                    products[mask, subset] = 0
            for subset in range(subset_count):
                coefficient = terms[subset] / probability
                for mask in root_masks:
                    products[mask, subset & mask] += coefficient
            for root in relevant:
                node, prior, posterior = roots[root, 0], marginals[root], 0.0
                mask = masks[node]
                for subset in _SUBSETS[_STARTS[mask] : _STARTS[mask + 1]]:
                    mass = prior * ratios[subset, node]
                    term = products[mask, subset] * divide_or_zero(mass, 1 - prior + mass)
                    posterior += term
                    sums[subset, node] += weight * term
                marginals[root] = min(max(posterior, 0.0), 1.0)
            for root in range(len(roots)):
                count = weight * marginals[root]
                add_counts(counts, roots, root, weight - count, count)
                if len(fault_posteriors) and roots[root, 0] < odds.shape[1]:
                    fault_posteriors[record, roots[root, 0]] = marginals[root]
        if len(counts):
            _count_links(graph.links, messages, absorbed, values, sums, counts)
    return log_likelihoods


@kernel
def _propagate_ratios(
    graph: NoisyOrGraph,
    abnormal: Int32Array,
    normal: Int32Array,
    absorbed: Int32Array,
    values: FloatArray,
) -> _Messages:
    """Return each node's likelihood ratio, given that a subset of `abnormal` is normal."""
    links, finding_count = graph.links, len(abnormal) // 3
    node_count, gate_count = graph.node_count + finding_count, len(graph.gates)
    gates = np.empty((gate_count + finding_count, 3), np.uint32)
    for gate in range(gate_count):
        for column in range(3):
            gates[gate, column] = graph.gates[gate, column]
    own_bits = np.zeros(node_count, np.uint8)
    for finding in range(finding_count):
        node = abnormal[3 * finding]
        if node < 0:
            node = gates[gate_count, 0] = graph.node_count + finding
            gates[gate_count, 1] = abnormal[3 * finding + 1]
            gates[gate_count, 2] = abnormal[3 * finding + 2]
            gate_count += 1
        own_bits[node] = 1 << finding
    masks = own_bits.copy()
    for gate in range(gate_count - 1, -1, -1):
        if masks[gates[gate, 0]]:
            for link in range(gates[gate, 1], gates[gate, 2]):
                masks[links[link, 0]] |= masks[gates[gate, 0]]

    ratios, common = np.empty((1 << finding_count, node_count)), np.ones(node_count)
    absorb_links(links, absorbed, values, common)
    for node in normal:
        common[node] = 0
    for node, mask in enumerate(masks):
        for subset in _SUBSETS[_STARTS[mask] : _STARTS[mask + 1]]:
            ratios[subset, node] = 0.0 if subset & own_bits[node] else common[node]
    is_relevant = np.empty(gate_count, np.bool_)
    for gate in range(gate_count - 1, -1, -1):
        node = gates[gate, 0]
        is_relevant[gate] = ratios[masks[node], node] != 1
        if is_relevant[gate]:
            for link in range(gates[gate, 1], gates[gate, 2]):
                parent = links[link, 0]
                for subset in _SUBSETS[_STARTS[masks[parent]] : _STARTS[masks[parent] + 1]]:
                    ratio = ratios[subset & masks[node], node]
                    ratios[subset, parent] *= compute_link_ratio(links, link, values, ratio)
    return _Messages(gates[np.flatnonzero(is_relevant)], masks, ratios)


@kernel
def _count_links(
    links: IndexTable,
    messages: _Messages,
    absorbed: Int32Array,
    values: FloatArray,
    sums: FloatArray,
    counts: FloatArray,
) -> None:
    """Reverse `_propagate_ratios` from the roots' `sums`, and add the links' counts."""
    gates, masks, ratios = messages
    for gate in range(len(gates)):
        node = gates[gate, 0]
        for link in range(gates[gate, 1], gates[gate, 2]):
            parent = links[link, 0]
            for subset in _SUBSETS[_STARTS[masks[parent]] : _STARTS[masks[parent] + 1]]:
                own = subset & masks[node]
                sums[own, node] += count_link(
                    links, link, values, ratios[own, node], sums[subset, parent], counts
                )
    totals = np.zeros(len(masks))
    for node, mask in enumerate(masks):
        for subset in _SUBSETS[_STARTS[mask] : _STARTS[mask + 1]]:
            totals[node] += sums[subset, node]
    count_absorbed_links(links, absorbed, totals, counts)
