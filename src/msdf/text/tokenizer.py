"""Lossless tokenisation, with special tokens that no text can produce."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

import tokenizers

TOPICS = 16
SPECIALS = (
    *("[PAD]", "[BOS]", "[EOS]", "[SEP]", "[CLS]", "[speaker1]", "[speaker2]"),
    *("[goal]", "[situation]", "[profile]", "[value]", "[uname]"),
    *(f"[topic{number}]" for number in range(1, TOPICS + 1)),
)
Tokens = tuple[int, ...]


class Tokenizer:
    """Wraps a `tokenizers` model. Special ids lie past its vocabulary, so a typed `[SEP]` stays five characters."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        backend.encode_special_tokens = True
        backend.no_truncation()
        backend.no_padding()
        self.backend = backend
        self.text_size: int = backend.get_vocab_size()
        self.size = self.text_size + len(SPECIALS)
        self.special = {name: self.text_size + index for index, name in enumerate(SPECIALS)}
        self.encode = lru_cache(maxsize=4096)(self._encode)

    @classmethod
    def from_characters(cls, characters: Iterable[str]) -> Self:
        """One token a character. Any other character is spelt in UTF-8 bytes."""
        symbols = [*(f"<0x{byte:02X}>" for byte in range(256)), *dict.fromkeys(characters)]
        vocabulary = {symbol: index for index, symbol in enumerate(symbols)}
        backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], byte_fallback=True))
        backend.decoder = tokenizers.decoders.ByteFallback()
        return cls(backend)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(tokenizers.Tokenizer.from_str(path.read_text(encoding="utf-8")))

    def save(self, path: Path) -> None:
        path.write_text(self.backend.to_str(), encoding="utf-8")

    def _encode(self, text: str) -> Tokens:
        return tuple(self.backend.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        """The text of ordinary tokens. Bytes that spell no character give U+FFFD."""
        return self.backend.decode(list(ids), skip_special_tokens=False)
