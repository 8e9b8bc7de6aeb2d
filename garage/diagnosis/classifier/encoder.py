"""Sentence embeddings from the pretrained all-MiniLM-L6-v2, a BERT encoder, run in NumPy."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
lazy import huggingface_hub
lazy from tokenizers import Tokenizer

from garage.bayes.arrays import Float32Array
from garage.errors import InputError
from garage.jit import find_cache_directory

MODEL_NAME = "sentence-transformers/all-MiniLM-L6-v2"
# The shipped embeddings of the training texts were computed with this revision.
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
FILE_NAMES = ("tokenizer.json", "model.safetensors")
LAYER_COUNT, HEAD_COUNT, WIDTH = 6, 12, 384
# The length that the model was trained on. More tokens cost time and gained no accuracy.
MAX_TOKEN_COUNT = 128
MISSING_NOTICE = (
    f"The text encoder {MODEL_NAME} is not installed, so descriptions are read less well. "
    "Run `garage init` with internet access, or set GARAGE_ENCODER to a directory with its files."
)


class Encoder:
    """The forward pass, with mean pooling. Safe to share between threads."""

    def __init__(self, directory: Path) -> None:
        self._weights = _map_weights(directory / FILE_NAMES[1])
        self._tokenizer = Tokenizer.from_file(str(directory / FILE_NAMES[0])).compile()
        # A description is classified again with its codes appended, often past the last token.
        self._encode_cached = lru_cache(maxsize=64)(self._encode_tokens)

    def encode(self, text: str) -> Float32Array:
        """Return the unit-length embedding of the first `MAX_TOKEN_COUNT` tokens of `text`."""
        valid_text = text.encode(errors="replace").decode()
        *ids, separator = self._tokenizer.encode(valid_text, padding=None, truncation=None).ids
        return self._encode_cached((*ids[: MAX_TOKEN_COUNT - 1], separator))

    def _encode_tokens(self, ids: tuple[int, ...]) -> Float32Array:
        hidden = self._weights["embeddings.word_embeddings.weight"][list(ids)]
        hidden += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        hidden += self._weights["embeddings.token_type_embeddings.weight"][0]
        hidden = self._normalize_layer(hidden, "embeddings")
        for index in range(LAYER_COUNT):
            hidden = self._apply_layer(hidden, f"encoder.layer.{index}")
        pooled: Float32Array = hidden.mean(axis=0)
        return pooled / np.linalg.norm(pooled)

    def _apply_layer(self, hidden: Float32Array, layer: str) -> Float32Array:
        query, key, value = (
            self._apply_linear(hidden, f"{layer}.attention.self.{name}")
            .reshape(len(hidden), HEAD_COUNT, -1)
            .swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        attention = (query * (WIDTH // HEAD_COUNT) ** -0.5) @ key.mT
        attention -= attention.max(axis=-1, keepdims=True)
        np.exp(attention, out=attention)
        context = attention @ value / attention.sum(axis=-1, keepdims=True)
        context = context.swapaxes(0, 1).reshape(hidden.shape)
        hidden += self._apply_linear(context, f"{layer}.attention.output.dense")
        hidden = self._normalize_layer(hidden, f"{layer}.attention.output")
        inner = _apply_gelu(self._apply_linear(hidden, f"{layer}.intermediate.dense"))
        hidden += self._apply_linear(inner, f"{layer}.output.dense")
        return self._normalize_layer(hidden, f"{layer}.output")

    def _apply_linear(self, inputs: Float32Array, name: str) -> Float32Array:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _normalize_layer(self, hidden: Float32Array, name: str) -> Float32Array:
        hidden -= hidden.mean(axis=1, keepdims=True)
        hidden /= np.sqrt(np.vecdot(hidden, hidden)[:, None] / WIDTH + 1e-12)
        hidden *= self._weights[f"{name}.LayerNorm.weight"]
        hidden += self._weights[f"{name}.LayerNorm.bias"]
        return hidden


def _map_weights(file: Path) -> dict[str, Float32Array]:
    """Memory-map the float32 tensors of a safetensors `file`, or raise `ValueError`.

    The format is a 64-bit header length, a JSON header, and the data. The `safetensors` library
    would copy all 90 MB, half of which are word embeddings that a text reads a few rows of.
    """
    content = np.asarray(np.memmap(file, mode="r"))
    data_offset = 8 + int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8:data_offset].tobytes()), content[data_offset:]
    return {
        name: data[slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
        for name, tensor in header.items()
        if tensor.get("dtype") == "F32"
    }


def _apply_gelu(inputs: Float32Array) -> Float32Array:
    """Return the tanh approximation of GELU, computed in one buffer since allocation dominates."""
    outputs = inputs * inputs
    outputs *= 0.0356774
    outputs += 0.7978846
    outputs *= inputs
    np.tanh(outputs, out=outputs)
    outputs += 1
    outputs *= inputs
    outputs *= 0.5
    return outputs


def find_encoder_directory() -> Path | None:
    """Return the directory with the encoder's files, or None if they are not installed."""
    if configured := os.environ.get("GARAGE_ENCODER"):
        if not _has_files(Path(configured)):
            raise InputError(f"GARAGE_ENCODER: {configured} lacks {' or '.join(FILE_NAMES)}.")
        return Path(configured)
    directory = _get_download_directory()
    return directory if directory and _has_files(directory) else None


@cache
def load_encoder() -> Encoder | None:
    """Return the installed encoder, if any. This never uses the network."""
    if not (directory := find_encoder_directory()):
        return None
    try:
        return Encoder(directory)
    except ValueError as error:
        raise InputError(f"The text encoder in {directory} is damaged: {error}") from None


def install_encoder(report: Callable[[str], None]) -> None:
    """Download the encoder unless it is installed. A failure is passed to `report`, not raised."""
    if find_encoder_directory():
        return
    if directory := _get_download_directory():
        report(f"Downloading the text encoder {MODEL_NAME} (90 MB, once).")
        with suppress(Exception):  # offline, the client raises errors of several libraries
            # This fails at once when offline, whereas a download retries for half a minute.
            url = huggingface_hub.hf_hub_url(MODEL_NAME, FILE_NAMES[0], revision=REVISION)
            huggingface_hub.get_hf_file_metadata(url)
            for name in FILE_NAMES:
                huggingface_hub.hf_hub_download(
                    MODEL_NAME, name, revision=REVISION, local_dir=directory
                )
    if not find_encoder_directory():
        report(MISSING_NOTICE)


def _get_download_directory() -> Path | None:
    return (cache_directory := find_cache_directory()) and cache_directory / "encoder"


def _has_files(directory: Path) -> bool:
    return all((directory / name).is_file() for name in FILE_NAMES)
