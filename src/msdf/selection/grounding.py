"""Reasons to reject a candidate."""

import re

from msdf.dialog import Dialog, Fact
from msdf.knowledge.finding import Finding
from msdf.knowledge.matching import Matcher
from msdf.selection.claims import Claims
from msdf.selection.statements import gist, states, states_exactly, tells, unsupported_figure
from msdf.text import figures, wording

_CLAUSE = re.compile(r"[，。！？；!?;]|,(?!\d)")
_AGREEMENT = re.compile(r"\W*(?:是的|是啊|是呀|对|有的|有啊|有呀|嗯|当然|没错|好的)")
_GUESS = re.compile(r"[你您]是(?:不是)?(\w+)")
# Words that a plain answer may add to its facts.
_CONNECTIVES = re.compile(r"知道|位于|就|为|叫|由|于|您")
_ECHO = re.compile(rf"([{wording.HAN}]{{3}}|(?:[A-Za-z]+ ){{3}}).*\1")
_MARK = re.compile(r"\[[A-Za-z]+\d*\]")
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
    if (marks := _MARK.findall(text)) and not all(mark in "\n".join(dialog.source_texts()) for mark in marks):
        return "holds what looks like a special token"
    return None


class Grounding:
    """Checks candidates against one turn's sources."""

    def __init__(self, dialog: Dialog, finding: Finding, matcher: Matcher) -> None:
        self._dialog, self._finding, self._is_lookup = dialog, finding, finding.mode == "lookup"
        # The user's figures may be repeated in talk, but never stand as the answer to their own question.
        told = [] if finding.asked else [m.content for m in dialog.messages[-6:] if m.role == "user"]
        self._figure_sources = [*dialog.source_texts(), *told]
        self._said = {wording.fold(message.content) for message in dialog.messages[-8:]}
        own = (message.content[-2000:] for message in dialog.messages[-6:] if message.role == "assistant")
        self._own_clauses = {clause for text in own for clause in _CLAUSE.split(text)}
        self._claims = Claims(dialog, matcher)

    def fault(self, text: str) -> str | None:
        rest = self._lookup_fault if self._is_lookup else self._claims.fault
        checks = self._figure_fault, self._answer_fault, self._form_fault, rest
        return next(filter(None, (check(text) for check in checks)), None)

    def facts_in(self, text: str) -> list[Fact]:
        """The facts that a reply rests on."""
        if self._is_lookup:
            return [fact for fact in self._finding.facts if states_exactly(text, fact)]
        if self._finding.about_bot:
            return [self._finding.about_bot]
        asked = {fact for group in self._finding.asked for fact in group}
        return [
            f for f in self._finding.facts if (len(f.value) > 2 or f in asked or f.value.isdigit()) and states(text, f)
        ]

    def _figure_fault(self, text: str) -> str | None:
        if figure := unsupported_figure(text, self._figure_sources):
            return f"no source has the figure {figure}"
        facts = self._dialog.knowledge
        for run in figures.runs(text):
            spelt = text[run[0].start : run[-1].end]
            holders = [source for source in self._figure_sources if figures.holds(source, run)]
            owners = {fact.subject for fact in facts if fact.value in holders}
            only_values = set(holders) <= {fact.value for fact in facts} - {fact.subject for fact in facts}
            sentence = re.split("[。！？]", text[: run[0].start])[-1]
            named = {fact.subject for fact in facts if fact.subject and fact.subject in sentence}
            if only_values and named and all(owners) and not any(owner in text for owner in owners):
                return f"gives the figure {spelt} to the wrong thing"
        return None

    def _answer_fault(self, text: str) -> str | None:
        finding = self._finding
        if finding.about_bot and not tells(text, finding.about_bot.value):
            return f"doesn't say {finding.about_bot}"
        question = self._dialog.question[-200:]
        agrees = finding.about_bot and wording.is_yes_no(question) and _AGREEMENT.match(text)
        guess = _GUESS.search(question) if agrees else None
        if guess and gist(guess[1])[:2] not in gist("\n".join(self._dialog.persona)):
            return f"says yes to {guess[1]}, which the persona doesn't"
        stated = self.facts_in(text) if finding.asked else []
        for group in finding.asked:
            if not any(fact in stated for fact in group):
                return f"doesn't state {group[0] if len(group) == 1 else 'any fact that was asked for'}"
        return None

    def _lookup_fault(self, text: str) -> str | None:
        """An answer from a table says whose value it gives and for which column, and adds nothing."""
        finding, question = self._finding, self._dialog.question
        stated = self.facts_in(text)
        several_rows = len({fact.subject for fact in finding.facts}) > 1
        labelled = len({fact[:2] for fact in stated}) > 1 or wording.is_yes_no(question)
        for fact in stated:
            lead = _CLAUSE.split(text.partition(fact.value.rstrip("。"))[0])[-1]
            if (finding.unsure_row and fact.subject not in text) or (several_rows and fact.subject not in lead):
                return f"doesn't say that it means {fact.subject}"
            is_spelt = wording.fold(fact.predicate) in wording.fold(question)
            if (labelled or not is_spelt or len(fact.value) == 1) and fact.predicate not in lead:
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
        must_answer = self._finding.asked or self._finding.about_bot
        if not must_answer and len(text) > 6 and wording.fold(text) in self._said:
            return "repeats an earlier message"
        own = text
        for fact in self._finding.facts:
            own = own.replace(fact.value, "·")
        if any(own.count(pair[0]) != own.count(pair[1]) for pair in _BRACKETS):
            return "leaves a bracket open"
        if self._is_lookup:
            return None
        if not must_answer and any(len(part) > 4 and part in self._own_clauses for part in _CLAUSE.split(own)):
            return "repeats an earlier message"
        unnamed = wording.without(own, {fact.subject for fact in self._finding.facts})
        return "repeats itself" if _ECHO.search(unnamed) else None
