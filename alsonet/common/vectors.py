"""Vectors of length 1."""

import numpy as np


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """Along the last axis, in float32. A vector of zeros stays so."""
    floats = vectors.astype(np.float32, copy=False)
    return np.asarray(floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-12))
