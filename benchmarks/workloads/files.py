"""Classification sets in a folder, each a NAME.npz that holds `y`, the labels from 0.

The features are `X`, rows by features, or a CSR matrix's `data`, `indices`, `indptr` and `shape`.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def sets_in(folder: str) -> list[Path]:
    """Return the paths of the sets. It serves as the type of a command's argument."""
    if not (paths := sorted(Path(folder).glob("*.npz"))):
        raise argparse.ArgumentTypeError(f"{folder} holds no .npz file")
    return paths


def read_set(path: Path, labels: str = "y") -> tuple[NDArray | csr_array, NDArray]:
    with np.load(path) as data:
        if "X" in data:
            return data["X"], data[labels]
        return csr_array((data["data"], data["indices"], data["indptr"]), data["shape"]), data[
            labels
        ]
