"""Answer a question about a row: one that it names, or the one last talked of."""

import re
from dataclasses import replace
from itertools import islice

from msdf.knowledge.columns import asked_columns, spelt_columns
from msdf.knowledge.finding import Finding
from msdf.knowledge.names import Mention
from msdf.knowledge.question import Question
from msdf.knowledge.recommending import overview
from msdf.knowledge.topics import SEEKING, heard, subjects_of
from msdf.text import wording
from msdf.text.phrases import POINTER
from msdf.text.tokenizer import TOPICS

_IN_GENERAL = re.compile("介绍|了解|看看|讲讲|说说|信息|情况|资料|详细|详情|我想")
_OVERVIEW_CELLS, _MOST_ROWS, _SHORT_QUESTION = 4, 4, 12


def about_named(question: Question) -> Finding:
    mentions = question.mentions
    rest = _pointing(question.text, [mention.text for mention in mentions])
    subjects: list[str] = []
    for mention in mentions:
        if len(meant := _meant(question, mention, rest)) > 1:
            return Finding("clarify", choices=meant)
        subjects += meant
    is_bare = not wording.content(_IN_GENERAL.sub("", rest))
    found = Finding("missing") if is_bare and not wording.is_wh_question(rest) else _from_rows(question, subjects, rest)
    unsure_row = not all(mention.exact and len(mention.subjects) == 1 for mention in mentions)
    # 那B呢, and the answer to "which one?", go on with the last question.
    goes_on = (is_bare and not _IN_GENERAL.search(rest)) or re.fullmatch(f"\\w{{0,2}}{POINTER}呢\\W*", rest)
    if goes_on and not (found.asked or found.score) and (last := _last_question(question)):
        found, unsure_row, is_bare = _from_rows(question, subjects, last), True, False
    if found.asked:
        return replace(found, unsure_row=unsure_row)
    if is_bare:
        rows = (question.topics.rows([subject]) for subject in subjects)
        return Finding("quote", [fact for row in rows for fact in overview(row, _OVERVIEW_CELLS)])
    wants_fact = wording.is_question(rest) or found.score or question.matcher.read(rest).asks
    return found if wants_fact else Finding("talk", question.topics.rows(subjects))


def follow_up(question: Question) -> Finding:
    """A question that names no row is about the one last talked of, unless it names something else."""
    tables, text = question.topics.tables, question.text
    rows = [name for table in tables for name in islice(table.rows, 2)]
    subjects = question.topic or (rows if len(rows) == 1 else question.aimed_at[:1])
    known = question.topics.text_of(subjects)
    if not wording.points_back(text) and any(name not in known for name in question.unknown_names):
        return Finding("missing")
    if len(subjects) > _MOST_ROWS:
        return Finding("clarify", choices=subjects)
    if subjects:
        # With no 它 it may be about something unknown, which a reply that names its row can't be taken for.
        is_sure = len(question.earlier) <= 2 and wording.points_back(text)
        found = replace(_from_rows(question, subjects, text), unsure_row=not is_sure)
        if (not found.asked or re.search("[他她]", text)) and (linked := _about_linked(question, subjects)).asked:
            return linked
        return found
    for table in tables:  # a column asked of no row in particular may be of any row
        spelt = spelt_columns(text, table.columns) if table.is_catalogue and len(text) < _SHORT_QUESTION else {}
        if spelt and not wording.content(wording.without(text, spelt.values())):
            return Finding("clarify", choices=list(islice(table.rows, TOPICS)))
    return Finding("missing")


def _about_linked(question: Question, subjects: list[str]) -> Finding:
    """After 主演是许一禾, the question 她是哪里人 is about 许一禾's own row."""
    last = question.topics.named_in(heard(question.earlier[-1])) if question.earlier else []
    linked = [name for name in subjects_of(last) if name not in subjects]
    return replace(_from_rows(question, linked, question.text), unsure_row=True) if len(linked) == 1 else Finding()


def _from_rows(question: Question, subjects: list[str], text: str) -> Finding:
    rows = question.topics.rows(subjects)
    own = {fact.predicate: fact.value for fact in reversed(rows)}
    # A column that only other rows fill must compete too, or an empty cell would be answered from the next best.
    tables = [t for t in question.topics.tables if t.is_catalogue and any(name in t.rows for name in subjects)]
    filled = {*map(wording.without_gloss, own)}
    others = {
        name: cell for t in tables for name, cell in t.columns.items() if wording.without_gloss(name) not in filled
    }
    columns = asked_columns(text, own | others, question.matcher)
    facts = [fact for subject in subjects for column in columns for fact in rows if fact[:2] == (subject, column)]
    score = max(columns.values(), default=0)
    return Finding("lookup" if facts else "missing", facts, [[fact] for fact in facts], score=score)


def _meant(question: Question, mention: Mention, rest: str) -> list[str]:
    """Of the rows that a name fits, those that the rest of the question, or the talk so far, leaves."""
    subjects = mention.subjects
    if len(subjects) > 1:
        subjects = [name for name in subjects if _gloss_is_in(name, rest)] or subjects
        subjects = [name for name in subjects if name in question.topic] or subjects
    in_catalogue = any(table.is_catalogue and subjects[0] in table.rows for table in question.topics.tables)
    if 1 < len(subjects) <= TOPICS and not in_catalogue:  # namesakes in a graph seldom have the same kinds of fact
        return list(dict.fromkeys(fact.subject for fact in _from_rows(question, subjects, rest).facts)) or subjects
    return subjects


def _last_question(question: Question) -> str:
    for text in (heard(message) for message in reversed(question.earlier[-8:]) if message.role == "user"):
        mentions, unknown = question.topics.asked_about(text)
        text = _pointing(text, [*(mention.text for mention in mentions), *unknown])
        if wording.content(text) or wording.is_wh_question(text):
            is_about_a_column = not (SEEKING.search(text) or _IN_GENERAL.search(text))
            return text if is_about_a_column and question.matcher.read(text).asks else ""
    return ""


def _pointing(text: str, names: list[str]) -> str:
    """With one 它 in place of each name, or list of names."""
    for name in sorted(names, key=len, reverse=True):
        text = re.sub(f"《?{re.escape(name)}》?", POINTER, text, count=1)
    return re.sub(f"{POINTER}(?:(?:[和与跟、,]|还是){POINTER})+", POINTER, text)


def _gloss_is_in(subject: str, text: str) -> bool:
    gloss = wording.fold(subject.removeprefix(wording.without_gloss(subject)).strip(" （）()").replace(" ", "·"))
    return bool(gloss) and all(part in text for part in gloss.split("·"))
