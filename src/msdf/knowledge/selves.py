"""What the bot's persona, or the user's profile, says to a question about one of the two."""

import re
from collections.abc import Sequence

from msdf.dialog import Dialog, Fact
from msdf.knowledge.columns import asked_columns
from msdf.knowledge.matching import Matcher
from msdf.text import wording

_SENTENCE = re.compile(r"[^。；;！!\n]+")
_CLAUSE = re.compile(r"[^,。!?~]+[,。!?~]*")
_RIGHT_NOW = re.compile("在(?:[干做](?:什么|啥|嘛|吗)(?!工作)|忙)|^干[嘛吗]呢")
_SHARED_WORDS, _MOST_SENTENCES = 0.3, 64
# Scores at which a sentence answers a question put straight to the bot, and one that comes up in talk.
_ANSWERS, _ANSWERS_TALK = 0.6, 0.75


def persona_sentences(persona: Sequence[str]) -> list[str]:
    """In the first person, even where written as an instruction: 你是一名客服."""
    sentences = [sentence.strip() for text in persona for sentence in _SENTENCE.findall(text) if sentence.strip()]
    return [re.sub("[你您]", "我", s) if s[0] in "你您" else s for s in sentences[:_MOST_SENTENCES]]


def about_the_bot(question: str, dialog: Dialog, matcher: Matcher) -> Fact | None:
    sentences = [sentence for sentence in persona_sentences(dialog.persona) if wording.has_chinese(sentence)]
    asking = [clause for clause in _CLAUSE.findall(question) if wording.is_question(clause)]
    if not sentences or not asking or ("我" in asking[-1] and not wording.addresses_bot(asking[-1])):
        return None
    # 你呢 asks what the words before it answered.
    asked = asking[-1] if wording.is_wh_question(asking[-1]) or len(asking[-1]) > 4 else question
    if _RIGHT_NOW.search(asked):
        return None
    is_direct = wording.addresses_bot(asked) and (wording.is_wh_question(asked) or asked == question)
    own = set("".join(wording.content(asked))) - set("你您我")
    parts = [
        (part, sentence)
        for sentence in sentences
        for part in {sentence: 0, **dict.fromkeys(re.split("[，,]", sentence))}
        if part
    ]
    cosines = matcher.closeness(asked, wording.fold_all([part for part, _ in parts]))
    scores = [
        cosine + _SHARED_WORDS * len(own & set(part)) / max(len(own), 2)
        for cosine, (part, _) in zip(cosines, parts, strict=True)
    ]
    best = max(range(len(parts)), key=scores.__getitem__)
    return Fact("", "", parts[best][1]) if scores[best] >= (_ANSWERS if is_direct else _ANSWERS_TALK) else None


def about_the_user(question: str, dialog: Dialog, matcher: Matcher) -> list[Fact]:
    """As in 你知道我叫什么吗."""
    if not (asked := re.search(r"(?:^|知道|记得|猜猜?)我的?([^,。]{2,10})$", question)) or not wording.is_wh_question(
        asked[1]
    ):
        return []
    cells = dict(dialog.profile_items())
    return [
        Fact("你", key, cells[key])
        for key, score in asked_columns(f"它{asked[1]}", cells, matcher).items()
        if score > 0.7
    ]
