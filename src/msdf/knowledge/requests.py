"""Tell a request for some row from a question about a given one, and answer it."""

import re

from msdf.knowledge import lookup
from msdf.knowledge.columns import spelt_columns
from msdf.knowledge.conditions import sets_bounds
from msdf.knowledge.finding import Finding
from msdf.knowledge.question import Question
from msdf.knowledge.recommending import Request, read_request, recommend
from msdf.knowledge.topics import SEEKING, heard, subjects_of
from msdf.text import wording

_ANOTHER = re.compile(
    r"换一?[个家款杯台套种门本位部辆间盆批]|再[来换找推给]|另一|下一个|(?:别的|其[他它]的?)(?:[吗呢么没?]|推荐|选择|$)"
    r"|[再更](?:便宜|实惠|[低高大小近轻贵好])|太(?:贵|[大小远重])|便宜一?[点些]儿?的"
)
_WANTING = re.compile(r"[想要][吃喝买租学找住去报]|(?<![需主])要.+的|哪些|哪里|有什么|有啥|[吃喝买放报选]什么|谁")
_ALL_ON_OFFER = re.compile(
    r"(?:[你您]们?|这里|这儿|店里)*(?:都|主要)?[有卖]些?(?:什么|啥|哪些)(?:好?[吃喝玩卖]的|东西|[商产]品)?[啊呀呢]?\W*"
)
_ANY = re.compile(r"有.+[吗没么]|有没有|的呢?\W*$")


def answer(question: Question, has_rival: bool) -> Finding | None:
    """None where it is no request. With `has_rival` a passage fits too, and only clear conditions come before it."""
    tables = [table for table in question.topics.tables if table.is_catalogue and len(table.rows) > 1]
    text = wording.without(question.text, (mention.text for mention in question.named_in_full))
    text = wording.without(text, (name for table in tables for name in spelt_columns(text, table.columns).values()))
    if not tables or not (_starts_request(text) or _ANOTHER.search(text) or _ANY.search(text)):
        return None
    last_clause = text.rstrip(",。!?").rpartition(",")[2]
    asks_of_it = (
        wording.points_back(last_clause) and wording.is_question(last_clause) and not _ANOTHER.search(last_clause)
    )
    again = bool(_ANOTHER.search(text) and question.topic) and not asks_of_it
    if not again and wording.points_back(text) and not re.search("比|推荐", text):
        return None
    texts, since = _earlier_requests(question) if again else ([question.text], len(question.earlier))
    request = read_request(texts, tables, question.topic, question.matcher)
    if not (again or _ALL_ON_OFFER.fullmatch(question.text) or _is_request(question, request, text)):
        return None
    if has_rival and not (again or request.wish.counts or (request.stated and SEEKING.search(text))):
        return None
    named = subjects_of(question.named_in_full)
    told = (heard(message) for message in question.earlier[since:] if message.role == "assistant")
    seen = [*named, *question.topic * again, *subjects_of(m for text in told for m in question.topics.named_in(text))]
    return recommend(request, question.dialog, named or question.topic, seen, question.matcher)


def _starts_request(text: str) -> bool:
    return bool(SEEKING.search(text) or _WANTING.search(text) or _ALL_ON_OFFER.fullmatch(text) or sets_bounds(text))


def _is_request(question: Question, request: Request, text: str) -> bool:
    """`text` is the question without names and headers, since 推荐菜 asks for no recommendation."""
    names = {mention.text for mention in question.mentions}
    stated = [condition for condition in request.stated if condition.column or condition.words not in names]
    bounded = request.wish.counts or (question.asks and sets_bounds(text) and request.wish.unmet > 0)
    seeking = SEEKING.search(text)
    if question.named_in_full:  # 比A便宜的, or A附近的餐馆推荐一家
        compares = "比" in text and "的" in text and len(names) == 1
        return compares or ("推荐" in text and (bounded or any(condition.words in names for condition in stated)))
    if bounded:
        return True
    if question.mentions:  # 星澜的手机有哪些, where 星澜 is part of many names
        is_one_row = len(subjects_of(question.mentions)) == 1
        is_a_kind = any(c.column and f"有{c.words}" in text for c in stated if c.words in names)  # 有奶茶吗
        wanted = seeking or (stated and _WANTING.search(text))
        return is_a_kind or bool(seeking and "推荐" in text) or (not is_one_row and bool(wanted))
    # In 周边有哪些酒店, the word 酒店 belongs to a header.
    headers = "\n".join(fact.predicate for fact in question.topics.rows(question.topic))
    if (seeking or "哪些" in text[:4]) and any(not c.words or c.words not in headers for c in stated):
        return True
    if question.topic and lookup.follow_up(question).asked:  # 有黑色的吗, after a question about one phone
        return False
    return bool(stated and (question.asks or _WANTING.search(text))) or "推荐" in text


def _earlier_requests(question: Question) -> tuple[list[str], int]:
    """The request that this one goes on with, any changes since, and this one. Also the place where that began."""
    texts = [question.text]
    for at, message in reversed(list(enumerate(question.earlier))):
        text = heard(message) if message.role == "user" else ""
        if _ANOTHER.search(text):
            texts.insert(0, text)
        elif _starts_request(text) and not wording.points_back(text) and not question.topics.named_in(text):
            return [*dict.fromkeys([text, *texts])], at
    return [*dict.fromkeys(texts)], len(question.earlier)
