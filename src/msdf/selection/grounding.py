"""Reasons to reject a candidate."""

import re
from collections import Counter

from msdf.dialog import Dialog, Fact
from msdf.knowledge.finding import Finding
from msdf.selection.statements import states, states_exactly
from msdf.text import figures, wording

_TITLE_OR_WORD = re.compile(r"[《『]([^《》『』]+)[》』]|([A-Za-zÀ-ž]{3,})")
_CLAUSE = re.compile(r"[，。！？；!?;]|,(?!\d)")
_AGREEMENT = re.compile(r"\W*(?:是的|是啊|是呀|对|有的|有啊|有呀|嗯|当然|没错|好的)")
# Words that a plain answer may add to its facts.
_CONNECTIVES = re.compile(r"知道|位于|就|为|叫|由|于|您")
_BRACKETS = ("《》", "『』", "（）", "()", "“”", "[]")


def malformed(text: str, finished: bool, dialog: Dialog) -> str | None:
    """Faults that disqualify a reply under any settings."""
    if not text:
        return "empty"
    if not finished:
        return "cut off at the length limit"
    odd = {character for character in text if character == "\ufffd" or not character.isprintable()}
    if odd and not odd <= set("".join(dialog.source_texts())):
        return "holds a broken character"
    return None


class Grounding:
    """Checks candidates against one turn's sources."""

    def __init__(self, dialog: Dialog, finding: Finding) -> None:
        self._dialog, self._finding = dialog, finding
        self._sources = dialog.source_texts()
        # The user's figures may be repeated in talk, but never stand as the answer to their own question.
        told = [] if finding.asked else [m.content for m in dialog.messages[-6:] if m.role == "user"]
        self._figure_sources = [*self._sources, *told]
        self._known = wording.fold("\n".join([*self._sources, *(m.content for m in dialog.messages[-20:])]))
        self._said = {wording.fold(message.content) for message in dialog.messages[-8:]}

    def fault(self, text: str) -> str | None:
        checks = self._figure_fault, self._name_fault, self._answer_fault, self._lookup_fault, self._form_fault
        return next(filter(None, (check(text) for check in checks)), None)

    def facts_in(self, text: str) -> list[Fact]:
        """The facts that a reply rests on."""
        if self._finding.lookup:
            stated = [fact for fact in self._finding.facts if states_exactly(text, fact)]
            if self._finding.unsure_column and len(stated) > 1:
                # A value such as 是 or 5 turns up by chance, so there the column must be named too.
                return [fact for fact in stated if len(fact.value) > 2 or fact.predicate in text]
            return stated
        asked = {fact for group in self._finding.asked for fact in group}
        return [
            f for f in self._finding.facts if (len(f.value) > 2 or f in asked or f.value.isdigit()) and states(text, f)
        ]

    def agreed(self, pool: Counter[str], least_share: float) -> list[Fact] | None:
        """Where the generator picks the column: the fact that enough of the pool states, if any. Otherwise None."""
        if not self._finding.unsure_column:
            return None
        votes = Counter(fact for text in pool.elements() for fact in self._finding.facts if states(text, fact))
        return [fact for fact, count in votes.most_common(1) if count >= least_share * pool.total()]

    def _figure_fault(self, text: str) -> str | None:
        facts = self._dialog.knowledge
        for run in figures.runs(text):
            spelt = text[run[0].start : run[-1].end]
            holders = [source for source in self._figure_sources if figures.holds(source, run)]
            if not holders:
                return f"no source has the figure {spelt}"
            owners = {fact.subject for fact in facts if fact.value in holders}
            only_values = set(holders) <= {fact.value for fact in facts} - {fact.subject for fact in facts}
            sentence = re.split("[。！？]", text[: run[0].start])[-1]
            named = {fact.subject for fact in facts if fact.subject and fact.subject in sentence}
            if only_values and named and all(owners) and not any(owner in text for owner in owners):
                return f"gives the figure {spelt} to the wrong thing"
        return None

    def _name_fault(self, text: str) -> str | None:
        for title, word in _TITLE_OR_WORD.findall(text) if wording.has_chinese(text) else ():
            if wording.fold(title or word) not in self._known:
                return f"no source has the name {title or word}"
        return None

    def _answer_fault(self, text: str) -> str | None:
        finding = self._finding
        stated = self.facts_in(text) if finding.asked else []
        for group in finding.asked:
            if not any(fact in stated for fact in group):
                return f"doesn't state {group[0] if len(group) == 1 else 'any fact that was asked for'}"
        return None

    def _lookup_fault(self, text: str) -> str | None:
        """An answer from a table says whose value it gives and for which column, and adds nothing."""
        finding, question = self._finding, self._dialog.question
        if not finding.lookup:
            return None
        stated = self.facts_in(text)
        several_rows = len({fact.subject for fact in finding.facts}) > 1
        labelled = len({fact[:2] for fact in stated}) > 1 or finding.unsure_column or wording.is_yes_no(question)
        for fact in stated:
            lead = _CLAUSE.split(text.partition(fact.value.rstrip("。"))[0])[-1]
            if (finding.unsure_row and fact.subject not in text) or (several_rows and fact.subject not in lead):
                return f"doesn't say that it means {fact.subject}"
            if (labelled or len(fact.value) == 1) and fact.predicate not in lead:
                return f"doesn't say that {fact.value} is the {fact.predicate}"
        added = text
        for part in sorted((part.rstrip("。") for fact in stated for part in fact), key=len, reverse=True):
            added = added.replace(part, "，") if part else added
        if wording.is_yes_no(question) and _AGREEMENT.match(added):
            return "says yes, which the facts may not"
        # Only a date that was spelt out leaves figures behind, and those were checked.
        added = re.sub(r"\d+[年月日号]", "", added)
        if extra := wording.content(_CONNECTIVES.sub("，", added)):
            return f"adds what the facts don't say: {extra[0]}"
        return "asks instead of answering" if wording.is_question(added.replace("呢", "")) else None

    def _form_fault(self, text: str) -> str | None:
        if not self._finding.asked and len(text) > 6 and wording.fold(text) in self._said:
            return "repeats an earlier message"
        own = text
        for fact in self._finding.facts:
            own = own.replace(fact.value, "")
        if any(own.count(pair[0]) != own.count(pair[1]) for pair in _BRACKETS):
            return "leaves a bracket open"
        clauses = Counter(clause for clause in _CLAUSE.split(own) if len(clause) > 3)
        return "repeats itself" if max(clauses.values(), default=1) > 1 and not self._finding.lookup else None
