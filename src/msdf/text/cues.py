"""How much each line of a source bears on this turn. Cues steer attention, and decide what is cut to fit."""

from functools import lru_cache

from msdf.dialog import Dialog, Fact

CUES = 3
Cue = tuple[float, float, float]
_RECENT_MESSAGES, _LONGEST_MESSAGE = 40, 2000


@lru_cache(maxsize=8192)
def pairs(text: str) -> frozenset[str]:
    """Character pairs, which stand in for words in Chinese."""
    text = text.lower()
    return frozenset(text[index : index + 2] for index in range(max(len(text) - 1, 1)))


def share(part: frozenset[str], whole: frozenset[str] | set[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def message_cue(age: int, is_bot: bool) -> Cue:
    """(is the last message, is recent, is the bot's own), where the last message has age 0."""
    return float(age == 0), 0.7**age, float(is_bot)


class FactCues:
    """(is asked about, is on the current topic, is not yet said) for the facts of one turn."""

    def __init__(self, dialog: Dialog) -> None:
        texts = [message.content[-_LONGEST_MESSAGE:] for message in dialog.messages[-_RECENT_MESSAGES:]]
        self._history = "\n".join(texts)
        self._said = set().union(*map(pairs, texts))
        question = dialog.question[-_LONGEST_MESSAGE:]
        self._question, self._question_characters = pairs(question), frozenset(question.lower())
        subjects = {fact.subject for fact in dialog.knowledge if fact.subject}
        self._mentions = {name: at + len(name) for name in subjects if (at := self._history.rfind(name)) >= 0}
        self._latest = max(self._mentions.values(), default=-1)

    def __call__(self, fact: Fact) -> Cue:
        value = pairs(fact.value)
        if fact.predicate:
            asked = share(frozenset(fact.predicate.lower()), self._question_characters)
        else:
            asked = min(1.0, len(value & self._question) / 4)
        mention = self._mentions.get(fact.subject)
        topical = 0.0 if mention is None else 1.0 if mention == self._latest else 0.4
        return asked, topical, 1.0 - share(value, self._said)
