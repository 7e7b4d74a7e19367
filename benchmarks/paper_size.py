"""Each paper recipe at full size: take a step, get killed, resume, export, and reply. Usage: paper_size.py DATA"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msdf import Bot

RECIPES = Path(__file__).parents[1] / "recipes" / "paper"
FILES = {
    "pretrain": "lccc/*train*",
    "knowledge": "duconv/train*",
    "recommendation": "durecdial/train*",
    "persona": "cpc/train*",
}


def check(name: str, runs: Path) -> dict[str, object]:
    output, started = runs / name, time.monotonic()
    settings = [
        "stages.*.steps=1",
        "stages.0.steps=2",
        "stages.*.batch_size=1",
        "stages.*.accumulate=1",
        "stages.*.dev=[]",
    ]
    settings += [
        f"stages.*.train=[{{path='{FILES[name]}', limit=8}}]",
        "stages.*.evaluations=1",
        "checkpoint_minutes=0",
    ]
    settings += [] if name == "pretrain" else [f"start='{runs / 'pretrain'}'"]
    command = [
        sys.executable,
        "-m",
        "msdf",
        "train",
        RECIPES / f"{name}.toml",
        "--data",
        sys.argv[1],
        "--output",
        output,
    ]
    command += [f"--set={setting}" for setting in settings]
    with subprocess.Popen(command) as first:
        while not (output / "run/1-generator/checkpoint.safetensors").exists():
            if first.poll() is not None:
                raise SystemExit(f"{name} ended before its first checkpoint")
            time.sleep(0.1)
        first.kill()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(output / "run")
    bot = Bot.load(output)
    reply = bot.chat([("西湖", "城市", "杭州")], persona="我喜欢爬山", seed=0, pool=1, grounding=False).say(
        "西湖在哪？"
    )
    return {
        "recipe": name,
        "weights_millions": round(sum(weight.size for weight in bot.folder.generator.weights().values()) / 1e6),
        "engine": bot.engine.name,
        "candidates": len(reply.candidates),
        "selector_odds": bot.folder.selector and bot.ranker.consistency(bot.chat().dialog, ["你好"]).item(),
        "seconds": round(time.monotonic() - started),
    }


with tempfile.TemporaryDirectory() as folder:
    for recipe in FILES:
        print(json.dumps(check(recipe, Path(folder))), flush=True)
