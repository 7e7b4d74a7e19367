"""Word splits, for the metrics that count words."""

import rjieba


def split_words(text: str) -> list[str]:
    return [word for word in rjieba.cut(text) if word.strip()]
