"""The shop's descriptions with their confirmed causes, as training data for the classifier."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from garage.diagnosis.classifier import compute_log_likelihoods, prepare_classifier
from garage.diagnosis.classifier.training import MAX_SHOP_TEXT_COUNT, MAX_SHOP_TEXT_LENGTH
from garage.diagnosis.learning.acceptance import compare_versions
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.report import VersionComparison
from garage.diagnosis.model import Model
from garage.diagnosis.scan_evidence import list_unlisted_code_texts
from garage.diagnosis.training_text import UNKNOWN_CAUSE, TrainingText

MAX_COMPARISON_COUNT = 300


def collect_training_texts(data: Dataset) -> tuple[TrainingText, ...]:
    """Return the texts of the first usable records with a known cause, in reverse order.

    The shop's newest cases are read first, so they end up last. A text includes the makers' codes
    that the model does not list.
    """
    model, texts = data.model, []
    has_unlisted_codes = cache(lambda sequence: bool(list_unlisted_code_texts(model, sequence.job)))
    for member in data.jobs.members:
        sequence, vehicle, (_, cause) = data.jobs.unique[member.record]
        causes = (cause,) if cause else sequence.cures
        if len(causes) != 1 or not data.weights[member.record]:
            continue
        if not (member.text or has_unlisted_codes(sequence)):
            continue
        codes = list_unlisted_code_texts(
            model, sequence.job.model_copy(update={"vehicle": vehicle})
        )
        if text := ". ".join(filter(None, (member.text.strip(), *codes))):
            example = TrainingText(
                text=text[:MAX_SHOP_TEXT_LENGTH],
                faults=(causes[0] if causes[0] in model.entries else UNKNOWN_CAUSE,),
                complaints=tuple(
                    step.observe
                    for step in sequence.complaints
                    if model.is_abnormal(step.observe, step.state)
                ),
            )
            texts.append(example)
            if len(texts) == MAX_SHOP_TEXT_COUNT:
                break
    return tuple(reversed(texts))


def compare_classifiers(live: Model, candidate: Model) -> tuple[VersionComparison, ...]:
    """Train the candidate's classifier, and compare it on the texts that both were trained on.

    Neither has an advantage there, so a loss means that the new labels contradict the old.
    """
    prepare_classifier(candidate)
    retained = set(candidate.training_texts)
    shared: Sequence[TrainingText] = [text for text in live.training_texts if text in retained]
    shared = shared[-MAX_COMPARISON_COUNT:]
    before, after = (compute_log_likelihoods(model, shared) for model in (live, candidate))
    comparison = compare_versions(
        "Earlier descriptions", np.ones(len(shared)), before, before, after
    )
    return (comparison,) if comparison else ()
