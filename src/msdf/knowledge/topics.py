"""The things that a conversation is about: those that a message names, and those that it goes on with."""

import re
from collections.abc import Iterable, Sequence

from msdf.dialog import Fact, Message
from msdf.knowledge.base import Knowledge
from msdf.knowledge.conditions import sets_bounds
from msdf.knowledge.matching import Matcher
from msdf.knowledge.names import Mention
from msdf.text import wording
from msdf.text.tokenizer import TOPICS

_LONGEST_MESSAGE = 400
# A request for some thing or other, whose answer names it.
SEEKING = re.compile(
    r"推荐(?!的?菜)|[找挑选](?:[一几个家款]|.{0,30}的)|介绍一[家个款]|来[一个杯份]|哪一?[个家款台套种门本位部辆间杯]"
)
_FOUND_NONE = re.compile("没有?(?:符合|找到)")
_KIND = re.compile("(?<=..)[课店家车款机房书]$")
_JOINING = "[和与跟、比或]|还是"


def heard(message: Message) -> str:
    return wording.fold(message.content[-_LONGEST_MESSAGE:])


def subjects_of(mentions: Iterable[Mention]) -> list[str]:
    return list(dict.fromkeys(subject for mention in mentions for subject in mention.subjects))


class Topics:
    def __init__(self, bases: Sequence[Knowledge], matcher: Matcher) -> None:
        self.bases, self.matcher = bases, matcher
        self.tables = [table for base in bases for table in base.tables]

    def rows(self, subjects: Sequence[str]) -> list[Fact]:
        facts = (fact for name in subjects[:TOPICS] for table in self.tables for fact in table.rows.get(name, ()))
        return list(dict.fromkeys(facts))

    def is_header(self, words: str) -> bool:
        return any(words in base.headers for base in self.bases)

    def named_in(self, text: str) -> list[Mention]:
        """Whole names alone."""
        found: dict[str, list[str]] = {}
        for mention in (mention for base in self.bases for mention in base.names.named_in(text)):
            found[mention.text] = list(dict.fromkeys(found.get(mention.text, []) + mention.subjects))
        # In a large graph, everyday words such as 作者 or 什么 are names too. They yield to a longer name.
        common = [name for name in found if not wording.content(name) or self.is_header(name)]
        kept = [name for name in found if name not in common and (len(name) > 1 or _stands_alone(name, text))]
        return [Mention(name, found[name]) for name in kept]

    def text_of(self, subjects: Sequence[str]) -> str:
        """All that their rows say, folded."""
        return wording.fold("\n".join(part[:2000] for fact in self.rows(subjects)[:200] for part in fact))

    def asked_about(self, question: str) -> tuple[list[Mention], list[str]]:
        """The rows that a question names in any way, and the names in it that no row has."""
        tagged = [n for n in self.matcher.read(question).names if wording.content(n) and not self.is_header(n)]
        whole, unknown = self.named_in(question), []
        longest = max((len(mention.text) for mention in whole), default=0)
        mentions = [m for m in whole if len(m.text) == longest or _is_meant(m.text, question, tagged)]
        for name in tagged:
            inside = [mention for mention in mentions if mention.text in name]
            if len(inside) > 1 or any(name in mention.text for mention in mentions):
                continue
            alike = self._resembling(name) or self._resembling(_KIND.sub("", name))
            if inside and (
                alike.subjects == inside[0].subjects if alike else not self._extends(name, inside[0], question)
            ):
                continue
            mentions = [*(mention for mention in mentions if mention not in inside), *filter(None, [alike])]
            unknown += [name] * (not alike)
        if not mentions and (alike := self._untagged(question, unknown)):
            return [alike], []
        return mentions, unknown

    def _extends(self, name: str, mention: Mention, question: str) -> bool:
        """抹茶拿铁 is not 拿铁, and 小满Plus is not 小满. But 红色小满 is 小满, if its row says 红色."""
        known = self.text_of(mention.subjects)
        before, after = (
            "" if part in known else "".join(wording.content(part)) for part in name.split(mention.text, 1)
        )
        if len(before) > 1 and len(mention.text) < 5:
            return True
        return len(after) > 1 if after.isascii() else len(after) > 2 and f"{name}的" in question

    def _untagged(self, question: str, unknown: Sequence[str]) -> Mention | None:
        """Words that the matcher didn't take for a name. They may be part of one by chance, so they need more."""
        phrases = wording.content(question)
        for phrase in (phrase for phrase in phrases[:6] if not self.is_header(phrase)):
            ends = [end for end in range(len(phrase), 1, -1) if end == len(phrase) or self.is_header(phrase[end:])]
            alike = next(filter(None, (self._resembling(phrase[:end]) for end in ends)), None)
            if not alike or any(alike.text in name and name != alike.text for name in unknown):
                continue
            before, _, after = question.partition(alike.text)
            is_most_of_it = 2 * len(alike.text) > len(wording.fold(wording.without_gloss(alike.subjects[0])))
            is_the_subject = phrases == [alike.text] or after.startswith(("的", "那", "这"))
            if (is_most_of_it or is_the_subject) and not wording.points_back(before + after[2:]):
                return alike
        return None

    def _resembling(self, phrase: str) -> Mention | None:
        return next(filter(None, (base.names.resembling(phrase) for base in self.bases)), None)

    def current(self, earlier: Sequence[Message]) -> list[str]:
        """What these messages were last about."""
        topic: list[str] = []
        asked = ""
        for at, message in enumerate(earlier):
            text = heard(message)
            mentions = self.named_in(text)
            if message.role == "user":
                asked, topic = text, subjects_of(mentions) or topic
                if topic and not mentions and at >= len(earlier) - 2 and not wording.points_back(text):
                    # A name that no row has ends the topic, unless the answer names a row.
                    topic = topic if all(name in self.text_of(topic) for name in self.matcher.read(text).names) else []
            elif stated := [fact.subject for fact in message.facts if fact.subject]:
                topic = list(dict.fromkeys(stated))
            elif SEEKING.search(asked) or SEEKING.search(text) or sets_bounds(asked):
                kept = [] if _FOUND_NONE.search(text) else topic
                topic = subjects_of(m for m in mentions if m.text not in asked) or subjects_of(mentions) or kept
            elif mentions:  # a name that is only a value in an answer, such as a place nearby, isn't the new topic
                values = self.text_of(topic)
                topic = subjects_of(mention for mention in mentions if mention.text not in values) or topic
        return topic


def _stands_alone(character: str, text: str) -> bool:
    """A name of one character is inside many words, so it must begin the phrase that it is in."""
    return any(phrase.startswith(character) for phrase in wording.content(text)[:1])


def _is_meant(name: str, question: str, tagged: Sequence[str]) -> bool:
    """Beside a longer name, a short one is often an everyday word that the knowledge happens to have."""
    is_listed = re.search(f"(?:{_JOINING}){re.escape(name)}|{re.escape(name)}(?:{_JOINING})", question)
    return bool(is_listed) or any(name in other or other in name for other in tagged)
