"""The whole state of a stage in one safetensors file, replaced atomically. Nothing is pickled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from msdf.errors import InputError
from msdf.files import replacing
from msdf.training.batches import Position

CHECKPOINT_VERSION = 1


class Progress(BaseModel):
    version: int = CHECKPOINT_VERSION
    step: int = 0
    position: Position = Position()
    seconds: float = 0
    done: float = 0
    """The share of the stage that is behind."""
    best_loss: float | None = None
    scaler: dict[str, Any] = {}


def save_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    with replacing(path) as draft:
        try:
            plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
            safetensors.torch.save_file(plain, draft, metadata)
            draft.chmod(path.parent.stat().st_mode & 0o666)  # safetensors leaves it readable by its owner alone
        except safetensors.SafetensorError as error:
            raise OSError(f"{path}: not saved, and any earlier copy is whole: {error}") from None


def save_checkpoint(
    path: Path, network: nn.Module, optimizers: Sequence[torch.optim.Optimizer], progress: Progress
) -> None:
    tensors: dict[str, Tensor] = {f"weights/{name}": weight for name, weight in network.named_parameters()}
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    save_tensors(path, tensors, {"progress": progress.model_dump_json()})


def load_checkpoint(path: Path, network: nn.Module, optimizers: Sequence[torch.optim.Optimizer]) -> Progress:
    states: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimizers]
    try:
        with safetensors.safe_open(path, "pt") as stored:
            progress = Progress.model_validate_json(stored.metadata()["progress"])
            if progress.version != CHECKPOINT_VERSION:
                raise InputError(f"{path}: checkpoint version {progress.version} needs a newer msdf")
            for name, weight in network.named_parameters():
                weight.data.copy_(stored.get_tensor(f"weights/{name}"))
            for key in stored.keys():  # noqa: SIM118
                if not key.startswith("weights/"):
                    number, index, name = key.split("/")
                    states[int(number)].setdefault(int(index), {})[name] = stored.get_tensor(key).clone()
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: damaged checkpoint; delete it to start this stage again: {error}") from None
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress
