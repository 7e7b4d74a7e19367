"""Write one network into a model folder."""

from pathlib import Path

from msdf.files import replacing
from msdf.folder import CONFIG, TOKENIZER, WEIGHTS
from msdf.model.networks import Network
from msdf.training.checkpoint import save_tensors


def save_network(network: Network, folder: Path, export: bool = True) -> None:
    module = network.module.cpu().eval()
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / CONFIG).write_text(network.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
        network.tokenizer.save(draft / TOKENIZER)
        save_tensors(draft / WEIGHTS, {name: weight.half() for name, weight in network.weights().items()})
        if export:
            from msdf.model.export import export_graphs  # the exporter takes seconds to import

            export_graphs(module, draft)
