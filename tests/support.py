"""Small data and models that several test files use."""

import json
import os
import string
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest
import torch

from msdf import Dialog
from msdf.config import GeneratorConfig, SelectorConfig
from msdf.folder import Manifest
from msdf.model.networks import Network
from msdf.text.tokenizer import Tokenizer
from msdf.training.recipe import Recipe
from msdf.training.saving import save_network

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the corpora in ../shared")

TOKENIZER = Tokenizer.from_characters(string.printable + (EXAMPLES / "dialogs.jsonl").read_text(encoding="utf-8"))
HISTORY_ALONE = {"encoders": {"history": "history"}, "copy_from": []}


def dialog(*texts, **fields):
    """Turns that alternate and end with the user's."""
    roles = ["user", "assistant"]
    messages = [{"role": roles[(len(texts) - 1 - at) % 2], "content": text} for at, text in enumerate(texts)]
    return Dialog(messages=messages, **fields)


def write_lines(path, records, encoding="utf-8"):
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding=encoding)
    return path


def random_network(kind=GeneratorConfig, **settings):
    """Untrained, with no weight left at zero, so that every part of it shows in the output."""
    torch.manual_seed(0)
    network = Network.new(kind.model_validate({"preset": "tiny", **settings}), TOKENIZER)
    for weight in network.weights().values():
        weight.copy_((weight + 0.05 * torch.randn_like(weight)).half())
    network.module.eval()
    return network


def save_model(folder, generator, with_selector=False):
    """A model folder for the torch engine."""
    save_network(generator, folder / "generator", export=False)
    if with_selector:
        save_network(random_network(SelectorConfig), folder / "selector", export=False)
    Manifest(selector=with_selector).save(folder)
    return folder


def code_dialogs(count, seed):
    """Each asks for one of two random codes, so only copying can answer."""
    random = Random(seed)
    for _ in range(count):
        name = "".join(random.choices("甲乙丙丁东南西北", k=3))
        values = {
            key: "".join(random.choices("ABCDEFGHJK23456789", k=random.randint(3, 6))) for key in ("编号", "密码")
        }
        key = random.choice(list(values))
        messages = [("user", f"{name}的{key}是多少？"), ("assistant", f"{key}是{values[key]}。")]
        yield {
            "messages": [{"role": role, "content": content} for role, content in messages],
            "knowledge": random.sample([[name, key, value] for key, value in values.items()], 2),
        }


def recipe(output, stage=None, **fields):
    """A few steps of a tiny generator on the examples."""
    stages = [{"train": ["dialogs.jsonl"], "steps": 4, "batch_tokens": 200, **(stage or {})}]
    defaults = {
        "data": EXAMPLES,
        "generator": {"preset": "tiny"},
        "export": False,
        "precision": "fp32",
        "stages": stages,
    }
    return Recipe.model_validate({"output": output, **defaults, **fields})


def run(*arguments, stdin=b"", **environment):
    """The real command, in a process of its own."""
    command = [sys.executable, "-m", "msdf", *map(str, arguments)]
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment, timeout=600)
    return subprocess.CompletedProcess(command, done.returncode, done.stdout.decode(), done.stderr.decode())


@contextmanager
def serving(*options):
    """`msdf serve` on a free port: its process and its address."""
    command = [sys.executable, "-m", "msdf", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield server, next(line for line in server.stderr if line.startswith("Serving on")).split()[-1]
        finally:
            server.kill()
