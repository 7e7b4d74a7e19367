"""The facts for this turn, and which of them the user asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msdf.dialog import Dialog, Fact, Message
from msdf.knowledge.base import Knowledge
from msdf.knowledge.columns import named_columns
from msdf.knowledge.names import Mention
from msdf.text import wording
from msdf.text.tokenizer import TOPICS

_LOOK_BACK = 12
_LONGEST_QUESTION = 400
_SHOWN_PASSAGES, _ALL_PASSAGES = 3, 16
# Shares of a question that a passage must cover to be shown to the model, and to count as its answer.
_RELATED, _ANSWERS = 0.3, 0.5


@dataclass(frozen=True)
class Finding:
    facts: list[Fact] = field(default_factory=list)
    """What the generator reads."""
    asked: list[list[Fact]] = field(default_factory=list)
    """A reply must state one fact of each group."""
    lookup: bool = False
    """The reply must say nothing besides."""
    unsure_column: bool = False
    """No column was spelt out, so the generator picks one from the row."""
    unsure_row: bool = False
    """The name was shortened or mistyped, so the reply must give it in full."""
    stored_answer: Fact | None = None
    choices: list[str] = field(default_factory=list)
    missing: bool = False


def find(dialog: Dialog, shared: Knowledge | None = None) -> Finding:
    """Look in the dialog's own knowledge and in `shared`, which many dialogs use."""
    bases = [base for base in (Knowledge(dialog.knowledge), shared) if base and base.facts]
    if not bases:
        return Finding()
    search = _Search(dialog, bases)
    return search.toward_goals() if dialog.goals or not dialog.question else search.answer()


class _Search:
    def __init__(self, dialog: Dialog, bases: Sequence[Knowledge]) -> None:
        self.dialog, self.bases = dialog, bases
        self.question = wording.fold(dialog.question[-_LONGEST_QUESTION:])
        self.mentions = self._named_in(self.question)
        self.rest = _without(self.question, (mention.text for mention in self.mentions))
        self.asking = wording.is_question(self.rest)
        self.personal = wording.is_personal(self.rest)

    def toward_goals(self) -> Finding:
        """The bot leads, so it reads every topic in play, and a question binds it only where it is plain."""
        subjects = _subjects(self.mentions or self._earlier())
        goals = wording.fold("\n".join(self.dialog.goals))
        if sum(len(base.rows) for base in self.bases) <= TOPICS:
            facts = [fact for base in self.bases for fact in base.facts if fact.subject]
        else:
            in_play = [*subjects, *_subjects(self._named_in(goals))] or [next(iter(b.rows), "") for b in self.bases]
            facts = self._rows(list(dict.fromkeys(in_play))[:TOPICS])
        loose = [fact for base in self.bases for fact in base.loose]
        if len(loose) > _ALL_PASSAGES:
            loose = [fact for text in (self.question, goals) for _, fact in self._passages(text)]
        asked: list[list[Fact]] = []
        if self.asking and not self.personal and len(subjects) == 1:
            row = self._rows(subjects)
            columns = named_columns(self.rest, dict.fromkeys(fact.predicate for fact in row), least_share=1)
            asked = [[fact for fact in row if fact.predicate == column] for column in columns]
        return Finding(facts + loose, asked)

    def answer(self) -> Finding:
        """With no goals the bot only answers, so it reads what was asked about and nothing else."""
        passages = self._passages(self.question)
        best_share, best = passages[0] if passages else (0.0, None)
        about_rows = self._about_rows()
        if about_rows and about_rows.asked and not about_rows.unsure_column and (self.mentions or best_share < 0.8):
            return about_rows
        if best and best_share >= _ANSWERS and best.predicate:
            return Finding([best], stored_answer=best)
        sentences = [fact for share, fact in passages if share >= _RELATED and not fact.predicate]
        if best and best_share >= _ANSWERS and self.asking and not self.personal:
            return Finding([best], [[best]], lookup=True)
        if about_rows and not about_rows.missing:
            return about_rows
        wants_fact = bool(about_rows) or (
            self.asking and not self.personal and len("".join(wording.content(self.rest))) > 1
        )
        if wants_fact and not self.mentions and (held := [f for base in self.bases for f in base.holding(self.rest)]):
            facts = held[:_SHOWN_PASSAGES]  # as in 林一演过什么, where 林一 is only a value
            return Finding(facts, [[fact] for fact in facts], lookup=True, unsure_row=True)
        if wants_fact and sentences:
            return Finding(sentences, [sentences], lookup=True, unsure_column=True)
        return Finding(sentences, missing=wants_fact)

    def _about_rows(self) -> Finding | None:
        mentions, rest = self.mentions, self.rest
        spelt = [name for base in self.bases for name in base.columns if name in rest]
        leftover = wording.content(_without(rest, spelt))
        if not mentions and not self.personal and (self.asking or spelt or len(leftover) == 1):
            mentions = self._resembling(leftover)
            rest = _without(rest, (mention.text for mention in mentions))
        if mentions and not wording.content(rest) and (question := self._last_question()):
            rest = question  # 那B呢 and the answer to "which one?" go on with the last question
        elif not mentions:
            if not (self.asking or spelt) or (self.personal and not wording.points_back(rest)):
                return None
            mentions = self._earlier() or self._only_row()
            if not self._is_follow_up(rest, self._rows(_subjects(mentions)[:TOPICS])):
                return Finding(missing=True) if spelt and self.asking else None
            mentions = mentions or self._any_row(rest)
            if not mentions:
                return None
        if unclear := next((mention for mention in mentions if len(mention.subjects) > 1), None):
            said = [name for name in unclear.subjects if _gloss_is_in(name, rest)]
            if len(said) != 1:
                return Finding(choices=unclear.subjects)
            mentions = [Mention(unclear.text, said, exact=False) if m is unclear else m for m in mentions]
        return self._from_rows(mentions, rest)

    def _from_rows(self, mentions: list[Mention], rest: str) -> Finding:
        rows = self._rows(_subjects(mentions)[:TOPICS])
        columns = named_columns(rest, dict.fromkeys(fact.predicate for fact in rows), least_share=0.3)
        unsure_row = not all(mention.exact for mention in mentions)
        asking = wording.is_question(rest) or not wording.content(_without(rest, columns.values()))
        if columns and asking:
            facts = [fact for fact in rows if fact.predicate in columns]
            return Finding(facts, [[fact] for fact in facts], lookup=True, unsure_row=unsure_row)
        if not asking or wording.is_personal(rest):
            return Finding(rows)
        if any(len(name) > 1 and name in rest for base in self.bases for name in base.columns):
            return Finding(missing=True)  # other rows have that column, and this one's cell is empty
        return Finding(rows, [rows], lookup=True, unsure_column=True, unsure_row=unsure_row)

    def _is_follow_up(self, rest: str, rows: list[Fact]) -> bool:
        """It is, unless what remains of the question could be the name of a thing that the knowledge lacks."""
        predicates = {fact.predicate for fact in rows} or {name for base in self.bases for name in base.columns}
        columns = named_columns(rest, sorted(predicates), least_share=0.3)
        leftover = "".join(wording.content(_without(rest, columns.values())))
        return bool(columns or leftover) and (
            wording.points_back(rest) or len(leftover) <= 1 or self._opens_asking(rest)
        )

    @staticmethod
    def _opens_asking(rest: str) -> bool:
        """`有天窗吗` has no subject, where `宝马有天窗吗` has."""
        return rest.removeprefix("那").startswith(
            ("有", "是", "多", "几", "能", "可以", "在", "哪", "什么", "怎么", "支持")
        )

    def _any_row(self, rest: str) -> list[Mention]:
        """A column asked of no row in particular may be of any row that has it."""
        subjects = [subject for base in self.bases for subject in base.rows]
        spelt = any(name in rest for base in self.bases for name in base.columns)
        return [Mention("", subjects)] if spelt else []

    def _only_row(self) -> list[Mention]:
        alone = sum(len(base.rows) for base in self.bases) == 1
        return [Mention("", [*base.rows]) for base in self.bases if base.rows] if alone else []

    def _earlier(self) -> list[Mention]:
        """What was last talked about. If that was before the last exchange, the user may mean something else."""
        for age, message in enumerate(reversed(self.dialog.messages[-_LOOK_BACK:-1])):
            subjects = list(dict.fromkeys(fact.subject for fact in message.facts if fact.subject))
            if not subjects and (mentions := self._named_in(wording.fold(message.content[-_LONGEST_QUESTION:]))):
                subjects = self._topics_among(mentions, self.dialog.messages[-3 - age : -2 - age])
            if subjects:
                return [Mention("", subjects, exact=age < 2)]
        return []

    def _topics_among(self, mentions: list[Mention], before: Sequence[Message]) -> list[str]:
        """A name that is only a value in an answer, such as a place nearby, doesn't become the topic."""
        asked = [m for message in before for m in self._named_in(wording.fold(message.content[-_LONGEST_QUESTION:]))]
        rows = self._rows(_subjects([*asked, mentions[0]])[:TOPICS])
        values = "\n".join(wording.fold(fact.value) for fact in rows)
        topics = [mention for mention in mentions if mention.text not in values]
        return _subjects(topics or (mentions if self.dialog.goals or not asked else asked))

    def _last_question(self) -> str:
        for message in reversed(self.dialog.messages[-_LOOK_BACK:-1]):
            text = wording.fold(message.content[-_LONGEST_QUESTION:])
            text = _without(text, (mention.text for mention in self._named_in(text)))
            if message.role == "user" and wording.content(text):
                return text if wording.is_question(text) and not wording.is_personal(text) else ""
        return ""

    def _named_in(self, text: str) -> list[Mention]:
        found: dict[str, list[str]] = {}
        for mention in (mention for base in self.bases for mention in base.names.named_in(text)):
            found[mention.text] = list(dict.fromkeys(found.get(mention.text, []) + mention.subjects))
        # In a large graph, everyday words such as 作者 or 什么 are names too. They yield to a longer name.
        common = [name for name in found if not wording.content(name) or any(name in b.columns for b in self.bases)]
        longest = max(map(len, found.keys() - common), default=0)
        kept = [name for name in found if name not in common and (len(name) > 1 or longest == 1)]
        return [Mention(name, found[name]) for name in kept]

    def _resembling(self, phrases: list[str]) -> list[Mention]:
        for phrase in phrases[:3]:
            # The last character may be a verb or an adjective, as in 揽月贵吗.
            for stem in (phrase, phrase[:-1]) if not phrase[-1].isascii() else (phrase,):
                for base in self.bases:
                    if mention := base.names.resembling(stem):
                        return [mention]
        return []

    def _rows(self, subjects: Iterable[str]) -> list[Fact]:
        return [fact for subject in subjects for base in self.bases for fact in base.rows.get(subject, ())]

    def _passages(self, question: str) -> list[tuple[float, Fact]]:
        found = [match for base in self.bases for match in base.passages.search(question, _SHOWN_PASSAGES)]
        return sorted(found, key=lambda match: -match[0])[:_SHOWN_PASSAGES]


def _subjects(mentions: Iterable[Mention]) -> list[str]:
    return list(dict.fromkeys(subject for mention in mentions for subject in mention.subjects))


def _without(text: str, parts: Iterable[str]) -> str:
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = text.replace(part, "·")
    return text


def _gloss_is_in(subject: str, text: str) -> bool:
    gloss = wording.fold(subject.removeprefix(wording.without_gloss(subject)).strip(" （）()").replace(" ", "·"))
    return bool(gloss) and all(part in text for part in gloss.split("·"))
