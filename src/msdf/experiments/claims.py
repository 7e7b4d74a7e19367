"""The paper's Table 2, and its claims tested on this project's rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from msdf.evaluation.report import Estimate, Report
from msdf.experiments.plan import BASELINES, MSDF, NO_COPY, NO_EXTRAS, NO_PRETRAINING, NO_SELECTOR

# SCORE, F1, BLEU-1, BLEU-2, DISTINCT-1, DISTINCT-2 on the competition's test set B.
PAPER = {
    "Seq2Seq": (0.522, 22.33, 0.202, 0.096, 0.038, 0.100),
    "HRED": (0.565, 23.66, 0.220, 0.108, 0.038, 0.105),
    "DialoGPT": (0.373, 17.05, 0.141, 0.061, 0.079, 0.313),
    "BERT-GPT": (0.573, 24.51, 0.215, 0.113, 0.061, 0.214),
    MSDF.name: (0.934, 38.62, 0.333, 0.215, 0.057, 0.183),
    NO_SELECTOR.name: (0.872, 36.00, 0.314, 0.198, 0.051, 0.173),
    NO_EXTRAS.name: (0.705, 28.98, 0.271, 0.145, 0.049, 0.162),
}


class Claim(NamedTuple):
    """`nothing` is the figure at which there is no effect."""

    text: str
    paper: float | None
    here: Estimate
    nothing: float

    @property
    def verdict(self) -> str:
        _, low, high = self.here
        if high < self.nothing:
            return "Reversed"
        if low <= self.nothing:
            return "No effect shown"
        if self.paper is None:
            return "Helps"
        if low <= self.paper <= high:
            return "Holds"
        return f"Holds in direction, but {'smaller' if high < self.paper else 'larger'}"


def check_claims(reports: Mapping[str, Report]) -> list[Claim]:
    def samples(name: str, metric: str) -> np.ndarray:
        return reports[name].samples[metric]

    def f1_gain(text: str, paper: float | None, without: str) -> Claim:
        return Claim(text, paper, Estimate.of(samples(MSDF.name, "f1") - samples(without, "f1")), 0)

    # The best baseline is picked anew in each resample, so the interval allows for the pick.
    best = np.max([samples(row.name, "score") for row in BASELINES], 0).clip(min=1e-9)
    return [
        Claim("MSDF's SCORE over the best baseline's", 1.63, Estimate.of(samples(MSDF.name, "score") / best), 1),
        f1_gain("F1 gained from knowledge, goals and persona", 9.6, NO_EXTRAS.name),
        f1_gain("F1 gained from the selector", 2.6, NO_SELECTOR.name),
        Claim(
            "With history alone, SCORE over the best baseline's",
            1.23,
            Estimate.of(samples(NO_EXTRAS.name, "score") / best),
            1,
        ),
        f1_gain("F1 gained from copying", None, NO_COPY.name),
        f1_gain("F1 gained from pre-training, at equal time", None, NO_PRETRAINING.name),
    ]
