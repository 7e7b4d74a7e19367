"""The facts for this turn, and which of them the user asked for."""

from itertools import islice

from msdf.dialog import Dialog, Fact
from msdf.knowledge import lookup, requests
from msdf.knowledge.base import Knowledge
from msdf.knowledge.columns import spelt_columns
from msdf.knowledge.finding import Finding
from msdf.knowledge.matching import Matcher
from msdf.knowledge.question import Question
from msdf.knowledge.selves import about_the_bot, about_the_user
from msdf.knowledge.topics import Topics, subjects_of
from msdf.text import wording
from msdf.text.tokenizer import TOPICS

_SHOWN_PASSAGES, _ALL_PASSAGES = 3, 16
# Scores at which a passage answers a question, answers what looks like small talk, and comes before any row.
_ANSWERS, _ANSWERS_TALK, _CERTAIN = 0.65, 0.7, 1.0


def find(dialog: Dialog, shared: Knowledge | None, matcher: Matcher) -> Finding:
    """Look in the dialog's own knowledge, in `shared`, which many dialogs use, and in the persona and profile."""
    question = Question(dialog, Topics([base for base in (Knowledge(dialog.knowledge), shared) if base], matcher))
    if not question.text:
        return _toward_goals(question)
    # With goals and only its own few facts the bot leads. From files it answers first, and leads where it can't.
    answers = question.topics.bases and (shared or not dialog.goals)
    found = _answer(question) if answers else Finding()
    is_personal = not question.topics.bases or wording.is_personal(question.text)
    if is_personal and (found.mode in ("talk", "missing") or not question.asks):
        if profile := about_the_user(question.text, dialog, matcher):
            return Finding("quote", profile)
        if not found.asked and (sentence := about_the_bot(question.text, dialog, matcher)):
            return Finding(about_bot=sentence)
    if found.mode == "missing" and wording.asks_for_action(question.text):
        return Finding("action")
    return _toward_goals(question) if dialog.goals and _leaves_room(question, found) else found


def _leaves_room(question: Question, found: Finding) -> bool:
    """Small talk does, and a wish that no fact answers, and 有什么好看的 before anything is talked of."""
    if found.mode == "missing" and not question.mentions:
        return not wording.is_question(question.text) or not (question.topic or question.unknown_names)
    return found.mode == "talk"


def _answer(question: Question) -> Finding:
    """The bot reads what was asked about and nothing else."""
    passage = _passage(question)
    if passage and passage.score >= _CERTAIN and not question.named_in_full:
        return passage
    if request := requests.answer(question, has_rival=passage is not None):
        return request
    if question.named_in_full or (question.mentions and question.asks):
        found = lookup.about_named(question)
        return passage if passage and not found.asked else found
    if not question.asks:
        return passage if passage and passage.score >= _ANSWERS_TALK else Finding()
    found = lookup.follow_up(question)
    is_settled = found.asked and (wording.points_back(question.text) or (passage and found.score >= passage.score))
    return passage if passage and not is_settled else found


def _passage(question: Question) -> Finding | None:
    closest = (base.passages.closest(question.text, question.matcher) for base in question.topics.bases)
    score, fact = max(filter(None, closest), default=(0, None))
    return Finding("quote", [fact], score=score) if fact and score >= _ANSWERS else None


def _toward_goals(question: Question) -> Finding:
    """The bot leads, so it reads every topic in play, and a question binds it only where it spells out a column."""
    topics, goals = question.topics, question.goals
    mentions, tables = topics.named_in(question.text), topics.tables
    if sum(len(table.rows) for table in tables) <= TOPICS:
        facts = [fact for table in tables for fact in table.facts if fact.subject]
    else:
        in_play = [*(subjects_of(mentions) or question.topic), *question.aimed_at]
        facts = topics.rows(list(dict.fromkeys(in_play)) or [name for t in tables for name in islice(t.rows, 1)])
    if sum(len(table.loose) for table in tables) <= _ALL_PASSAGES:
        facts += [fact for table in tables for fact in table.loose]
    else:
        for base in topics.bases:
            facts += [f for text in (question.text, goals) for f in base.passages.by_words(text, _SHOWN_PASSAGES)]
    rest = wording.without(question.text, (mention.text for mention in mentions))
    asked: list[list[Fact]] = []
    if (
        wording.is_question(rest)
        and not wording.is_personal(rest)
        and spelt_columns(rest, {f.predicate for f in facts})
    ):
        subjects = subjects_of(mentions) or question.topic
        row = topics.rows(subjects) if len(subjects) == 1 else []
        columns = spelt_columns(rest, dict.fromkeys(fact.predicate for fact in row))
        asked = [[fact for fact in row if fact.predicate == column] for column in columns]
    return Finding("talk", facts, asked)
