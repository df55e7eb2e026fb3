"""Forms of a design in which its units and origins cost no precision."""

import numpy as np


def balanced(X: np.ndarray) -> np.ndarray:
    """Return `X` with its columns at their typical size and its rows of equal length.

    That changes no sign or linear dependence, and keeps a wild row from hiding the others.
    """
    sizes = np.abs(X)
    X = X / [np.median(column[column > 0]) if column.any() else 1 for column in sizes.T]
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1)


def orthonormal(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `X @ T`, whose columns are orthonormal, and `T`.

    In that basis, neither a column's unit nor its distance from zero costs any precision.
    """
    basis, triangle = np.linalg.qr(X)
    return basis, np.linalg.inv(triangle)
