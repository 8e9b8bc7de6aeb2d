"""Batches of compiled records, the units of parallel work in an E step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, count
from typing import NamedTuple

import numpy as np

from garage.bayes import Network
from garage.bayes.arrays import Float32Array, FloatArray, Int32Array, IntArray, StateArray
from garage.bayes.exact.cases import Cases
from garage.diagnosis.learning import job_compiler
from garage.diagnosis.learning.code_store import CodeStore
from garage.diagnosis.learning.cpt_rows import sum_by_group
from garage.diagnosis.learning.job_compiler import JobCompiler, JobProgram
from garage.diagnosis.learning.job_kernel import evaluate_jobs
from garage.diagnosis.learning.noisy_or import JobRows
from garage.diagnosis.learning.quickscore import evaluate_quickscore
from garage.diagnosis.model import Model
from garage.diagnosis.timeline import Timeline

PROGRAMS_PER_CHUNK = 100
MAX_BATCH_SIZE = 1000
NO_COUNTS = np.empty(0)
NO_POSTERIORS = np.empty((0, 0), np.float32)

# The index of a chunk, and that of a program in it.
type ProgramKey = tuple[int, int]


class RecordLabel(NamedTuple):
    """The index of a distinct record, and the fault that is known to be its cause."""

    record: int
    cause: str | None = None


class ProgramChunk(NamedTuple):
    is_quickscore: bool
    load_code: Callable[[], Int32Array]
    offsets: IntArray


class JobBatch:
    """Consecutive programs of a `ProgramPool`, with the records that run each.

    `odds` has a row per record and a column per fault.
    """

    def __init__(
        self, compiler: JobCompiler, chunk: ProgramChunk, rows: Sequence[tuple[int, RecordLabel]]
    ) -> None:
        self.compiler, self.chunk = compiler, chunk
        self.records: IntArray = np.array([label.record for _, label in rows])
        self._programs = np.array([program for program, _ in rows])
        self._causes = np.array([compiler.nodes.get(label.cause or "", -1) for _, label in rows])

    def compute_expectation(
        self, parameters: FloatArray, weights: FloatArray, odds: Float32Array
    ) -> tuple[FloatArray, FloatArray]:
        """Return the expected count of each parameter, and each record's log-likelihood."""
        counts = self.compiler.parameters.append_constants(parameters) * 0
        log_likelihoods = self.compute_log_likelihoods(parameters, weights, odds, counts=counts)
        return counts[: len(parameters)], log_likelihoods

    def compute_log_likelihoods(
        self,
        parameters: FloatArray,
        weights: FloatArray,
        odds: Float32Array,
        fault_posteriors: Float32Array = NO_POSTERIORS,
        counts: FloatArray = NO_COUNTS,
    ) -> FloatArray:
        """Also write `fault_posteriors` and add to `counts`, where they are given."""
        values = self.compiler.parameters.append_constants(parameters)
        code = self.chunk.load_code()
        rows = JobRows(code, self.chunk.offsets, self._programs, self._causes, self.records)
        evaluate = evaluate_quickscore if self.chunk.is_quickscore else evaluate_jobs
        return evaluate(self.compiler.graph, rows, values, odds, weights, counts, fault_posteriors)


class ProgramPool:
    """Compiles jobs into chunks of concatenated programs, with one kernel for each chunk."""

    def __init__(self, model: Model) -> None:
        self.compiler = JobCompiler(model)
        self._store = CodeStore()
        self._chunks: dict[int, ProgramChunk] = {}
        self._chunk_indices = count()
        # The open chunk's index and programs, by whether they are for Quickscore.
        self._pending: dict[bool, tuple[int, list[JobProgram]]] = {}

    def add_job(self, timeline: Timeline) -> ProgramKey | None:
        """Return None if the job exceeds `MAX_ENTRIES`."""
        quickscore = self.compiler.compile_quickscore(timeline)
        if not (program := quickscore or self.compiler.compile_job(timeline)):
            return None
        is_quickscore = quickscore is not None
        if is_quickscore not in self._pending:
            self._pending[is_quickscore] = next(self._chunk_indices), []
        chunk, programs = self._pending[is_quickscore]
        programs.append(program)
        if len(programs) == PROGRAMS_PER_CHUNK:
            self._close_chunk(is_quickscore)
        return chunk, len(programs) - 1

    def build_batches(
        self, jobs: Iterable[tuple[ProgramKey | None, RecordLabel]]
    ) -> list[JobBatch]:
        for is_quickscore in list(self._pending):
            self._close_chunk(is_quickscore)
        rows: defaultdict[int, list[tuple[int, RecordLabel]]] = defaultdict(list)
        for key, label in jobs:
            if key:
                rows[key[0]].append((key[1], label))
        return [
            JobBatch(self.compiler, self._chunks[chunk], batch)
            for chunk, chunk_rows in rows.items()
            for batch in batched(sorted(chunk_rows), MAX_BATCH_SIZE, strict=False)
        ]

    def _close_chunk(self, is_quickscore: bool) -> None:
        chunk, programs = self._pending.pop(is_quickscore)
        sections = [section for program in programs for section in program]
        offsets, width = np.cumsum([0, *map(len, sections)]), len(programs[0])
        self._chunks[chunk] = ProgramChunk(
            is_quickscore,
            self._store.store_code(np.concatenate(sections)),
            offsets[width * np.arange(len(programs))[:, np.newaxis] + np.arange(width + 1)],
        )


@dataclass
class SheetBatch:
    """Sheet rows, which have no vehicle and so no odds. `rows` maps `records` into `cases`."""

    cases: Cases
    records: IntArray
    rows: IntArray

    @classmethod
    def from_states(
        cls, network: Network, states: StateArray, records: IntArray, rows: IntArray
    ) -> SheetBatch:
        return cls(Cases(network, states, max_entries=job_compiler.MAX_ENTRIES), records, rows)

    def compute_expectation(
        self, parameters: FloatArray, weights: FloatArray, odds: Float32Array
    ) -> tuple[FloatArray, FloatArray]:
        row_weights = sum_by_group(self.rows, weights[self.records])
        counts, log_likelihoods = self.cases.expectation(parameters, row_weights)
        return counts, log_likelihoods[self.rows]

    def compute_log_likelihoods(
        self, parameters: FloatArray, weights: FloatArray, odds: Float32Array
    ) -> FloatArray:
        row_weights = sum_by_group(self.rows, weights[self.records])
        return self.cases.log_likelihoods(parameters, weights=row_weights)[self.rows]


type RecordBatch = JobBatch | SheetBatch
