"""Embeddings of texts. Those of the shipped training texts are precomputed.

Encoding the whole corpus takes minutes, which would delay every install. After a change to it, run
`python -m benchmarks.embed_corpus`; until then the new texts are encoded at each training.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from garage.bayes.arrays import Float32Array
from garage.diagnosis.classifier.encoder import WIDTH, load_encoder
from garage.paths import SEED_DATA

PRECOMPUTED_FILE = SEED_DATA / "car-synthetic-texts" / "embeddings.npz"
# Components of a unit-length embedding stay within 0.3, so this scale fits them in 8 bits.
QUANTIZATION_SCALE = 400


@lru_cache(maxsize=4096)
def embed_text(text: str) -> Float32Array:
    """Return the embedding of `text`, which is empty if no encoder is installed."""
    encoder = load_encoder()
    return encoder.encode(text) if encoder else np.zeros(0, np.float32)


def embed_training_texts(texts: Sequence[str]) -> Float32Array:
    """Return a row for each of `texts`, encoding only those that are not precomputed."""
    if not load_encoder():
        return np.zeros((len(texts), 0), np.float32)
    with np.load(PRECOMPUTED_FILE) as stored:
        vectors = stored["vectors"].astype(np.float32) / QUANTIZATION_SCALE
        known = dict(zip(stored["keys"].tolist(), vectors, strict=True))
    rows = np.empty((len(texts), WIDTH), np.float32)
    for row, text in zip(rows, texts, strict=True):
        row[:] = known[key] if (key := _hash_text(text)) in known else embed_text(text)
    return rows


def write_precomputed(texts: Sequence[str]) -> None:
    """Replace `PRECOMPUTED_FILE` with the embeddings of `texts`."""
    vectors = (embed_training_texts(texts) * QUANTIZATION_SCALE).round().clip(-127, 127)
    keys = np.array([_hash_text(text) for text in texts], np.uint64)
    np.savez_compressed(PRECOMPUTED_FILE, keys=keys, vectors=vectors.astype(np.int8))


def _hash_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
