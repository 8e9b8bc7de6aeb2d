"""The classifier's training set for a model, and its fitted regression."""

import csv
import hashlib
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from garage.bayes.arrays import Float32Array
from garage.diagnosis.classifier import embeddings, regression_cache
from garage.diagnosis.classifier.encoder import find_encoder_directory
from garage.diagnosis.classifier.ridge import RidgeModel, extend_ridge, fit_ridge
from garage.diagnosis.model import Model
from garage.diagnosis.training_text import NO_FAULT, UNKNOWN_CAUSE, TrainingText
from garage.paths import SEED_DATA

# The ridge penalty, chosen on development data.
PENALTY = 9.0
MAX_SHOP_TEXT_COUNT = 3000
MAX_SHOP_TEXT_LENGTH = 1500


def list_labels(model: Model) -> tuple[str, ...]:
    """Return the regression's labels: the faults, the two other outcomes, then the complaints."""
    return *model.faults, UNKNOWN_CAUSE, NO_FAULT, *model.complaints


@cached(LRUCache(3), condition=threading.Condition())
def prepare_classifier(model: Model) -> RidgeModel | None:
    """Return the regression for `model`, or None if it has no texts to learn from.

    Training is deterministic, so the result is cached on disk by content, and never stored with
    the shop's data. It is memory-mapped, which shares it between a server's workers.
    """
    if not _find_corpus_files(model.settings.text_corpus) and not model.training_texts:
        return None
    key = _compute_cache_key(model, list(_describe_variables(model)))
    return regression_cache.load_regression(key) or _train(model, key)


def _find_corpus_files(corpus_name: str) -> list[Path]:
    return sorted((SEED_DATA / f"{corpus_name}-synthetic-texts").glob("*.tsv"))


def list_base_texts(model: Model) -> list[TrainingText]:
    """Return the training texts that do not come from the shop's records."""
    corpus_files = _find_corpus_files(model.settings.text_corpus)
    return [*_read_corpus(corpus_files), *_describe_variables(model)]


def _read_corpus(files: Sequence[Path]) -> Iterator[TrainingText]:
    for file in files:
        with file.open(encoding="utf-8", newline="") as lines:
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
                complaints = tuple(filter(None, row["complaints"].split("|")))
                yield TrainingText(text=row["text"], faults=(row["fault"],), complaints=complaints)


def _describe_variables(model: Model) -> Iterator[TrainingText]:
    """Yield a text for each fault and complaint, so that one with no examples is still found."""
    for name in (*model.faults, *model.complaints):
        spec = model.entries[name]
        text = f"{name}. {spec.label}. {spec.description}"
        if spec.repair:
            yield TrainingText(text=f"{text} {spec.repair.title}", faults=(name,))
        else:
            yield TrainingText(text=text, faults=(), complaints=(name,))


def _list_shop_texts(model: Model) -> list[TrainingText]:
    return [
        example.model_copy(update={"text": example.text[:MAX_SHOP_TEXT_LENGTH]})
        for example in model.training_texts[-MAX_SHOP_TEXT_COUNT:]
    ]


def _train(model: Model, key: str) -> RidgeModel:
    """Fit the labels that the corpus has, then extend the fit to the others: the shop's own.

    The first part takes seconds and is cached, so that adding an entry does not repeat it.
    """
    corpus = list(_read_corpus(_find_corpus_files(model.settings.text_corpus)))
    corpus_labels = {name for example in corpus for name in _get_labels(example)}
    described: list[TrainingText] = []
    added: list[TrainingText] = []
    for example in _describe_variables(model):
        is_added = corpus and corpus_labels.isdisjoint(_get_labels(example))
        (added if is_added else described).append(example)
    shop_texts, labels = _list_shop_texts(model), list_labels(model)
    examples = [*shop_texts, *corpus, *described]
    targets = _build_targets([*examples, *added], labels, len(shop_texts))
    is_new_label = np.isin(labels, [name for example in added for name in _get_labels(example)])

    base_key = _compute_cache_key(model, described)
    base = regression_cache.load_regression(base_key)
    factor = regression_cache.load_factor(base_key)
    if base is None or factor is None:
        base_targets = targets[: len(examples), ~is_new_label]
        base, factor = fit_ridge(*_embed_examples(examples), base_targets, PENALTY)
        base = regression_cache.store_regression(base_key, base, factor)
    if not added:
        return base
    extended = extend_ridge(base, factor, *_embed_examples(added), targets, is_new_label, PENALTY)
    return regression_cache.store_regression(key, extended)


def _get_labels(example: TrainingText) -> tuple[str, ...]:
    return *example.faults, *example.complaints


def _build_targets(
    examples: Sequence[TrainingText], labels: Sequence[str], shop_text_count: int
) -> Float32Array:
    columns = {label: index for index, label in enumerate(labels)}
    targets = np.zeros((len(examples), len(columns)), np.float32)
    for row, example in zip(targets, examples, strict=True):
        row[[columns[name] for name in _get_labels(example) if name in columns]] = 1
    # Ridge scores grow with a label's frequency. The network supplies most of the prior instead.
    targets /= np.sqrt(targets[shop_text_count:].sum(axis=0).clip(min=1))
    return targets


def _embed_examples(examples: Sequence[TrainingText]) -> tuple[list[str], Float32Array]:
    texts = [example.text for example in examples]
    return texts, embeddings.embed_training_texts(texts)


def _compute_cache_key(model: Model, descriptions: Sequence[TrainingText]) -> str:
    digest = hashlib.sha256(bytes([find_encoder_directory() is None]))
    source_names = ("embeddings", "encoder", "features", "ridge", "training")
    corpus_files = _find_corpus_files(model.settings.text_corpus)
    for file in (*(Path(__file__).with_stem(name) for name in source_names), *corpus_files):
        digest.update(file.read_bytes())
    for example in (*_list_shop_texts(model), *descriptions):
        digest.update(example.model_dump_json().encode())
    return digest.hexdigest()[:20]
