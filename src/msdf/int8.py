"""Matrices as int8, with one scale for each row."""

from collections.abc import Mapping

import numpy as np

SCALE = ":scale"
# Narrower layers, such as the copy gate, gain no time from int8.
NARROWEST = 32
# x86 processors without VNNI add pairs of products in 16 bits, which overflows with weights past 64.
_LARGEST_WEIGHT = 64


def as_int8(weights: Mapping[str, np.ndarray], name: str) -> tuple[np.ndarray, np.ndarray]:
    """A matrix (rows, columns) and its scales (rows,), whichever way it is stored."""
    if name + SCALE in weights:
        return weights[name], weights[name + SCALE]
    weight = weights[name].astype(np.float32)
    scale = np.abs(weight).max(1).clip(min=1e-12) / _LARGEST_WEIGHT
    return np.rint(weight / scale[:, None]).astype(np.int8), scale


def as_floats(weights: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if name + SCALE in weights:
        return weights[name] * weights[name + SCALE][:, None]
    return weights[name].astype(np.float32)
