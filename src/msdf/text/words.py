"""Word splits, for the metrics that count words and the check on names."""

import re

_NO_PERSON = re.compile("^[太真小老]|[了的人]$")
# The tagger gives these everyday nouns as places.
_NOT_PLACES = {
    "东西",
    "城市",
    "太阳",
    "美丽",
    "上学",
    "上门",
    "外地",
    "老家",
    "海边",
    "大海",
    "小镇",
    "山水",
    "青春",
    "长大",
    "外国",
    "古典",
    "太多",
}


def split_words(text: str) -> list[str]:
    import rjieba  # loading its dictionary takes a moment

    return [word for word in rjieba.cut(text) if word.strip()]


def proper_names(text: str) -> list[str]:
    """People, places and organisations. Two characters tagged as a person are mostly a word such as 谢谢."""
    import rjieba

    return [
        word
        for word, tag in rjieba.tag(text)
        if (tag.startswith("nr") and len(word) == 3 and not _NO_PERSON.search(word))
        or (tag in ("ns", "nt") and len(set(word)) > 1 and word not in _NOT_PLACES)
    ]
