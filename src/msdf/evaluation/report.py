"""Figures by skill, their mean and the paper's SCORE, with bootstrap intervals and a paired test."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from msdf.errors import InputError
from msdf.evaluation import metrics
from msdf.evaluation.replies import Answer
from msdf.text.words import split_words

RESAMPLES = 1000
Samples = dict[str, np.ndarray]


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: np.ndarray) -> Estimate:
        """From the observed value, followed by its resampled ones."""
        return cls(float(samples[0]), *np.percentile(samples[1:], [2.5, 97.5]).tolist())


def resample(counts: np.ndarray, groups: Sequence[Any], seed: int = 0) -> Samples:
    """Each metric as observed and then on RESAMPLES draws of whole groups, since a dialog's turns are not independent.

    The draws depend only on the groups and the seed, so two systems' samples pair up.
    """
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    by_group = np.zeros((len(numbers), counts[0].size))
    np.add.at(by_group, [numbers[group] for group in groups], counts.reshape(len(counts), -1))
    random = np.random.default_rng(seed)
    draws = (
        np.bincount(random.integers(len(numbers), size=len(numbers)), minlength=len(numbers)) for _ in range(RESAMPLES)
    )
    totals = np.array([by_group.sum(0), *(weights @ by_group for weights in draws)])
    return metrics.from_counts(totals.reshape(-1, *counts.shape[1:]))


class Report:
    def __init__(self, answers: Sequence[Answer]) -> None:
        self.answers = answers
        self.skills: dict[str, dict[str, Any]] = {}
        self.skill_samples: dict[str, Samples] = {}
        for seed, skill in enumerate(dict.fromkeys(answer.skill for answer in answers)):
            own = [answer for answer in answers if answer.skill == skill]
            said, wanted = [split_words(a.reply) for a in own], [split_words(a.reference) for a in own]
            samples = resample(metrics.pair_counts(said, wanted), [(a.file, a.dialog) for a in own], seed)
            self.skill_samples[skill] = samples
            self.skills[skill] = {
                "turns": len(own),
                **metrics.score(said, wanted),
                "reference_distinct2": metrics.distinct(wanted, 2),
                "intervals": _intervals(samples),
                **_grounding(own),
            }
        mean = {name: np.mean([skill[name] for skill in self.skill_samples.values()], 0) for name in metrics.SUMMED}
        # The paper calls SCORE an average, but only this sum gives its Table 2.
        self.samples: Samples = mean | {"score": mean["f1"] / 100 + mean["bleu1"] + mean["bleu2"]}

    def summary(self) -> dict[str, Any]:
        """Means over the skills, then each skill's own figures."""
        pooled = ("distinct1", "distinct2", "reference_distinct2")
        return {
            "turns": len(self.answers),
            **{name: float(samples[0]) for name, samples in self.samples.items()},
            **{name: float(np.mean([skill[name] for skill in self.skills.values()])) for name in pooled},
            "intervals": _intervals(self.samples),
            **_grounding(self.answers),
            "skills": self.skills,
            "signature": self.answers[0].signature,
        }

    def against(self, other: Report) -> dict[str, dict[str, Any]]:
        """A paired bootstrap test of this system minus the other: each difference, its interval and a two-sided p."""
        if [(a.skill, a.dialog, a.reference) for a in self.answers] != [
            (a.skill, a.dialog, a.reference) for a in other.answers
        ]:
            raise InputError("the two systems answered different turns: evaluate both on the same files, in one order")
        results = {}
        for name, samples in self.samples.items():
            differences = samples - other.samples[name]
            value, low, high = Estimate.of(differences)
            as_far = np.sum(np.abs(differences[1:] - value) >= abs(value))
            results[name] = {"difference": value, "interval": [low, high], "p": float((as_far + 1) / (RESAMPLES + 1))}
        return results


def _grounding(answers: Sequence[Answer]) -> dict[str, Any]:
    judged = [answer.right_fact for answer in answers if answer.right_fact is not None]
    return {
        "right_fact": sum(judged) / len(judged) if judged else None,
        "unsupported": sum(answer.unsupported for answer in answers) / len(answers),
        "kinds": {kind: count / len(answers) for kind, count in Counter(a.kind for a in answers).most_common()},
    }


def _intervals(samples: Samples) -> dict[str, list[float]]:
    return {name: list(Estimate.of(values)[1:]) for name, values in samples.items()}
