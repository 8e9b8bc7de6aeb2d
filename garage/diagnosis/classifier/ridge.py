"""Kernel ridge regression from a text to many labels, with one Cholesky factorization for all.

The kernel is the cosine of TF-IDF features plus a multiple of the squared cosine of centered
sentence embeddings. Without an encoder the embeddings have no columns, and that term is zero.
"""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy import linalg
lazy from scipy.sparse import csr_array, hstack

from garage.bayes.arrays import Float32Array
from garage.diagnosis.classifier import features
from garage.diagnosis.classifier.postings import InvertedIndex, add_row_products, add_weighted_rows

# Features in more than this fraction of the texts are cheaper to multiply as dense columns.
DENSE_FRACTION = 0.02
GRAM_BATCH_SIZE = 1000
EMBEDDING_KERNEL_WEIGHT = 0.7


class RidgeModel(NamedTuple):
    """The training texts as an inverted index (CSR, a row per feature) and as embeddings."""

    offsets: NDArray[np.int32]
    text_indices: NDArray[np.int32]
    values: Float32Array
    embeddings: Float32Array
    mean_embedding: Float32Array
    coefficients: Float32Array

    @property
    def inverted_index(self) -> InvertedIndex:
        return InvertedIndex(self.offsets, self.text_indices, self.values)

    def vectorize(self, texts: Sequence[str]) -> features.FeatureRows:
        """Return the TF-IDF rows of `texts`. Their dot products are cosine similarities."""
        counts = features.count_features(texts)
        document_counts = self.offsets[counts.indices + 1] - self.offsets[counts.indices]
        idf = features.compute_idf(document_counts, len(self.coefficients))
        return features.weight_features(counts, idf)

    def predict(self, text: str, embedding: Float32Array) -> Float32Array:
        """Return the score of each label for `text`."""
        row, kernel = self.vectorize([text]), np.zeros(len(self.coefficients), np.float32)
        add_weighted_rows(self.inverted_index, row.indices, row.values, kernel)
        kernel += _compare_embeddings(_normalize(embedding - self.mean_embedding), self.embeddings)
        scores: Float32Array = kernel @ self.coefficients
        return scores

    def attribute_words(self, text: str, label_indices: Sequence[int]) -> Float32Array:
        """Return each word's part of the TF-IDF term: a row per word, a column per label."""
        row, words = self.vectorize([text]), features.hash_text(text)
        weights = np.zeros((len(row.indices), len(label_indices)), np.float32)
        coefficients = self.coefficients.take(label_indices, axis=1)
        add_row_products(self.inverted_index, row.indices, coefficients, weights)
        columns = np.searchsorted(row.indices, [index for word in words for index in word])
        fractions = row.values[columns] / np.bincount(columns)[columns].astype(np.float32)
        starts = np.cumsum([0, *map(len, words)])[:-1]
        contributions: Float32Array = np.add.reduceat(fractions[:, None] * weights[columns], starts)
        return contributions


def fit_ridge(
    texts: Sequence[str], embeddings: Float32Array, targets: Float32Array, penalty: float
) -> tuple[RidgeModel, Float32Array]:
    """Fit `targets`, which has a row per text, with an L2 `penalty`.

    Also return the Cholesky factor, in LAPACK's rectangular full packed format, for `extend_ridge`.
    """
    counts = features.count_features(texts)
    document_counts = np.bincount(counts.indices, minlength=features.FEATURE_COUNT)
    idf = features.compute_idf(document_counts[counts.indices], len(texts))
    shape = len(texts), features.FEATURE_COUNT
    postings = csr_array(tuple(features.weight_features(counts, idf)), shape).T.tocsr()
    mean_embedding = embeddings.mean(axis=0)
    embeddings = _normalize(embeddings - mean_embedding)
    gram = _compute_gram(postings, embeddings, document_counts > DENSE_FRACTION * len(texts))
    gram[np.diag_indices_from(gram)] += penalty
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    coefficients = np.ascontiguousarray(linalg.cho_solve(factor, targets, check_finite=False))
    regression = RidgeModel(
        postings.indptr, postings.indices, postings.data, embeddings, mean_embedding, coefficients
    )
    return regression, linalg.lapack.strttf(factor[0])[0]


def extend_ridge(
    base: RidgeModel,
    factor: Float32Array,
    texts: Sequence[str],
    embeddings: Float32Array,
    targets: Float32Array,
    is_new_label: NDArray[np.bool_],
    penalty: float,
) -> RidgeModel:
    """Add k `texts` and some labels to `base` of n texts, by the Schur complement, in O(k n^2).

    `targets` has n + k rows. The IDF weights and the mean embedding remain those of `base`.
    """
    base_count = len(base.coefficients)

    def solve_base(right_side: Float32Array) -> Float32Array:
        solution: Float32Array = linalg.lapack.spftrs(base_count, factor, right_side)[0]
        return solution

    rows = csr_array(tuple(base.vectorize(texts)), (len(texts), features.FEATURE_COUNT))
    base_postings = csr_array(base.inverted_index[::-1], (features.FEATURE_COUNT, base_count))
    postings = hstack([base_postings, rows.T.tocsr()], "csr")
    embeddings = _normalize(embeddings - base.mean_embedding)
    all_embeddings = np.vstack([base.embeddings, embeddings])
    kernel = (rows @ postings).toarray() + _compare_embeddings(embeddings, all_embeddings)
    cross, corner = np.hsplit(kernel, [base_count])
    corner[np.diag_indices_from(corner)] += penalty

    coefficients = np.empty_like(targets)
    old, new = np.vsplit(coefficients, [base_count])
    old[:, ~is_new_label] = base.coefficients
    old[:, is_new_label] = solve_base(targets[:base_count, is_new_label])
    projection = solve_base(cross.T)
    new[:] = linalg.solve(corner - cross @ projection, targets[base_count:] - cross @ old)
    old -= projection @ new
    return RidgeModel(
        postings.indptr,
        postings.indices,
        postings.data,
        all_embeddings,
        base.mean_embedding,
        coefficients,
    )


def _compute_gram(
    postings: csr_array, embeddings: Float32Array, is_dense: NDArray[np.bool_]
) -> Float32Array:
    dense, sparse = postings[is_dense].toarray(), postings[~is_dense]
    gram: Float32Array = dense.T @ dense
    sparse_rows = sparse.T.tocsr()
    for batch in batched(range(len(gram)), GRAM_BATCH_SIZE, strict=False):
        rows = slice(batch[0], batch[-1] + 1)
        gram[rows] += (sparse_rows[rows] @ sparse).toarray()
        gram[rows] += _compare_embeddings(embeddings[rows], embeddings)
    return gram


def _compare_embeddings(queries: Float32Array, embeddings: Float32Array) -> Float32Array:
    kernel: Float32Array = np.square(queries @ embeddings.T)
    kernel *= EMBEDDING_KERNEL_WEIGHT
    return kernel


def _normalize(vectors: Float32Array) -> Float32Array:
    normalized: Float32Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return normalized
