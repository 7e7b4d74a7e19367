"""Write one network into a model folder."""

import shutil
from pathlib import Path
from typing import Any

import torch

from msdf.config import MatcherConfig
from msdf.files import replacing
from msdf.folder import CONFIG, GRAPHS, TOKENIZER, WEIGHTS, NetworkFiles
from msdf.int8 import NARROWEST, SCALE, as_int8
from msdf.model.networks import Network
from msdf.training.checkpoint import save_tensors


def save_network(
    network: Network, folder: Path, export: bool = True, parent: NetworkFiles[Any] | None = None, int8: bool = False
) -> None:
    """Graphs hold no weights, so those of a `parent` with the same settings are reused, which saves tracing them."""
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / CONFIG).write_text(network.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
        network.tokenizer.save(draft / TOKENIZER)
        weights = {name: weight.cpu().half() for name, weight in network.weights().items()}
        if isinstance(network.config, MatcherConfig):  # it only ever runs as an int8 graph
            export = int8 = True
        if int8:
            for name in [
                name for name, weight in weights.items() if weight.ndim == 2 and min(weight.shape) >= NARROWEST
            ]:
                weights[name], weights[name + SCALE] = map(
                    torch.from_numpy, as_int8({name: weights[name].numpy()}, name)
                )
        save_tensors(draft / WEIGHTS, weights)
        if export and parent and parent.config == network.config and (parent.path / GRAPHS).exists():
            for path in (parent.path / GRAPHS, *parent.path.glob("*.onnx")):
                shutil.copyfile(path, draft / path.name)
        elif export:
            from msdf.model.export import export_graphs  # the exporter takes seconds to import

            export_graphs(network.module.cpu().eval(), draft)
