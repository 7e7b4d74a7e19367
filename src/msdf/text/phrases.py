"""Short texts as the question matcher reads them, in training and in serving."""

import re

from msdf.text.tokenizer import Tokenizer
from msdf.text.wording import fold

# What stands in a question for a name that was found, so that the rest is matched alone.
POINTER = "它"
_SAMPLE_LENGTH = 10


def column_phrase(header: str, sample: str) -> str:
    """A cell shows what kind of thing its column holds. Its figures don't, and would only defeat the cache."""
    sample = re.sub(r"\d", "5", sample[: 2 * _SAMPLE_LENGTH])
    return fold(f"{header}:{sample[:_SAMPLE_LENGTH]}" if sample else header)


def phrase_tokens(tokenizer: Tokenizer, text: str, longest: int) -> tuple[list[int], list[tuple[int, int]]]:
    """The ids of folded text, and the characters that each stands for."""
    encoded = tokenizer.backend.encode(text[: 4 * longest], add_special_tokens=False)
    ids = [tokenizer.special["[CLS]"], *encoded.ids[: longest - 2], tokenizer.special["[SEP]"]]
    return ids, [(0, 0), *encoded.offsets[: longest - 2], (0, 0)]
