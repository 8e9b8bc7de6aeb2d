"""Top-1 accuracy and calibration on held-out records, with label-leaking findings removed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from garage.bayes.arrays import Float32Array, FloatArray
from garage.bayes.naive_bayes import NaiveBayes
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.likelihood import LikelihoodTerm
from garage.diagnosis.learning.report import Accuracy, CalibrationBin
from garage.diagnosis.scan_evidence import interpret_scan
from garage.diagnosis.specs import Role
from garage.diagnosis.steps import Job, Observe, Repair, Scan, UnlistedRepair
from garage.diagnosis.time_slices import NAME_SEPARATOR

MAX_EXAMPLE_COUNT = 400
MAX_BASELINE_EXAMPLE_COUNT = 2000
# Later tests reveal the label to any model.
VISIBLE_TEST_COUNT = 2
BIN_EDGES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
MIN_BIN_SIZE = 5
LABEL_COLUMN = f"{NAME_SEPARATOR}cause"


class EvaluationExample(NamedTuple):
    """`query` is the start of `job`, without the observations of label-leaking variables."""

    job: Job
    query: Job
    odds: Float32Array
    cause: str | None


class HoldoutEvaluation:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.faults = data.model.faults
        self._leaking_variables = {
            spec.name
            for spec in data.model.entries.values()
            if spec.role is Role.FAULT or (spec.role is Role.HIDDEN and spec.test is None)
        }
        self.examples = list(self._sample_examples(data.holdout_weights, MAX_EXAMPLE_COUNT))
        self._queries = self._compile_jobs([example.query for example in self.examples])

    def compute_accuracy(self, live: FloatArray, candidate: FloatArray) -> Accuracy | None:
        rows = [row for row, example in enumerate(self.examples) if example.cause]
        weights = self.data.weights - self.data.holdout_weights
        sample = self._sample_examples(weights, MAX_BASELINE_EXAMPLE_COUNT)
        training = [example for example in sample if example.cause] if rows else []
        if not training:
            return None
        causes = np.array([self.examples[row].cause for row in rows])

        def score_parameters(parameters: FloatArray) -> float:
            top = self._queries.compute_fault_posteriors(parameters)[rows].argmax(axis=1)
            return float(np.mean(np.array(self.faults)[top] == causes))

        baseline = self._predict_naive_bayes(training, [self.examples[row] for row in rows])
        return Accuracy(
            cases=len(rows),
            live=score_parameters(live),
            candidate=score_parameters(candidate),
            naive_bayes=float(np.mean(causes == baseline)),
        )

    def compute_calibration(self, parameters: FloatArray) -> tuple[CalibrationBin, ...]:
        """Compare each fault's posterior given the query with that given the whole job."""
        jobs = self._compile_jobs([example.job for example in self.examples])
        predicted = self._queries.compute_fault_posteriors(parameters).ravel()
        observed = jobs.compute_fault_posteriors(parameters).ravel()
        frame = pd.DataFrame({"predicted": predicted, "observed": observed}, dtype=float)
        return tuple(
            CalibrationBin(
                suspects=len(rows), predicted=rows.predicted.mean(), observed=rows.observed.mean()
            )
            for _, rows in frame.groupby(np.digitize(predicted, BIN_EDGES))
            if len(rows) >= MIN_BIN_SIZE
        )

    def _predict_naive_bayes(
        self, training: list[EvaluationExample], examples: list[EvaluationExample]
    ) -> list[str]:
        rows = [
            self._extract_features(example.query) | {LABEL_COLUMN: example.cause}
            for example in training + examples
        ]
        frame = pd.DataFrame(rows, dtype="category")
        classifier = NaiveBayes.fit(frame[: len(training)], LABEL_COLUMN)
        return list(classifier.predict(frame[len(training) :]))

    def _extract_features(self, job: Job) -> dict[str, str | None]:
        model, features = self.data.model, dict[str, str | None]()
        for step in job.steps:
            if isinstance(step, Observe):
                features[step.observe] = step.state
            elif isinstance(step, Scan):
                features |= {item.variable: item.state for item in interpret_scan(model, step)}
        return features

    def _sample_examples(self, weights: FloatArray, max_count: int) -> Iterator[EvaluationExample]:
        """Yield a systematic sample of the records, in proportion to `weights`."""
        total = round(weights.sum())
        offsets = np.linspace(0, total, min(max_count, total), endpoint=False)
        for record, count in Counter(weights.cumsum().searchsorted(offsets, "right")).items():
            yield from [self._build_example(record)] * count

    def _build_example(self, record: int) -> EvaluationExample:
        model, jobs = self.data.model, self.data.jobs
        if record < len(jobs):
            sequence, _, (_, cause) = jobs.unique[record]
            job, odds = sequence.job, self.data.odds[record]
            causes = [cause] if cause else list(sequence.cures)
            visible = job.steps[: len(sequence.selection) + VISIBLE_TEST_COUNT]
        else:
            visible = findings = self.data.get_sheet_findings(record)
            job, odds = Job.model_construct(steps=findings), np.ones(len(self.faults), np.float32)
            causes = [
                step.observe
                for step in findings
                if model.entries[step.observe].role is Role.FAULT
                and model.is_abnormal(step.observe, step.state)
            ]
        steps = tuple(
            step
            for step in takewhile(lambda s: not isinstance(s, Repair | UnlistedRepair), visible)
            if not (isinstance(step, Observe) and step.observe in self._leaking_variables)
        )
        cause = causes[0] if len(causes) == 1 and causes[0] in model.entries else None
        return EvaluationExample(job, job.model_copy(update={"steps": steps}), odds, cause)

    def _compile_jobs(self, jobs: Sequence[Job]) -> LikelihoodTerm:
        """`jobs` has one for each of the `examples`."""
        batches = self.data.jobs.build_batches([(job.steps, job.intermittent) for job in jobs])
        odds = np.array([example.odds for example in self.examples], np.float32)
        return LikelihoodTerm(batches, odds.reshape(len(jobs), len(self.faults)))
