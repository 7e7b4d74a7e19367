"""The replies that no model writes. Their `kind` says so."""

from collections.abc import Sequence

from msdf.dialog import Candidate, Dialog, Fact, Reply
from msdf.text.wording import has_chinese, stated

_LISTED_CHOICES = 5
_ABSTENTIONS = {
    "missing": ("抱歉，我不知道，我的资料里没有相关信息。", "Sorry, I have no information on that."),
    "no match": ("抱歉，我的资料里没有符合这些条件的。", "Sorry, nothing that I know of meets those conditions."),
    "action": ("抱歉，我只能和你聊天，不能替你办这件事。", "Sorry, I can only talk. I can't do that for you."),
    "no reply": ("抱歉，我不知道该怎么回答，可以换个说法吗？", "Sorry, I don't know what to say to that."),
}


def quoted(facts: Sequence[Fact], candidates: Sequence[Candidate] = ()) -> Reply:
    cells: dict[tuple[str, str], list[str]] = {}
    for fact in facts:
        cells.setdefault((fact.subject, fact.predicate), []).append(fact.value)
    text = "".join(_sentence(subject, predicate, values) for (subject, predicate), values in cells.items())
    return Reply(text=text.strip(), kind="quoted", facts=list(facts), candidates=list(candidates))


def recommended(facts: Sequence[Fact], has_more: bool) -> Reply:
    rows: dict[str, list[str]] = {}
    for subject, predicate, value in facts:
        rows.setdefault(subject, []).append(f"{predicate}：{value}")
    listed = "、".join(f"{subject}（{'；'.join(cells)}）" for subject, cells in rows.items()) + "等" * has_more
    return Reply(text=f"{'推荐' if len(rows) == 1 else '符合条件的有'}{listed}。", kind="quoted", facts=list(facts))


def _sentence(subject: str, predicate: str, values: list[str]) -> str:
    if not subject:
        return "".join(values)
    if not has_chinese(subject + predicate + values[0]):
        return f"The {predicate} of {subject} is {', '.join(values).rstrip('.')}. "
    value = "、".join(values)
    return f"{subject}的{stated(predicate, value)}{'' if value[-1] in '。！？!?' else '。'}"


def clarified(dialog: Dialog, choices: Sequence[str]) -> Reply:
    listed, more = choices[:_LISTED_CHOICES], len(choices) > _LISTED_CHOICES
    if _is_chinese(dialog):
        text = f"你问的是哪一个：{'、'.join(listed)}{'，还是别的' * more}？"
    else:
        text = f"Which one do you mean: {', '.join(listed)}{', or another' * more}?"
    return Reply(text=text, kind="clarified")


def abstained(dialog: Dialog, why: str, candidates: Sequence[Candidate] = ()) -> Reply:
    text = _ABSTENTIONS[why][not _is_chinese(dialog)]
    return Reply(text=text, kind="abstained", candidates=list(candidates))


def _is_chinese(dialog: Dialog) -> bool:
    """Chinese first: English only where the user writes whole sentences in it."""
    return has_chinese(dialog.question) or len(dialog.question.split()) < 3
