"""Score the pool: by the consistency selector, and by how far each candidate agrees with the others."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from msdf.config import Decoding
from msdf.dialog import Dialog
from msdf.folder import ModelFolder
from msdf.runtime.engine import Engine
from msdf.text.arrays import selector_rows, stack_selector_rows
from msdf.text.layout import Layout


class Ranker:
    def __init__(self, folder: ModelFolder, engine: Engine) -> None:
        self._engine = engine
        self._selector = folder.selector
        if self._selector:
            config = self._selector.config
            self._layout = Layout(self._selector.tokenizer, config.limits, config.sources)

    def scores(self, dialog: Dialog, texts: Sequence[str], pool: Counter[str], decoding: Decoding) -> list[float]:
        """Higher is better. `pool` counts every text that was drawn, rejected or not."""
        scores = np.zeros(len(texts))
        if texts and decoding.agreement_weight:
            scores += decoding.agreement_weight * agreement(texts, pool)
        if texts and decoding.selector_weight and self._selector:
            scores += decoding.selector_weight * -np.logaddexp(0, -self.consistency(dialog, texts))
        return scores.tolist()

    def consistency(self, dialog: Dialog, texts: Sequence[str]) -> np.ndarray:
        """The selector's log-odds that each text follows the dialog."""
        assert self._selector is not None
        config, layout = self._selector.config, self._layout
        names = layout.names(dialog)
        history = [token for line in layout.history(dialog.messages, names) for token in line.tokens]
        candidates = [(len(history), names.encode(text)[: config.limits.reply]) for text in texts]
        rows = selector_rows(history, candidates, layout.tokenizer.special, config.masks == "causal")
        return self._engine.score(stack_selector_rows(rows)).ravel()[: len(texts)].astype(np.float64)


def agreement(texts: Sequence[str], pool: Counter[str]) -> np.ndarray:
    """Each text's mean character F1 against the other draws. What the model says most often is least often a slip."""
    characters = {text: Counter(text) for text in pool}

    def f1(one: str, other: str) -> float:
        return 2 * (characters[one] & characters[other]).total() / (len(one) + len(other))

    totals = [sum(draws * f1(text, other) for other, draws in pool.items()) - 1 for text in texts]
    return np.array(totals) / max(pool.total() - 1, 1)
