"""From a stage's corpora to cached rows, or to the matcher's pairs."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from pathlib import Path
from random import Random

from filelock import FileLock

from msdf.corpora import read_dialogs
from msdf.dialog import Dialog, Message
from msdf.errors import InputError
from msdf.files import fingerprint
from msdf.text.layout import Layout
from msdf.training.augment import focused, other_side, swap_values
from msdf.training.cache import RowCache
from msdf.training.decency import is_decent
from msdf.training.pairs import Pairs, asked_in, paraphrases
from msdf.training.persona_filter import PersonaFilter
from msdf.training.recipe import Corpus
from msdf.training.rows import Row, pack
from msdf.training.scripts import SCRIPTS, scripted_dialogs
from msdf.training.wordings import Wordings, rewordings

CACHE_VERSION = 1
_WORDINGS_DRAWN, _SCRIPTED = 20_000, 2000


def dialogs_of(corpus: Corpus, data: Path, seed: int = 0) -> Iterator[Dialog]:
    def read(path: Path) -> Iterator[Dialog]:
        if path.suffix == ".toml":
            return islice(Wordings.read(path).dialogs(Random(0)), corpus.limit or _WORDINGS_DRAWN)
        return read_dialogs(path)

    if corpus.path.endswith(SCRIPTS):
        drawn = scripted_dialogs(corpus.files(data), corpus.aside_files(data), Random(seed))
        dialogs = islice(drawn, corpus.limit or _SCRIPTED)
    else:
        dialogs = islice(chain.from_iterable(map(read, corpus.files(data))), corpus.limit)
    return filter(is_decent, dialogs) if corpus.decent else dialogs


def read_pairs(corpus: Corpus, data: Path, seed: int) -> Pairs:
    """From wordings (.toml), rewordings (.txt), labelled pairs (.tsv) or dialogs. `limit` counts dialogs, or pairs."""
    random, pairs = Random(seed), Pairs()
    for path in corpus.files(data):
        if path.suffix == ".toml":
            pairs += islice(Wordings.read(path).pairs(random), corpus.limit or _WORDINGS_DRAWN)
        elif path.suffix == ".txt":
            pairs += islice(rewordings(path, random), corpus.limit or _WORDINGS_DRAWN)
        elif path.suffix == ".tsv":
            pairs += islice(paraphrases(path), corpus.limit)
        else:
            pairs += chain.from_iterable(asked_in(d, random) for d in islice(read_dialogs(path), corpus.limit))
    if not pairs:
        raise InputError(f"{data / corpus.path}: holds no question to learn from")
    return pairs


def views_of(corpus: Corpus, data: Path, seed: int) -> Iterator[Dialog]:
    """The corpus's dialogs in each form that the recipe asks for."""
    random = Random(seed)
    views = dialogs_of(corpus, data, seed)
    if corpus.turns != "scored":
        views = (dialog.model_copy(update={"context": 0}) for dialog in views)
    if corpus.turns == "both":
        views = (view for dialog in views for view in (dialog, other_side(dialog)))
    if corpus.focused:
        views = (view for dialog in views for view in focused(dialog, random))
    return (swap_values(view, corpus.swap, random) for view in views) if corpus.swap else views


def median_reply_length(corpora: Iterable[Corpus], data: Path) -> int:
    dialogs = (dialog for corpus in corpora for dialog in views_of(corpus, data, 0))
    counts = Counter(len(reply.content) for dialog in dialogs for _, reply in dialog.bot_turns(dialog.context))
    lengths = sorted(counts)
    totals = accumulate(counts[length] for length in lengths)
    return next((length for length, total in zip(lengths, totals, strict=True) if 2 * total >= counts.total()), 0)


def cached_rows(
    corpus: Corpus, data: Path, layout: Layout, causal: bool, seed: int, shortest: int, folder: Path
) -> RowCache:
    """The corpus's rows, with replies of at least `shortest` characters. They are written on first use."""
    settings = (
        corpus.model_dump(exclude={"repeat", "path", "optional"}),
        layout.limits,
        layout.sources,
        causal,
        seed,
        shortest,
    )
    files = [*corpus.files(data), *corpus.aside_files(data)]
    key = repr((CACHE_VERSION, settings, [*map(fingerprint, files)], layout.tokenizer.backend.to_str()))
    path = folder / hashlib.sha256(key.encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):  # runs side by side may share the folder
        if not path.exists():
            RowCache.write(path, _rows(corpus, data, layout, causal, seed, shortest))
    return RowCache(path, len(layout.sources))


def _rows(corpus: Corpus, data: Path, layout: Layout, causal: bool, seed: int, shortest: int) -> Iterator[Row]:
    passes = PersonaFilter(list(dialogs_of(corpus, data)), seed) if corpus.persona_filter else None

    def keep(before: Dialog, reply: Message) -> bool:
        return len(reply.content) >= shortest and (passes is None or passes(before, reply))

    return (row for dialog in views_of(corpus, data, seed) for row in pack(dialog, layout, causal, keep))
