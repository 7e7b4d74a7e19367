"""Section 3.3's placeholders: the user's name and the dialog's topics become one token each."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from msdf.dialog import Dialog
from msdf.text.tokenizer import TOPICS, Tokenizer, Tokens

NAME_KEYS = ("姓名", "名字", "称呼", "昵称", "name")


def user_name(dialog: Dialog) -> str:
    return next((value for key, value in dialog.profile_items() if key.strip().lower() in NAME_KEYS), "")


def name_pattern(name: str) -> str:
    """Match a name, but not inside a longer Latin word or number: `A1` is not in `A15`."""
    before = r"(?<![A-Za-z0-9])" if re.match(r"[A-Za-z0-9]", name[0]) else ""
    after = r"(?![A-Za-z0-9])" if re.match(r"[A-Za-z0-9]", name[-1]) else ""
    return before + re.escape(name) + after


class Placeholders:
    """Swaps one dialog's names for special tokens and back. Topics are numbered in the order of the goals."""

    def __init__(self, tokenizer: Tokenizer, topics: Sequence[str] = (), user: str = "") -> None:
        self.tokenizer = tokenizer
        self.topics = [topic for topic in topics if topic != user][:TOPICS]
        self.ids = {topic: tokenizer.special[f"[topic{number}]"] for number, topic in enumerate(self.topics, 1)}
        if user:
            self.ids[user] = tokenizer.special["[uname]"]
        self.names = {token: name for name, token in self.ids.items()}
        # A one-character name would match inside ordinary words.
        longest_first = sorted((name for name in self.ids if len(name) > 1), key=len, reverse=True)
        self._pattern = re.compile(f"({'|'.join(map(name_pattern, longest_first)) or '(?!)'})")
        self.encode = lru_cache(maxsize=1024)(self._encode)

    def _encode(self, text: str) -> Tokens:
        tokens: list[int] = []
        for index, part in enumerate(self._pattern.split(text)):
            tokens += [self.ids[part]] if index % 2 else self.tokenizer.encode(part)
        return tuple(tokens)

    def decode(self, tokens: Sequence[int]) -> str:
        """Restore the names. Any other special token is left out."""
        parts = []
        for is_text, group in groupby(tokens, lambda token: token < self.tokenizer.text_size):
            run = list(group)
            parts.append(self.tokenizer.decode(run) if is_text else "".join(self.names.get(t, "") for t in run))
        return "".join(parts)


def topics_of(dialog: Dialog) -> list[str]:
    """The knowledge's subjects: first those that the goals name, then the rest as they come."""
    goals = "\n".join(dialog.goals)
    subjects = dict.fromkeys(fact.subject for fact in dialog.knowledge if fact.subject)
    return sorted(subjects, key=lambda subject: goals.find(subject) % (len(goals) + 1))
