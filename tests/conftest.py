import pytest
import torch
from hypothesis import settings
from support import code_dialogs, recipe, write_lines

from msdf import Bot
from msdf.training.run import train

settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)  # models this small only lose time to threads


@pytest.fixture(scope="session")
def starter():
    return Bot.load(threads=1)


@pytest.fixture(scope="session")
def copier(tmp_path_factory):
    """The folder of a tiny model, trained and exported here, that answers by copying a code."""
    data = tmp_path_factory.mktemp("copier")
    write_lines(data / "train.jsonl", code_dialogs(2000, seed=0))
    write_lines(data / "dev.jsonl", code_dialogs(50, seed=1))
    files = {"train": ["train.jsonl"], "dev": ["dev.jsonl"], "evaluations": 2}
    stages = [
        {"steps": 200, "batch_size": 16, "learning_rate": 6e-3, **files},
        {"network": "selector", "steps": 20, "batch_size": 16, "learning_rate": 4e-3, **files},
    ]
    generator = {"preset": "tiny", "decoder_layers": 1, "cues": True, "dropout": 0}
    return train(recipe(data / "model", data=data, generator=generator, stages=stages, export=True))
