"""Draw next tokens from log-probabilities."""

import numpy as np

from msdf.config import Decoding


def draw(log_probs: np.ndarray, rows: np.ndarray, uniform: np.ndarray, decoding: Decoding) -> np.ndarray:
    """One token for each sample. log_probs: (rows, V). rows, uniform: (samples,), its row and a number in [0, 1)."""
    if decoding.temperature == 0:
        return log_probs.argmax(-1)[rows]
    count = min(decoding.top_k or log_probs.shape[1], log_probs.shape[1])
    each = np.arange(len(log_probs))[:, None]
    top = np.argpartition(log_probs, -count, -1)[:, -count:]
    top = top[each, np.argsort(-log_probs[each, top], -1, kind="stable")]
    best = log_probs[each, top].astype(np.float64)
    weights = np.exp((best - best[:, :1]) / decoding.temperature)
    totals = weights.cumsum(-1)
    # The nucleus ends with the token that carries the total past top_p.
    in_nucleus = totals - weights < decoding.top_p * totals[:, -1:]
    mass = (totals * in_nucleus).max(-1)
    return top[rows, (totals[rows] <= (uniform * mass[rows])[:, None]).sum(-1)]
