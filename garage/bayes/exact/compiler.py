"""Query compilation: from a `QueryPattern` to a plan within a memory limit, and to a tape."""

from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import UNKNOWN, IntArray
from garage.bayes.errors import TooWide
from garage.bayes.exact.contraction_tree import ContractionTree, build_contraction_tree
from garage.bayes.exact.elimination_order import compute_min_fill_order
from garage.bayes.exact.factors import TARGET, FactorLayout, Factors, QueryPattern, build_factors
from garage.bayes.exact.interpreter import Tape
from garage.bayes.exact.lowering import PRODUCTS_PER_ENTRY, count_required_entries, write_tape

MAX_ADDRESSABLE_ENTRIES = 2**28
# Below this, planning the two halves of a query takes longer than it can save.
MAX_UNSPLIT_ENTRIES = 2**19


class QueryPlan(NamedTuple):
    """`order` is the elimination order, and `entries` the memory that the tape and a run take."""

    pattern: QueryPattern
    order: IntArray
    entries: int
    factors: Factors
    tree: ContractionTree


def build_generic_pattern(layout: FactorLayout) -> QueryPattern:
    """Return the pattern in which no variable is fixed, and every variable is a target."""
    count = len(layout.sizes)
    return QueryPattern(np.full(count, UNKNOWN, np.int16), np.full(count, TARGET, np.uint8))


def find_plan(layout: FactorLayout, pattern: QueryPattern, max_entries: int) -> QueryPlan | None:
    """Return None if the tape and its values would take more than `max_entries` numbers."""
    limit = float(min(max_entries, MAX_ADDRESSABLE_ENTRIES))
    factors = build_factors(layout, pattern)
    graph = factors.node_sizes, factors.starts, factors.nodes
    order, product_count = compute_min_fill_order(*graph, PRODUCTS_PER_ENTRY * limit)
    if product_count == np.inf:
        return None
    tree = build_contraction_tree(factors, order, False)
    entries = count_required_entries(factors, tree)
    return QueryPlan(pattern, order, entries, factors, tree) if entries <= limit else None


def require_plan(layout: FactorLayout, pattern: QueryPattern, max_entries: int) -> QueryPlan:
    plan = find_plan(layout, pattern, max_entries)
    if plan is None:
        raise build_width_error(max_entries)
    return plan


def build_width_error(max_entries: int, record: str | None = None) -> TooWide:
    remedy = "Leave it out." if record else "Use the method likelihood-weighting instead."
    return TooWide(
        f"Exact inference on this network with {record or 'this evidence'} needs more than the "
        f"limit of {max_entries:,} numbers ({max_entries * 8 / 2**20:.3g} MB). {remedy}"
    )


def plan_targets(layout: FactorLayout, pattern: QueryPattern, max_entries: int) -> list[QueryPlan]:
    """Return plans that together cover the targets of `pattern`, by recursive bisection.

    A target without observed descendants couples its parents, where it would otherwise be barren.
    A subset of the targets can therefore have a much smaller treewidth than all of them.
    """

    def plan_subset(targets: IntArray) -> QueryPlan | None:
        roles = pattern.roles & ~np.uint8(TARGET)
        roles[targets] |= TARGET
        return find_plan(layout, QueryPattern(pattern.fixed, roles), max_entries)

    def split_targets(targets: IntArray, plan: QueryPlan | None) -> list[QueryPlan]:
        if plan and (plan.entries <= MAX_UNSPLIT_ENTRIES or len(targets) < 2):
            return [plan]
        if len(targets) < 2:
            raise build_width_error(max_entries)
        # The deeper half is planned first, since it is more likely to exceed `max_entries`.
        deep, shallow = targets[len(targets) // 2 :], targets[: len(targets) // 2]
        first, second = plan_subset(deep), plan_subset(shallow)
        if plan and not (first and second and first.entries + second.entries < plan.entries):
            return [plan]
        return split_targets(deep, first) + split_targets(shallow, second)

    targets = layout.order[pattern.roles[layout.order] & TARGET != 0]
    plan = find_plan(layout, pattern, max_entries)
    if plan is None and plan_subset(targets[:0]) is None:  # the evidence alone is too wide
        raise build_width_error(max_entries)
    return split_targets(targets, plan)


def lower_plan(layout: FactorLayout, plan: QueryPlan) -> Tape:
    return write_tape(plan.factors, plan.tree, layout.unit, layout.input_count)


def compile_tape(layout: FactorLayout, pattern: QueryPattern, order: IntArray) -> Tape:
    """Return the tape of `pattern` for a known elimination `order`, without storing a plan."""
    factors = build_factors(layout, pattern)
    tree = build_contraction_tree(factors, order, False)
    return write_tape(factors, tree, layout.unit, layout.input_count)
