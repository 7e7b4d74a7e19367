"""msdf beside CTranslate2 and transformers at the paper's size, with random weights. Needs the `bench` extra."""

import argparse
import json
import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import peers
import torch

from msdf import Bot, Dialog, Message
from msdf.config import GeneratorConfig, SelectorConfig
from msdf.folder import Manifest
from msdf.model.networks import Network
from msdf.runtime.decoding import sample_pool
from msdf.text.tokenizer import SPECIALS, Tokenizer
from msdf.training.saving import save_network

SOURCE, POOL, LENGTH, FILE = 400, 10, 24, 64
TURNS, MESSAGE, FACTS, FACT = 10, 12, 10, 28
CHARACTERS = [chr(0x4E00 + at) for at in range(peers.VOCABULARY - 256 - len(SPECIALS))]
random = np.random.default_rng(0)


def text(length: int) -> str:
    return "".join(CHARACTERS[at] for at in random.integers(len(CHARACTERS), size=length))


def tokens(length: int) -> list[int]:
    return random.integers(3, peers.VOCABULARY, length).tolist()


def paper_bot(folder: Path, threads: int, masks: str = "full", chats: bool = False, workers: int = 1) -> Bot:
    """One encoder, as the peers have. For a chat it reads knowledge too, and has a selector."""
    torch.manual_seed(0)
    tokenizer, sources = Tokenizer.from_characters(CHARACTERS), ["history", "knowledge"][: 1 + chats]
    shared = {"preset": "paper", "masks": masks, "positions": "learned", "limits": {"history": 512, "reply": LENGTH}}
    configs = {"generator": GeneratorConfig(**shared, encoders=dict.fromkeys(sources, "one"), copy_from=sources[-1:])}
    configs |= {"selector": SelectorConfig(**shared)} if chats else {}
    for name, config in configs.items() if not folder.exists() else ():
        network = Network.new(config, tokenizer)
        for weight in network.weights().values():
            weight += 0.02 * torch.randn_like(weight)
        if name == "generator":  # every sample is whole characters, and runs to the limit
            network.module.head.bias.data[:256] = network.module.head.bias.data[tokenizer.text_size :] = -50
        save_network(network, folder / name)
    Manifest(selector=chats).save(folder)
    return Bot.load(folder, threads=threads, workers=workers)


def msdf_replies(bot: Bot, count: int, pool: int = POOL) -> None:
    """New text each time, so that no cache helps. Three of a source's tokens are marks."""
    dialogs = [Dialog(messages=[{"role": "user", "content": text(SOURCE - 3)}]) for _ in range(count)]
    list(bot.side_by_side(partial(msdf_pool, bot, pool=pool), dialogs))


def msdf_pool(bot: Bot, dialog: Dialog, pool: int = POOL) -> list[str]:
    decoding = bot.decoding(pool=pool, top_k=peers.TOP_K, temperature=peers.TEMPERATURE if pool > 1 else 0)
    turn = bot.layout(dialog)
    samples = sample_pool(bot.engine, bot.meanings, turn, decoding, LENGTH, np.random.default_rng(0))
    assert [len(sample.tokens) for sample in samples] == [LENGTH] * pool
    return [turn.names.decode(sample.tokens) for sample in samples]


def peer_replies(sample: peers.Sampler, count: int, pool: int = POOL, source: int = SOURCE) -> None:
    assert [*map(len, sample([tokens(source) for _ in range(count)], pool, LENGTH))] == [LENGTH] * pool * count


def msdf_chat(bot: Bot) -> None:
    dialog = Dialog(messages=[], knowledge=[text(FACT - 2) for _ in range(FACTS)])
    for _ in range(TURNS):
        dialog.messages.append(Message(role="user", content=text(MESSAGE)))
        texts = msdf_pool(bot, dialog)
        dialog.messages.append(Message(role="assistant", content=texts[bot.ranker.consistency(dialog, texts).argmax()]))


def peer_chat(sample: peers.Sampler, select: Callable[[list[list[int]]], object]) -> None:
    for turn in range(TURNS):
        history = 1 + (turn + 1) * (MESSAGE + 2) + turn * (LENGTH + 2)
        peer_replies(sample, 1, source=history + FACTS * FACT)
        select([tokens(history + LENGTH + 2) for _ in range(POOL)])


def medians(work: dict[str, Callable[[], object]], runs: int) -> dict[str, float]:
    """The engines take turns, so that a slow spell of the machine falls on all."""
    seconds: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(runs):
        for name, run in work.items():
            time.sleep(0.2)  # the last engine's threads stop spinning
            seconds[name].append(timeit.timeit(run, number=1))
    return {name: round(statistics.median(times), 3) for name, times in seconds.items()}


def best(seconds: dict[str, float]) -> dict[str, float]:
    """Each engine's fastest setting, of those named `engine:setting`."""
    engines = dict.fromkeys(name.partition(":")[0] for name in seconds)
    return {engine: min(time for name, time in seconds.items() if name.startswith(engine)) for engine in engines}


def one_turn(folder: Path, threads: int, runs: int, pool: int) -> dict[str, float]:
    samplers = {"ctranslate2": peers.ctranslate2_sampler(threads)}
    samplers |= {f"transformers:{dtype}": peers.transformers_sampler(dtype) for dtype in peers.DTYPES}
    work = {name: partial(peer_replies, sample, 1, pool) for name, sample in samplers.items()}
    return best(medians({"msdf": partial(msdf_replies, paper_bot(folder / "one", threads), 1, pool), **work}, runs))


def a_file(folder: Path, threads: int, _: int) -> dict[str, float]:
    """A trial on four dialogs picks the faster peer and its batching."""
    samplers = {
        f"ctranslate2:{workers} workers, batches of {batch}": partial(
            peers.ctranslate2_sampler, threads, workers, batch
        )
        for workers, batch in ((1, 1), (1, 4), (threads, 1), (threads, 2))
    } | {f"transformers:{dtype}": partial(peers.transformers_sampler, dtype) for dtype in peers.DTYPES}
    trials = {name: timeit.timeit(partial(peer_replies, make(), 4), number=1) for name, make in samplers.items()}
    peer = min(trials, key=trials.__getitem__)
    bot = paper_bot(folder / "one", 1, workers=threads)
    return medians({"msdf": partial(msdf_replies, bot, FILE), peer: partial(peer_replies, samplers[peer](), FILE)}, 1)


def a_chat(folder: Path, threads: int, _: int) -> dict[str, float]:
    bots = {f"msdf, {masks} masks": paper_bot(folder / masks, threads, masks, True) for masks in ("causal", "full")}
    work = {name: partial(msdf_chat, bot) for name, bot in bots.items()}
    for dtype in peers.DTYPES:
        work[f"transformers:{dtype}"] = partial(peer_chat, peers.transformers_sampler(dtype), peers.selector(dtype))
    return best(medians(work, 1))


WORKLOADS = {"pool": partial(one_turn, pool=POOL), "greedy": partial(one_turn, pool=1), "file": a_file, "chat": a_chat}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", choices=WORKLOADS, help="default: pool")
    parser.add_argument("--json", action="store_true", help="one object of median seconds for each workload")
    parser.add_argument("--threads", type=int, default=os.process_cpu_count())
    parser.add_argument("--runs", type=int, default=7, help="of pool and greedy; the others are long, and run once")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        for workload in options.workloads or ["pool"]:
            seconds = WORKLOADS[workload](Path(scratch), options.threads, options.runs)
            plain = f"{workload}: " + ", ".join(f"{name} {time} s" for name, time in seconds.items())
            print(json.dumps(seconds) if options.json else plain, flush=True)
