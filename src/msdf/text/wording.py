"""The little Chinese grammar that finding and checking facts need. None of it names a column or a topic."""

import re
import unicodedata
from collections.abc import Collection, Iterable

HAN = "\u3400-\u9fff"
YES_OR_NO = {
    **dict.fromkeys(
        ["是", "有", "可以", "可", "能", "支持", "需要", "含", "包含", "提供", "允许", "yes", "y", "true", "√", "✓"],
        True,
    ),
    **dict.fromkeys(["否", "无", "没有", "不", "不是", "不可以", "不可", "不能", "不支持", "不需要", "不含"], False),
    **dict.fromkeys(["不包含", "不提供", "不允许", "no", "n", "false", "×", "✗"], False),
}
_WH = "什么样|什么|多少|怎么样|怎样|怎么|如何|咋样|咋|啥|哪里|哪儿|哪些|哪个|哪|谁|几"
_POLITE = (
    "请问|麻烦你?|你好|您好|[你您]?(?:能|可以)?(?:告诉我|帮我|给我|跟我)(?:查|看|说|介绍)?|[你您]知不?知?道|[你您]了解|[你您]们|"
    "我想(?:知道|问|了解|查|要|买)|查询|介绍|推荐|说说|一下"
)
_WH_QUESTION = re.compile(rf"{_WH}|多[高重大长久远深宽贵]|\b(?:what|who|where|when|which|how)\b", re.IGNORECASE)
_YES_NO = re.compile(r"吗|么\W*$|是否|([^\W\d])[不没]\1")
_ASKING = re.compile(r"[?？]|呢\W*$|请问|告诉我|我想知道|查一?下|查询|介绍|推荐|说说|发我|发给我|发一?下")
_POLITE_FRAME = re.compile(_POLITE)
_POINTER = re.compile(r"[它他她]们?|[这那该](?:一?[个家款部首位本台辆种件张儿里边套门杯间盆条双])")
_FILLER = re.compile(
    rf"{_POLITE}|{_WH}|{_POINTER.pattern}|分别|还有|以及|是否|现在|那么|谢谢|好的|[的是有在和与跟及那这也又还都吗么呢啊呀吧哦嘛啦了]|[\W_]"
)
_SPEAKERS = re.compile(r"[你您我咱]|\b(?:you|your|i|my)\b", re.IGNORECASE)
_SPACE = re.compile(r" (?:(?<![a-z] )|(?![a-z]))")
_GLOSS = re.compile(r"(?<=.)\s*[（(][^（）()]*[）)]$")


def fold(text: str) -> str:
    """A form for comparing, without letter case, width, or spaces other than those between Latin words."""
    return _SPACE.sub("", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def fold_all(texts: Collection[str]) -> list[str]:
    """As `fold`, and for a million texts several times as fast."""
    folded = fold("\0".join(texts)).split("\0")
    return folded if len(folded) == len(texts) else [*map(fold, texts)]


def without(text: str, parts: Iterable[str]) -> str:
    """With a dot in place of each part, so that its neighbours don't join."""
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = text.replace(part, "·")
    return text


def without_gloss(name: str) -> str:
    """`全聚德（前门店）` is called `全聚德`."""
    return _GLOSS.sub("", name)


def has_chinese(text: str) -> bool:
    return re.search(f"[{HAN}]", text) is not None


def is_question(text: str) -> bool:
    return bool(_WH_QUESTION.search(text) or _YES_NO.search(text) or _ASKING.search(text))


def is_wh_question(text: str) -> bool:
    return _WH_QUESTION.search(text) is not None


def is_yes_no(text: str) -> bool:
    return bool(_YES_NO.search(text)) and not _WH_QUESTION.search(text)


def is_personal(text: str) -> bool:
    """Whether it is about the speakers. `你知道…吗` is only politeness."""
    return _SPEAKERS.search(_POLITE_FRAME.sub("", text)) is not None


def addresses_bot(text: str) -> bool:
    return re.search("[你您]", _POLITE_FRAME.sub("", text)) is not None


def asks_for_action(text: str) -> bool:
    return re.search("[帮替给]我(?:预[订定约]|[订买放]|播放|下单|报名|取消)|放给我", text) is not None


def points_back(text: str) -> bool:
    """Whether it has a word such as 它 or 这家."""
    return _POINTER.search(text) is not None


def content(text: str) -> list[str]:
    """The stretches that are left between function words."""
    return [part for part in _FILLER.split(text) if part]


def stated(predicate: str, value: str) -> str:
    """A cell in words: 价格是12元, but 包邮：是."""
    return f"{predicate}{'：' if value in YES_OR_NO or predicate.startswith('是否') else '是'}{value}"
