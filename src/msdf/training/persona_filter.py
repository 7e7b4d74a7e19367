"""Section 3.3's filters for persona data. The paper drops such examples at random, at a rate it doesn't give."""

from collections.abc import Sequence
from random import Random

import numpy as np

from msdf.dialog import Dialog, Message
from msdf.text.words import split_words
from msdf.training.word2vec import word_vectors

LEAST_SIMILARITY = 0.7
LONGEST_REPLY = 40
OVERUSED_TOPIC = "工作"
DROP_RATE = 0.5


class PersonaFilter:
    def __init__(self, dialogs: Sequence[Dialog], seed: int) -> None:
        texts = (text for dialog in dialogs for text in (*dialog.persona, *(m.content for m in dialog.messages)))
        self._vectors = word_vectors([split_words(text) for text in dict.fromkeys(texts)], seed)
        self._random = Random(seed)

    def __call__(self, before: Dialog, reply: Message) -> bool:
        """Whether to keep this turn."""
        reasons = (
            self.similarity(reply.content, before.persona) < LEAST_SIMILARITY,
            len(reply.content) > LONGEST_REPLY,
            OVERUSED_TOPIC in before.question + reply.content,
        )
        return not any(reason and self._random.random() < DROP_RATE for reason in reasons)

    def similarity(self, reply: str, persona: Sequence[str]) -> float:
        """The cosine of mean word vectors, against the closest persona sentence."""
        vector = self._mean(reply)
        return max((float(np.sum(vector * self._mean(sentence))) for sentence in persona), default=0.0)

    def _mean(self, text: str) -> np.ndarray:
        """Of unit length, or zero where no word is known."""
        total = np.sum([self._vectors[word] for word in split_words(text) if word in self._vectors], axis=0)
        return total / max(np.linalg.norm(total), 1e-12)
