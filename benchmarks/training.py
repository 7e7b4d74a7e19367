"""Reply tokens trained a second on real dialogs, beside transformers' EncoderDecoderModel. Needs the `bench` extra."""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peers
import torch
from accelerate import Accelerator

from msdf.config import PRESETS, GeneratorConfig
from msdf.model.networks import Network
from msdf.runtime.meanings import Meanings
from msdf.text.arrays import stack
from msdf.text.tokenizer import Tokenizer
from msdf.training.batches import Batch, Batches
from msdf.training.corpus import cached_rows, dialogs_of
from msdf.training.loop import Trainer
from msdf.training.objectives import WriteReply
from msdf.training.precision import precision
from msdf.training.recipe import Corpus, Stage

CPU = torch.device("cpu")
CORPORA = [
    Corpus(path=f"{name}/train.jsonl", turns="bot", limit=dialogs)
    for name, dialogs in (("duconv", 30), ("durecdial", 15), ("cpc", 30))
]


def batches_of(network: Network, options: argparse.Namespace, folder: Path) -> Batches:
    causal = network.config.masks == "causal"
    rows = [(cached_rows(corpus, options.data, network.layout(), causal, 0, 0, folder), 1) for corpus in CORPORA]
    return Batches(rows, options.batch_tokens, None, 0)


def msdf_seconds(network: Network, batches: Batches, folder: Path) -> float:
    """The product's own loop, with the peer's optimiser."""
    stage = Stage(train=CORPORA, epochs=1, optimizer="adamw", learning_rate=1e-4, evaluations=1)
    seconds = []
    no_dev = Batches([], 1, None, 0)
    parts = network.module, WriteReply(Meanings(network.tokenizer)), stage, batches, no_dev, folder, np.inf
    Trainer(Accelerator(cpu=True), precision("auto", CPU), *parts, lambda *_: seconds.append(time.perf_counter())).run()
    return (seconds[-1] - seconds[0]) * len(seconds) / (len(seconds) - 1)  # the first step loads libraries


def transformers_seconds(config: GeneratorConfig, vocabulary: int, batches: Batches) -> float:
    """One turn a row, with its sources end to end. Rows come sorted by length, so there is little padding."""
    sizes = {"vocab_size": vocabulary, "attention_probs_dropout_prob": 0.0}
    stacks = (peers.bert_config(config.dim, config.heads, n, **sizes) for n in (config.layers, config.decoder_layers))
    model = peers.encoder_decoder(*stacks).train()
    optimizer, dtype = torch.optim.AdamW(model.parameters(), 1e-4, fused=True), precision("auto", CPU)
    started = time.perf_counter()
    for rows in map(Batch.rows, batches.window(0)):
        ids = torch.from_numpy(stack([np.concatenate([source.ids for source in row.sources]) for row in rows], -1))
        labels = torch.from_numpy(stack([row.targets for row in rows], -100))
        with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
            loss = model(input_ids=ids.clamp(min=0), attention_mask=ids >= 0, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return time.perf_counter() - started


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--preset", choices=PRESETS, default="starter")
parser.add_argument("--batch-tokens", type=int, default=3072)
options = parser.parse_args()
torch.set_flush_denormal(True)
found = {character for corpus in CORPORA for d in dialogs_of(corpus, options.data) for character in d.model_dump_json()}
tokenizer = Tokenizer.from_characters([*sorted(found), *map(chr, range(0x3400, 0x3400 + 4600 - len(found)))])
speeds = {}
with TemporaryDirectory() as scratch:
    for masks in ("causal", "full"):
        network = Network.new(GeneratorConfig(preset=options.preset, masks=masks), tokenizer)
        batches = batches_of(network, options, Path(scratch))
        reply_tokens = sum(len(row.targets) for batch in batches.window(0) for row in batch.rows())
        speeds[f"msdf, {masks} masks"] = reply_tokens / msdf_seconds(network, batches, Path(scratch, masks))
    speeds["transformers"] = reply_tokens / transformers_seconds(network.config, tokenizer.size, batches)
print(json.dumps({name: round(speed) for name, speed in speeds.items()}))
