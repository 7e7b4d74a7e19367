"""Time and peak memory to tokenise a corpus into the cache. Arguments give its sizes, in dialogs."""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from msdf.config import Limits
from msdf.text.layout import Layout
from msdf.text.tokenizer import Tokenizer
from msdf.training.corpus import cached_rows
from msdf.training.recipe import Corpus

CHARACTERS = [chr(code) for code in range(0x4E00, 0x5A00)]


def write_corpus(path: Path, dialogs: int) -> None:
    """One JSON document with characters split by spaces, as LCCC is published."""
    random = Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(dialogs):
            turns = [" ".join(random.choices(CHARACTERS, k=random.randint(5, 25))) for _ in range(2)]
            file.write(("," if number else "[") + json.dumps(turns, ensure_ascii=False, indent=0))
        file.write("]")


def prepare(dialogs: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_corpus(folder / "train.json", dialogs)
        layout = Layout(Tokenizer.from_characters(CHARACTERS), Limits(), ["history"])
        started = time.process_time()
        rows = cached_rows(Corpus(path="train.json"), folder, layout, causal=True, seed=0, shortest=0, folder=folder)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return {"dialogs": len(rows), "seconds": round(seconds, 1), "peak_mb": round(peak / 1e6)}


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for size in map(int, sys.argv[1:] or (26_000, 260_000)):
            print(json.dumps(pool.apply(prepare, (size,))))
