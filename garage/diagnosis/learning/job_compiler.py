"""Compilation of a job into a program for `job_kernel` or `quickscore`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import accumulate, chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from garage.bayes import ImpossibleEvidence, NoisyMax, Table, TooWide, Variable
from garage.bayes.arrays import UNKNOWN, FloatArray, Int32Array
from garage.bayes.exact.compiler import find_plan, lower_plan
from garage.bayes.exact.factors import (
    NEEDS_COUNTS,
    NOT_A_GATE,
    RUNTIME_EVIDENCE,
    TARGET,
    FactorLayout,
    QueryPattern,
)
from garage.bayes.noisy_max import get_mildest_state
from garage.diagnosis.distributions import propagate_marginals
from garage.diagnosis.learning.noisy_or import NoisyOrGraph
from garage.diagnosis.learning.parameter_tying import ParameterTable
from garage.diagnosis.learning.quickscore import MAX_FINDING_COUNT
from garage.diagnosis.model import Model
from garage.diagnosis.specs import Role
from garage.diagnosis.time_slices import ALL_FAULTS, TimeSlices, is_deterministic_max
from garage.diagnosis.timeline import UNLISTED_REPAIR, Finding, Timeline
from garage.diagnosis.unrolling import encode_findings

# Every record is evaluated in every EM iteration, so one with a larger tape is excluded.
MAX_ENTRIES = 1 << 21

# Up to this size, one table takes fewer instructions than a gate's factor per link.
MAX_TABULATED_ENTRIES = 32

# Quickscore loses precision on improbable findings.
MIN_QUICKSCORE_PROBABILITY = 1e-9

# The sections that `evaluate_jobs` or `evaluate_quickscore` describes.
type JobProgram = tuple[Int32Array, ...]


class _CoreVariable(NamedTuple):
    """A variable of a job's core. `links` is None unless it is a noisy-OR gate of the model."""

    variable: Variable
    parents: list[str]
    links: list[int] | None


class _CoreSearch(NamedTuple):
    slices: TimeSlices
    evidence: Mapping[str, str]
    core: dict[str, _CoreVariable]
    used_roots: set[str]
    # The variables whose evidence has the probability 1, given what is absorbed.
    unit_factors: set[str]
    # The start and the end of each range of absorbed links.
    absorbed: list[int]


class JobCompiler:
    """Indexes the binary roots and noisy-OR gates of `model`, which have closed-form updates."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.parameters = ParameterTable(model.network)
        self.nodes = {fault: node for node, fault in enumerate(model.faults)}
        self._variables = {variable.name: variable for variable in model.network.variables}
        self._roots: set[str] = set()
        # Each gate's links are consecutive, with the leak last.
        self._link_ranges: dict[str, range] = {}
        # The parameter indices of each link, for both states of its parent.
        self._link_parameters: list[range] = []
        links: list[tuple[int, int, int]] = []
        roots, gates = [], []
        for variable in model.topological_order:
            name, is_root = variable.name, isinstance(variable, Table) and not variable.parents
            if len(variable.states) != 2 or not (is_root or self._is_noisy_or(variable)):
                continue
            start = model.network.parameter_starts[model.network.names.indices[name]]
            normal = model.ok_indices[name]
            if is_root:
                self._roots.add(name)
                node = self.nodes.setdefault(name, len(self.nodes))
                roots.append((node, start + normal, start + 1 - normal))
                continue
            first = len(links)
            for index, parent in enumerate(variable.parents):
                row = start + 4 * index + 2 * (1 - model.ok_indices[parent])
                links.append((self.nodes[parent], row, row + 1))
            leak = start + 4 * len(variable.parents)
            links.append((-1, leak, leak + 1))
            self._link_ranges[name] = range(first, len(links))
            self._link_parameters += (range(row, row + 4) for row in range(start, leak + 1, 4))
            if model.children[name]:
                gates.append((self.nodes.setdefault(name, len(self.nodes)), first, len(links)))
        constant_cause = len(self.nodes)
        roots.append((constant_cause, self.parameters.zero, self.parameters.one))
        links = [(constant_cause if node < 0 else node, off, on) for node, off, on in links]
        self.graph = NoisyOrGraph(
            constant_cause + 1,
            *(np.array(rows, np.uint32).reshape(-1, 3) for rows in (links, roots, gates)),
        )
        self._marginals = propagate_marginals(model.topological_order)
        self._core_faults = [fault for fault in model.faults if fault not in self._roots]
        # By a leaf's name and normal state, the bounds of its links.
        self._normal_leaves = {
            (name, model.entries[name].ok_state): (links.start, links.stop)
            for name, links in self._link_ranges.items()
            if not model.children[name]
        }

    def compile_quickscore(self, timeline: Timeline) -> JobProgram | None:
        """Return None if the job has repairs, or other than certain noisy-OR findings."""
        findings = timeline.findings
        if timeline.repairs or self._core_faults:
            return None
        abnormal, normal, absorbed = [], [], list[int]()
        probability, causes = 1.0, set[str]()
        for finding in findings:
            name = finding.variable
            if finding.activity < 1 or not (links := self._link_ranges.get(name)):
                return None
            if self.model.is_abnormal(name, finding.state):
                abnormal.append((self.nodes.get(name, -1), links.start, links.stop))
                # A rough estimate, in which findings with a common cause are correlated.
                exponent = 1 if causes.isdisjoint(self.model.get_causes(name)) else 0.5
                probability *= self._marginals[name][1] ** exponent
                causes |= self.model.get_causes(name)
            elif name in self.nodes:
                normal.append(self.nodes[name])
            else:
                absorbed += links.start, links.stop
        if (
            len(abnormal) > MAX_FINDING_COUNT
            or probability < MIN_QUICKSCORE_PROBABILITY
            or len({finding.variable for finding in findings}) < len(findings)
        ):
            return None
        sections = abnormal, normal, absorbed
        return tuple(np.array(values, np.int32).ravel() for values in sections)

    def compile_job(self, timeline: Timeline) -> JobProgram | None:
        """Return None if exact inference on the job's core exceeds `MAX_ENTRIES`.

        An unlisted repair must be the last, and stands for the repair of every fault. See
        `StepSequencePool.intern_case`.
        """
        absorbed, remaining = self._absorb_normal_leaves(timeline)
        timeline = copy(timeline)
        timeline.findings = tuple(remaining)
        required = [(finding.variable, finding.time_slice) for finding in remaining]
        required += [(fault, 0) for fault in self._core_faults]
        repairs = [ALL_FAULTS if name == UNLISTED_REPAIR else name for name in timeline.repairs]
        try:
            slices = TimeSlices(self.model, repairs, required, timeline.locations.repair_failures)
            evidence, likelihoods = encode_findings(slices, timeline)
        except TooWide:
            return None
        except ImpossibleEvidence:
            name = remaining[0].variable
            slices = TimeSlices(self.model, (), [(name, 0)])
            evidence, likelihoods = {}, {name: np.zeros(len(self.model.network[name].states))}
        search = _CoreSearch(slices, evidence, {}, set(), set(), absorbed)
        for name in (*evidence, *likelihoods, *self._core_faults):
            if name not in search.core and name not in slices.intervened:
                self._visit_variable(name, search)
        parents = chain.from_iterable(item.parents for item in search.core.values())
        for name in search.unit_factors.difference(parents, likelihoods) - self.nodes.keys():
            del search.core[name]
        # A root that its second use added follows its first child, so roots move to the front.
        core = {name: item for name, item in search.core.items() if not item.parents} | search.core
        sections = self._compile_core(slices, core, evidence, likelihoods)
        if sections is None:
            return None
        return tuple(np.asarray(values, np.int32) for values in (*sections, absorbed))

    def _absorb_normal_leaves(self, timeline: Timeline) -> tuple[list[int], list[Finding]]:
        """Return the bounds of the absorbed links, and the findings that have to be unrolled.

        Most findings are clear codes and passed tests, read once, which no earlier repair affects.
        """
        absorbed, remaining = list[int](), []
        reading_counts = Counter(map(attrgetter("variable"), timeline.findings))
        for finding in timeline.findings:
            name = finding.variable
            if (
                (bounds := self._normal_leaves.get((name, finding.state)))
                and finding.activity == reading_counts[name] == 1
                and not (finding.time_slice and self._is_affected(finding, timeline.repairs))
            ):
                absorbed += bounds
            elif finding.activity:
                remaining.append(finding)
        return absorbed, remaining

    def _is_affected(self, finding: Finding, repairs: Sequence[str]) -> bool:
        """Return whether one of the `repairs` before `finding` can change its variable."""
        earlier = repairs[: finding.time_slice]
        ancestors = self.model.get_ancestors(finding.variable)
        return UNLISTED_REPAIR in earlier or not ancestors.isdisjoint(earlier)

    def _is_noisy_or(self, variable: Variable) -> bool:
        """Return whether only abnormal parents, all of them nodes, can make `variable` abnormal."""
        ok_indices = self.model.ok_indices
        return (
            isinstance(variable, NoisyMax)
            and not variable.worst_first
            and ok_indices[variable.name] == 0
            and self.model.entries[variable.name].role is not Role.FAULT
            and all(
                (parent in self._roots or parent in self._link_ranges)
                and link[ok_indices[parent], 1] == 0
                for parent, link in zip(variable.parents, variable.links, strict=True)
            )
        )

    def _visit_variable(self, name: str, search: _CoreSearch) -> None:
        """Add `name` to the core after its ancestors, by depth-first search.

        The search does not follow absorbed links, and leaves out a root until its second use.
        """
        slices = search.slices
        variable, origin = slices.variables[name], slices.origins.get(name)
        parents, links = list(variable.parents), None
        if origin and origin.variable in self._link_ranges and isinstance(variable, NoisyMax):
            own = self._link_ranges[origin.variable]
            links = [*own] if origin.links is None else [*(own[i] for i in origin.links), own[-1]]
            if search.evidence.get(name) == variable.states[0]:
                search.absorbed.extend((own[-1], own.stop))
                pairs, parents, links = zip(parents, links, strict=False), [], []
                for parent, link in pairs:
                    if slices.variables[parent] is self._variables.get(parent):
                        search.absorbed.extend((link, link + 1))
                    else:
                        parents.append(parent)
                        links.append(link)
                if not parents:
                    search.unit_factors.add(name)
        elif isinstance(variable, NoisyMax) and is_deterministic_max(variable):
            # An effect in its mildest state adds nothing to the maximum.
            mildest = variable.states[get_mildest_state(variable)]
            parents = [parent for parent in parents if search.evidence.get(parent) != mildest]
            if not parents and search.evidence.get(name) == mildest:
                search.unit_factors.add(name)
            variable = _build_maximum(variable.states, variable.worst_first, len(parents))
        for parent in parents:
            if links is not None and parent in self._roots and parent not in search.used_roots:
                search.used_roots.add(parent)
            elif parent not in search.core:
                self._visit_variable(parent, search)
        search.core[name] = _CoreVariable(variable, parents, links)

    def _compile_core(
        self,
        slices: TimeSlices,
        core: Mapping[str, _CoreVariable],
        evidence: Mapping[str, str],
        likelihoods: Mapping[str, FloatArray],
    ) -> tuple[Int32Array | list[int], ...] | None:
        """Return the sections of the program, except for the absorbed links."""
        if not core:
            return [], [], [], []
        zero, one = self.parameters.zero, self.parameters.one
        indices = {name: index for index, name in enumerate(core)}
        sizes = [len(item.variable.states) for item in core.values()]
        state_starts = list(accumulate(sizes, initial=0))
        sources = [one] * state_starts[-1]
        fixed, roles, mildest, parent_indices = [], [], [], []
        nodes, folds = list[int](), list[int]()
        parent_starts, parameter_starts = [0], [len(sources)]
        for (name, (variable, parents, links)), size, state_start in zip(
            core.items(), sizes, state_starts, strict=False
        ):
            role = NEEDS_COUNTS if name in slices.origins else 0
            if name in likelihoods:
                role |= RUNTIME_EVIDENCE
                constants = self.parameters.intern_constants(likelihoods[name])
                sources[state_start : state_start + size] = constants
            if name in self.nodes:
                # A root's likelihood ratio scales its prior, which saves a factor.
                is_root = isinstance(variable, Table) and not parents and name in slices.origins
                role |= 0 if is_root else RUNTIME_EVIDENCE | TARGET
                start = len(sources) if is_root else state_start
                nodes += self.nodes[name], start, size, self.model.ok_indices[name]
            if links is None:
                parent_indices += [indices[parent] for parent in parents]
                sources += self.parameters.get_indices(variable, slices.origins.get(name))
            else:
                folded = links[len(parents) :]
                for parent, link in zip(parents, links, strict=False):
                    if parent in indices:
                        parent_indices.append(indices[parent])
                        sources += self._link_parameters[link]
                    else:
                        folded.append(link)
                folds += len(sources), len(folded), *folded
                sources += one, zero
            fixed.append(variable.states.index(evidence[name]) if name in evidence else UNKNOWN)
            roles.append(role)
            mildest.append(
                NOT_A_GATE if isinstance(variable, Table) else (size - 1) * variable.worst_first
            )
            parent_starts.append(len(parent_indices))
            parameter_starts.append(len(sources))

        margin = max(sizes)
        unit = len(sources) + margin
        sources += [zero] * margin + [one] + [zero] * (margin - 1)
        arrays = sizes, mildest, range(len(core)), parent_starts, parent_indices
        layout = FactorLayout._make(
            [
                *(np.array(a, np.int64) for a in (*arrays, state_starts, parameter_starts)),
                unit,
                len(sources),
            ]
        )
        pattern = QueryPattern(np.array(fixed, np.int16), np.array(roles, np.uint8))
        plan = find_plan(layout, pattern, MAX_ENTRIES)
        return plan and (lower_plan(layout, plan), sources, nodes, folds)


@lru_cache(256)
def _build_maximum(states: tuple[str, ...], worst_first: bool, effect_count: int) -> Variable:
    """Return the deterministic maximum of `effect_count` parents with placeholder names."""
    identity, parents = np.eye(len(states)), tuple(map(str, range(effect_count)))
    leak = identity[-1 if worst_first else 0]
    gate = NoisyMax("maximum", states, parents, (identity,) * effect_count, leak, worst_first)
    is_small = len(states) ** (effect_count + 1) <= MAX_TABULATED_ENTRIES
    return gate.as_table() if is_small else gate
