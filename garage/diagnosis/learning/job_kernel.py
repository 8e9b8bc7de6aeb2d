"""The E step for any compiled job: noisy-OR message passing around one tape per job.

A job's tape covers only its core, the variables that abnormal findings couple. A root with only
one link into the core is folded into that gate's leak, and `noisy_or` handles all the rest. Those
messages are independent of the vehicle, so they are passed once per program. The tape runs once
per record, on `LANES` records at a time where a program has enough of them.
"""

from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import BoolArray, Float32Array, FloatArray, Int32Array
from garage.bayes.exact.batch_interpreter import MAX_SIMD_ENTRIES
from garage.bayes.exact.interpreter import (
    HEADER,
    MIN_SAFE_VALUE,
    Tape,
    read_sections,
    run_instructions,
    run_tape,
)
from garage.bayes.exact.simd import (
    LANES,
    allocate_lanes,
    broadcast_lanes,
    load_lanes,
    select_minimum,
    store_lanes,
)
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
from garage.jit import inline_kernel, kernel

# A tape takes about as long on all lanes as it does on this many single rows.
MIN_SIMD_ROW_COUNT = 4


class _Program(NamedTuple):
    """`sources` is the index in the values of each input of `tape`.

    `core` holds (node, first slot, state count, normal state) for each node of the core, `folds`
    holds (leak slot, link count, *links) for each gate with folded links, and `absorbed` holds
    (first link, end) for each range of absorbed links.
    """

    tape: Tape
    sources: Int32Array
    core: Int32Array
    folds: Int32Array
    absorbed: Int32Array


@kernel
def evaluate_jobs(
    graph: NoisyOrGraph,
    rows: JobRows,
    values: FloatArray,
    odds: Float32Array,
    weights: FloatArray,
    counts: FloatArray,
    fault_posteriors: Float32Array,
) -> FloatArray:
    """Return each row's log-likelihood, or NaN where its weight is 0.

    `values` are the parameters and constants. Expected counts are added to `counts`. That or
    `fault_posteriors` may be empty. A program's sections are the fields of `_Program`.
    """
    log_likelihoods = np.full(len(rows.records), np.nan)
    needs_posteriors = len(counts) > 0 or len(fault_posteriors) > 0
    ratios, skipped = np.empty(graph.node_count), np.empty(graph.node_count, np.bool_)
    posteriors, block = np.empty((LANES, graph.node_count)), np.empty(LANES, np.int64)
    end = 0
    while end < len(rows.records):
        start, (end, total_weight) = end, find_program_end(rows, weights, end)
        if total_weight == 0:
            continue
        code, bounds = rows.code, rows.offsets[rows.programs[start]]
        program = _Program(
            code[bounds[0] : bounds[1]],
            code[bounds[1] : bounds[2]],
            code[bounds[2] : bounds[3]],
            code[bounds[3] : bounds[4]],
            code[bounds[4] : bounds[5]],
        )
        _propagate_ratios(graph, program, values, ratios, skipped)
        inputs = np.empty((min(end - start, LANES), len(program.sources)))
        totals, total_weight = np.zeros(graph.node_count), 0.0
        while start < end:
            size = 0
            for row in range(start, end):
                start, record = row + 1, rows.records[row]
                if weights[record] == 0:
                    continue
                cause, priors = rows.causes[row], posteriors[size]
                log_likelihoods[row] = np.log(
                    _update_roots(graph.roots, values, ratios, skipped, odds[record], cause, priors)
                )
                if log_likelihoods[row] > -np.inf:
                    _fill_inputs(program, values, ratios, odds[record], cause, inputs[size])
                    _fold_links(graph.links, program.folds, values, priors, inputs[size])
                    block[size], size = row, size + 1
                if size == LANES:
                    break

            outputs = np.zeros((size, len(program.sources) * needs_posteriors))
            for lane, log_probability in enumerate(_run_rows(program.tape, inputs[:size], outputs)):
                log_likelihoods[block[lane]] += log_probability
                if log_probability == -np.inf or not needs_posteriors:
                    continue
                record, output, posterior = (
                    rows.records[block[lane]],
                    outputs[lane],
                    posteriors[lane],
                )
                weight = weights[record]
                _read_core(program, output, posterior, weight, counts)
                _unfold_links(
                    graph.links,
                    program.folds,
                    values,
                    inputs[lane],
                    output,
                    posterior,
                    weight,
                    counts,
                )
                if len(fault_posteriors):
                    for node in range(odds.shape[1]):
                        fault_posteriors[record, node] = posterior[node]
                total_weight += weight
                for node in range(graph.node_count):
                    totals[node] += weight * min(posterior[node], 1.0)
        if len(counts):
            _count_outside_core(graph, values, ratios, skipped, totals, total_weight, counts)
            count_absorbed_links(graph.links, program.absorbed, totals, counts)
    return log_likelihoods


@inline_kernel
def _propagate_ratios(
    graph: NoisyOrGraph,
    program: _Program,
    values: FloatArray,
    ratios: FloatArray,
    skipped: BoolArray,
) -> None:
    """Write each node's likelihood ratio from outside the core. Mark the core and barren gates."""
    links, gates = graph.links, graph.gates
    for node in range(graph.node_count):
        ratios[node], skipped[node] = 1.0, False
    for index in range(0, len(program.core), 4):
        skipped[program.core[index]] = True
    absorb_links(links, program.absorbed, values, ratios)
    for gate in range(len(gates) - 1, -1, -1):
        node, ratio = gates[gate, 0], ratios[gates[gate, 0]]
        skipped[node] |= ratio == 1
        if not skipped[node]:
            for link in range(gates[gate, 1], gates[gate, 2]):
                ratios[links[link, 0]] *= compute_link_ratio(links, link, values, ratio)


@inline_kernel
def _update_roots(
    roots: IndexTable,
    values: FloatArray,
    ratios: FloatArray,
    skipped: BoolArray,
    odds: Float32Array,
    cause: int,
    posteriors: FloatArray,
) -> float:
    """Return the likelihood of the roots outside the core, and write their `posteriors`."""
    for node in range(len(posteriors)):
        posteriors[node] = 0.0
    likelihood = 1.0
    for root in range(len(roots)):
        node = roots[root, 0]
        if not skipped[node]:
            abnormal = values[roots[root, 2]] * _apply_odds(ratios, odds, node)
            total = abnormal + (0.0 if node == cause else values[roots[root, 1]])
            posteriors[node] = abnormal / total
            likelihood *= total
    return likelihood


@inline_kernel
def _apply_odds(ratios: FloatArray, odds: Float32Array, node: int) -> float:
    ratio: float = ratios[node] * (odds[node] if node < len(odds) else 1.0)
    return ratio


@inline_kernel
def _fill_inputs(
    program: _Program,
    values: FloatArray,
    ratios: FloatArray,
    odds: Float32Array,
    cause: int,
    inputs: FloatArray,
) -> None:
    core = program.core
    for slot, source in enumerate(program.sources):
        inputs[slot] = values[np.uint32(source)]
    for index in range(0, len(core), 4):
        node, start = core[index], core[index + 1]
        for state in range(core[index + 2]):
            is_normal = state == core[index + 3]
            inputs[start + state] *= (
                (node != cause) if is_normal else _apply_odds(ratios, odds, node)
            )


@inline_kernel
def _fold_links(
    links: IndexTable, folds: Int32Array, values: FloatArray, priors: FloatArray, inputs: FloatArray
) -> None:
    index = 0
    while index < len(folds):
        slot, end = folds[index], index + 2 + folds[index + 1]
        for link_index in range(index + 2, end):
            link = folds[link_index]
            activation = priors[links[link, 0]] * values[links[link, 2]]
            inputs[slot + 1] += inputs[slot] * activation
            inputs[slot] *= 1 - activation
        index = end


@kernel
def _run_rows(tape: Tape, inputs: FloatArray, outputs: FloatArray) -> FloatArray:
    """Apply `run_tape` to at most `LANES` rows of `inputs` and `outputs`."""
    log_probabilities, is_done = np.zeros(len(inputs)), np.zeros(len(inputs), np.bool_)
    if not len(tape):
        return log_probabilities
    value_count, probability_slot, reverse, readouts = read_sections(tape)
    if len(inputs) >= MIN_SIMD_ROW_COUNT and value_count <= MAX_SIMD_ENTRIES:
        values, posteriors = allocate_lanes(value_count), allocate_lanes(1)
        for slot in range(inputs.shape[1]):
            for row in range(len(inputs)):
                values[slot, row] = inputs[row, slot]
        run_instructions(tape, HEADER, readouts if outputs.size else reverse, values)
        for row in range(len(inputs)):
            is_done[row] = values[probability_slot, row] >= MIN_SAFE_VALUE
            log_probabilities[row] = np.log(values[probability_slot, row])
        scales = broadcast_lanes(1.0) / load_lanes(values, probability_slot)
        for offset in range(readouts, len(tape) if outputs.size else 0, 3):
            output = np.uint32(tape[offset])
            joint = load_lanes(values, tape[offset + 1]) * load_lanes(values, tape[offset + 2])
            store_lanes(posteriors, 0, select_minimum(joint * scales, broadcast_lanes(1.0)))
            for row in range(len(inputs)):
                outputs[row, output] = posteriors[0, row]
    no_starts, no_states = np.zeros(1, np.int64), np.empty(0, np.int16)
    for row in range(len(inputs)):
        if not is_done[row]:
            log_probabilities[row] = run_tape(tape, inputs[row], no_starts, no_states, outputs[row])
    return log_probabilities


@inline_kernel
def _read_core(
    program: _Program,
    outputs: FloatArray,
    posteriors: FloatArray,
    weight: float,
    counts: FloatArray,
) -> None:
    """Add the tape's `outputs` to the `posteriors` of the core's nodes, and to `counts`."""
    core = program.core
    for index in range(0, len(core), 4):
        for state in range(core[index + 2]):
            if state != core[index + 3]:
                posteriors[core[index]] += outputs[core[index + 1] + state]
    if len(counts):
        for slot, source in enumerate(program.sources):
            counts[np.uint32(source)] += weight * outputs[slot]


@inline_kernel
def _unfold_links(
    links: IndexTable,
    folds: Int32Array,
    values: FloatArray,
    inputs: FloatArray,
    outputs: FloatArray,
    posteriors: FloatArray,
    weight: float,
    counts: FloatArray,
) -> None:
    """Reverse `_fold_links`: update the folded roots' `posteriors`, and add the links' counts."""
    index = 0
    while index < len(folds):
        slot, end = folds[index], index + 2 + folds[index + 1]
        scale = divide_or_zero(outputs[slot + 1], inputs[slot + 1])
        for link_index in range(index + 2, end):
            link = folds[link_index]
            prior = posteriors[links[link, 0]]
            activation = prior * values[links[link, 2]]
            active = min(activation * scale, 1.0)
            inhibited = (1 - active) * divide_or_zero(
                prior * values[links[link, 1]], 1 - activation
            )
            posteriors[links[link, 0]] = active + inhibited
            add_counts(counts, links, link, weight * inhibited, weight * active)
        index = end


@inline_kernel
def _count_outside_core(
    graph: NoisyOrGraph,
    values: FloatArray,
    ratios: FloatArray,
    skipped: BoolArray,
    totals: FloatArray,
    total_weight: float,
    counts: FloatArray,
) -> None:
    """Reverse `_propagate_ratios` on `totals`, the weighted sum of the rows' posteriors."""
    links, roots, gates = graph.links, graph.roots, graph.gates
    for root in range(len(roots)):
        if not skipped[roots[root, 0]]:
            abnormal = totals[roots[root, 0]]
            add_counts(counts, roots, root, total_weight - abnormal, abnormal)
    for gate in range(len(gates)):
        node = gates[gate, 0]
        if not skipped[node]:
            for link in range(gates[gate, 1], gates[gate, 2]):
                parent = totals[links[link, 0]]
                totals[node] += count_link(links, link, values, ratios[node], parent, counts)
