"""Splitting particles backwards through a contraction tree, by its exact conditionals."""

from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import ZERO, FloatArray, IntArray
from garage.bayes.exact.contraction_tree import NONE, ContractionTree
from garage.bayes.exact.factors import Factors
from garage.bayes.exact.interpreter import HEADER, Tape, read_instruction
from garage.bayes.exact.particles import (
    ParticleSet,
    commit_branches,
    draw_traversal,
    draw_uniform,
    merge_equal_particles,
    split_particle,
    store_state,
)
from garage.jit import inline_kernel, kernel, no_refcount_kernel

# Once the weights are sampled, equal particles only waste rows, so merging them can wait.
MERGE_INTERVAL = 8
# With this many rows per entry of a result, listing all entries is faster than finding the pending.
SMALL_RESULT_RATIO = 16


class BackwardStep(NamedTuple):
    """One contraction to sample backwards. Levels index a particle's stack, or are `NONE`."""

    offset: int
    size: int
    variable: int
    states: int
    level: int
    left_level: int
    right_level: int


class Options(NamedTuple):
    """The products that sum to the entries of a result: `starts[i]:starts[i + 1]` to entry `i`."""

    starts: IntArray
    operands: IntArray  # the left slot, the right slot and the summed variable's state
    probabilities: FloatArray
    phases: FloatArray


@kernel
def split_backwards(
    factors: Factors,
    tree: ContractionTree,
    tape: Tape,
    values: FloatArray,
    is_log: bool,
    particles: ParticleSet,
    row_count: int,
    columns: IntArray,
) -> int:
    """Sample each variable that `tape` sums out into a new column, and return the row count."""
    # A cached kernel that calls the methods `max` or `any` imports SciPy when it is loaded.
    column = int(max(columns)) + 1
    has_effects = sum(factors.consumes) > 0
    for step in _list_backward_steps(factors, tree, tape):
        options = _list_options(step, tape, values, is_log, particles, row_count)
        row_count = _apply_backward_step(step, tape, options, particles, row_count, column)
        if step.variable != NONE:
            columns[step.variable], column = column, column + 1
            if has_effects and (particles.threshold[0] == 0 or column % MERGE_INTERVAL == 0):
                depth = max(step.level, step.left_level + 1, step.right_level + 1)
                merge_equal_particles(particles, row_count, depth)
    if has_effects:
        merge_equal_particles(particles, row_count, ZERO)
    return row_count


@kernel
def _list_backward_steps(factors: Factors, tree: ContractionTree, tape: Tape) -> list[BackwardStep]:
    """Order the contractions depth first, smaller subtree first, to keep the stacks shallow.

    A subtree that sums out no variable is omitted, and a scalar result starts a new stack.
    """
    count, unit = len(tree.sizes), len(factors.bases)
    addresses, summed = np.empty(count, np.int64), np.full(count, NONE)
    sum_counts, marks = np.zeros(count, np.int64), np.full(len(factors.node_sizes), NONE)
    offset, stack, steps = HEADER, [(0, 0)][:0], []
    for result in range(unit + 1, count):
        addresses[result], offset = offset, read_instruction(tape, offset)[3]
        for node in tree.nodes[tree.starts[result] : tree.starts[result + 1]]:
            marks[node] = result
        for operand in (tree.lefts[result], tree.rights[result]):
            sum_counts[result] += sum_counts[operand] if tree.sizes[operand] > 1 else 0
            for node in tree.nodes[tree.starts[operand] : tree.starts[operand + 1]]:
                if marks[node] != result and node < factors.first_effect:
                    summed[result] = node
        sum_counts[result] += summed[result] != NONE
        if sum_counts[result] and tree.sizes[result] == 1:
            stack.append((result, 0))
    while stack:
        result, level = stack.pop()
        left, right, left_level, right_level = tree.lefts[result], tree.rights[result], NONE, NONE
        free_level = level
        for operand in (left, right) if sum_counts[left] > sum_counts[right] else (right, left):
            if sum_counts[operand] and tree.sizes[operand] > 1:
                stack.append((operand, free_level))
                if operand == left:
                    left_level = free_level
                else:
                    right_level = free_level
                free_level += 1
        variable = summed[result]
        states = 1 if variable == NONE else factors.node_sizes[variable]
        steps.append(
            BackwardStep(
                addresses[result],
                tree.sizes[result],
                variable,
                states,
                level,
                left_level,
                right_level,
            )
        )
    return steps


@kernel
def _list_options(
    step: BackwardStep,
    tape: Tape,
    values: FloatArray,
    is_log: bool,
    particles: ParticleSet,
    row_count: int,
) -> Options:
    """Return the options of at least each result entry that is pending in some particle."""
    terms, inner, outer, end, _ = read_instruction(tape, step.offset)
    base, unvisited = tape[outer], -2
    is_small = SMALL_RESULT_RATIO * step.size <= row_count
    heads = np.full(step.size, NONE if is_small else unvisited)
    for row in range(0 if is_small else row_count):
        if particles.weights[row] > 0:
            heads[_get_pending_entry(step, particles, row, base)] = NONE
    # Linked lists from `heads`, of (next option, left slot, right slot, state).
    options, probabilities, count = np.empty((32, 4), np.int64), np.empty(32), 0
    both_pending = step.left_level != NONE and step.right_level != NONE
    for block in range(outer, end, 3):
        for offsets in range(inner, outer, 3):
            result = tape[block] + tape[offsets]
            if heads[result - base] == unvisited:
                continue
            for term in range(terms, inner, 2):
                left = tape[block + 1] + tape[offsets + 1] + tape[term]
                right = tape[block + 2] + tape[offsets + 2] + tape[term + 1]
                if is_log:
                    probability = np.exp(values[left] + values[right] - values[result])
                else:
                    probability = values[left] * values[right] / values[result]
                if not probability > 0:
                    continue
                # Products that differ only in an omitted subtree are one option.
                left = left if step.left_level != NONE else 0
                right = right if step.right_level != NONE else 0
                state = (term - terms) // 2 % step.states
                option = NONE if both_pending else heads[result - base]
                while option != NONE and not (
                    options[option, 1] == left
                    and options[option, 2] == right
                    and options[option, 3] == state
                ):
                    option = options[option, 0]
                if option != NONE:
                    probabilities[option] += probability
                    continue
                if count == len(probabilities):
                    options = np.concatenate((options, options))
                    probabilities = np.concatenate((probabilities, probabilities))
                options[count, 0], options[count, 1] = heads[result - base], left
                options[count, 2], options[count, 3], probabilities[count] = (
                    right,
                    state,
                    probability,
                )
                heads[result - base], count = count, count + 1
    return _flatten_options(heads, options, probabilities, count)


@kernel
def _flatten_options(
    heads: IntArray, options: IntArray, probabilities: FloatArray, count: int
) -> Options:
    starts, operands = np.zeros(len(heads) + 1, np.int64), np.empty((count, 3), np.int64)
    flattened, end = np.empty(count), 0
    for entry, option in enumerate(heads):
        while option >= 0:
            for field in range(3):
                operands[end, field] = options[option, field + 1]
            flattened[end], option, end = probabilities[option], options[option, 0], end + 1
        starts[entry + 1] = end
    return Options(starts, operands, flattened, np.empty(count))


@inline_kernel
def _get_pending_entry(step: BackwardStep, particles: ParticleSet, row: int, base: int) -> int:
    return particles.pending[np.uint64(step.level), np.uint64(row)] - base if step.size > 1 else 0


@no_refcount_kernel
def _apply_backward_step(
    step: BackwardStep,
    tape: Tape,
    options: Options,
    particles: ParticleSet,
    row_count: int,
    column: int,
) -> int:
    starts, operands, probabilities, phases = options
    for index in range(len(phases)):
        phases[index] = draw_uniform(particles)
    base, slot_count = tape[read_instruction(tape, step.offset)[2]], len(particles.hashes)
    modulus, stride = draw_traversal(particles, row_count)
    row = 0
    for _ in range(modulus):
        row += stride - modulus if row + stride >= modulus else stride
        if row >= row_count or particles.weights[np.uint64(row)] == 0:
            continue
        entry = np.uint64(_get_pending_entry(step, particles, row, base))
        first, end = starts[entry], starts[entry + np.uint64(1)]
        if end - first > 1:
            slot_count = split_particle(
                particles, row, slot_count, probabilities, phases, first, end
            )
        elif end > first:
            particles.choices[np.uint64(row)] = first
        else:  # every product has underflowed
            particles.weights[row] = 0
    row_count = commit_branches(particles, slot_count, row_count, column, step.level)
    for row in range(row_count):
        if particles.weights[row] == 0:
            continue
        option = np.uint64(particles.choices[row])
        if step.left_level >= 0:
            particles.pending[step.left_level, row] = operands[option, 0]
        if step.right_level >= 0:
            particles.pending[step.right_level, row] = operands[option, 1]
        if step.variable != NONE:
            store_state(particles, row, column, operands[option, 2])
    return row_count
