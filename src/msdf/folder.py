"""A model folder on disk. It holds JSON, safetensors and ONNX graphs only, so loading one runs no code.

model.json                 format version and decoding defaults
generator/                 config.json, tokenizer.json, weights.safetensors, and graphs that hold no weights
selector/, matcher/        the same, where the model has them
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
from pydantic import BaseModel

from msdf.config import Decoding, GeneratorConfig, MatcherConfig, NetworkConfig, SelectorConfig, SourceName
from msdf.dialog import Strict
from msdf.errors import InputError, validated
from msdf.files import parse_json, read_text, write_text
from msdf.int8 import SCALE, as_floats
from msdf.text.tokenizer import Tokenizer

FORMAT_VERSION = 1
STARTER = Path(__file__).with_name("starter")
MANIFEST, CONFIG, GRAPHS = "model.json", "config.json", "graphs.json"
TOKENIZER, WEIGHTS = "tokenizer.json", "weights.safetensors"


def encoder_graph(config: GeneratorConfig, source: SourceName) -> str:
    """An encoder's graph is named for the first source that it reads."""
    return next(f"{first}_encoder" for first in config.sources if config.encoders[first] == config.encoders[source])


class Manifest(Strict):
    version: int = FORMAT_VERSION
    decoding: Decoding = Decoding()
    selector: bool = False
    matcher: bool = False

    def save(self, folder: Path) -> None:
        write_text(folder / MANIFEST, self.model_dump_json(indent=2) + "\n")


class _Tensors(Mapping[str, np.ndarray]):
    """Each is read when it is asked for, so that a whole file is never held beside what is made of it."""

    def __init__(self, file: Any) -> None:
        self._file, self._names = file, set(file.keys())

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        return self._file.get_tensor(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names  # Mapping's own would read the tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class NetworkFiles[Config: NetworkConfig]:
    path: Path
    config: Config

    @cached_property
    def tokenizer(self) -> Tokenizer:
        try:
            return Tokenizer.load(self.path / TOKENIZER)
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{self.path / TOKENIZER}: not a tokenizer: {error}") from None

    def weights(self) -> dict[str, np.ndarray]:
        stored = self.stored()
        return {name: as_floats(stored, name) for name in stored if not name.endswith(SCALE)}

    def stored(self) -> Mapping[str, np.ndarray]:
        """In fp16, or as int8 matrices with their scales."""
        try:
            return _Tensors(safetensors.safe_open(self.path / WEIGHTS, "numpy", backend="pread"))
        except safetensors.SafetensorError as error:
            raise InputError(f"{self.path / WEIGHTS}: damaged weights: {error}") from None


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    decoding: Decoding
    generator: NetworkFiles[GeneratorConfig]
    selector: NetworkFiles[SelectorConfig] | None
    matcher: NetworkFiles[MatcherConfig] | None

    @classmethod
    def open(cls, name: str | Path | None = None) -> Self:
        """Open the starter (None or "starter"), a folder, or a Hugging Face repository."""
        path = _locate(name)
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path}: not a model folder: it has no {MANIFEST}")
        manifest = _read(path / MANIFEST, Manifest)

        def network[Config: NetworkConfig](name: str, kind: type[Config]) -> NetworkFiles[Config]:
            return NetworkFiles(path / name, _read(path / name / CONFIG, kind))

        selector = network("selector", SelectorConfig) if manifest.selector else None
        matcher = network("matcher", MatcherConfig) if manifest.matcher else None
        return cls(path, manifest.decoding, network("generator", GeneratorConfig), selector, matcher)


def _read[Model: BaseModel](path: Path, kind: type[Model]) -> Model:
    raw = parse_json(read_text(path), path)
    if isinstance(raw, dict) and raw.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path}: format version {raw['version']}; this msdf reads {FORMAT_VERSION}, so upgrade it")
    return validated(kind, raw, path)


def _locate(name: str | Path | None) -> Path:
    if name is not None and Path(name).expanduser().exists():
        return Path(name).expanduser()
    if name is None or name == "starter":
        return STARTER
    owner, _, repository = str(name).partition("/")
    # A mistyped path must not turn into a download.
    if isinstance(name, Path) or not (owner and repository) or "/" in repository or Path(owner).exists():
        raise InputError(f"{name}: no such model folder")
    import huggingface_hub

    try:
        parts = [MANIFEST, "generator/*", "selector/*", "matcher/*"]
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=parts))
    except Exception as error:  # the hub's errors share no base with those of its HTTP client
        raise InputError(f"{name}: no such model folder, and the hub didn't give it ({type(error).__name__})") from None
