"""Write one network into a model folder."""

import shutil
from pathlib import Path
from typing import Any

from msdf.files import replacing
from msdf.folder import CONFIG, GRAPHS, TOKENIZER, WEIGHTS, NetworkFiles
from msdf.model.networks import Network
from msdf.training.checkpoint import save_tensors


def save_network(network: Network, folder: Path, export: bool = True, parent: NetworkFiles[Any] | None = None) -> None:
    """Graphs hold no weights, so those of a `parent` with the same settings are reused, which saves tracing them."""
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / CONFIG).write_text(network.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
        network.tokenizer.save(draft / TOKENIZER)
        save_tensors(draft / WEIGHTS, {name: weight.half() for name, weight in network.weights().items()})
        if export and parent and parent.config == network.config and (parent.path / GRAPHS).exists():
            for path in (parent.path / GRAPHS, *parent.path.glob("*.onnx")):
                shutil.copyfile(path, draft / path.name)
        elif export:
            from msdf.model.export import export_graphs  # the exporter takes seconds to import

            export_graphs(network.module.cpu().eval(), draft)
