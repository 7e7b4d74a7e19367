"""A recipe: what to train, on what, and for how long. A wrong one fails here, before any work."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from msdf.config import Decoding, GeneratorConfig, MatcherConfig, SelectorConfig
from msdf.dialog import Strict
from msdf.errors import InputError, validated
from msdf.files import read_text
from msdf.training.scripts import SCRIPTS


class Corpus(Strict):
    """A file or pattern in the data folder, or after `./` in the working folder, and how to train on it."""

    path: str
    turns: Literal["scored", "bot", "both"] = "scored"
    """`bot` adds the bot turns inside a sample's history. `both` also trains on the user's side, with no persona."""
    repeat: PositiveFloat = 1
    limit: PositiveInt | None = None
    focused: bool = False
    """Give each turn only the facts that it uses, as a turn over a user's table gets."""
    swap: float = Field(default=0, ge=0, le=1)
    """The share of copied values to replace with random ones, so that the model can't learn them by heart."""
    persona_filter: bool = False
    decent: bool = False
    """Leave out dialogs with abusive or sexual text."""
    optional: bool = False
    """Go on without it where the data folder lacks it."""
    asides: str | None = None
    """For scripts: a file or pattern of others to mix into their dialogs."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.asides and not self.path.endswith(SCRIPTS):
            raise ValueError(f"asides go with scripts, whose path ends in {SCRIPTS}")
        return self

    def files(self, data: Path) -> list[Path]:
        return _matching(self.path, data)

    def aside_files(self, data: Path) -> list[Path]:
        return _matching(self.asides, data) if self.asides else []


def _matching(pattern: str, data: Path) -> list[Path]:
    path = (Path(pattern) if pattern.startswith("./") else data / pattern).absolute()
    if path.is_file():
        return [path]
    return sorted(filter(Path.is_file, Path(path.anchor).glob(str(path.relative_to(path.anchor)))))


class Stage(Strict):
    """One schedule over one mix of corpora. It ends with the first of `epochs`, `steps` and `minutes`."""

    network: Literal["generator", "selector", "matcher"] = "generator"
    train: list[Corpus] = Field(min_length=1)
    dev: list[Corpus] = []
    longer_half: bool = False
    epochs: PositiveFloat | None = None
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    batch_tokens: PositiveInt = 4096
    batch_size: PositiveInt | None = None
    """Rows in a batch. Where given, it replaces `batch_tokens`."""
    accumulate: PositiveInt = 1
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 2e-3
    betas: tuple[float, float] = (0.9, 0.98)
    epsilon: PositiveFloat = 1e-8
    weight_decay: float = Field(default=0.05, ge=0)
    warmup: float = Field(default=0.03, ge=0, le=1)
    decay: float = Field(default=0.7, ge=0, le=1)
    """The last share of the stage, over which the learning rate falls to zero."""
    negatives: PositiveInt = 3
    own_negatives: int = Field(default=0, ge=0)
    evaluations: PositiveInt = 8

    @field_validator("train", "dev", mode="before")
    @classmethod
    def _accept_bare_paths(cls, raw: Any) -> Any:
        entries = [raw] if isinstance(raw, str) else raw
        if not isinstance(entries, list):
            return raw
        return [{"path": entry} if isinstance(entry, str) else entry for entry in entries]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.epochs or self.steps or self.minutes):
            raise ValueError("give epochs, steps or minutes")
        if not all(0 <= beta < 1 for beta in self.betas):
            raise ValueError("betas lie between 0 and 1")
        if any(corpus.persona_filter or corpus.decent or corpus.swap for corpus in self.dev):
            raise ValueError("dev files are never filtered or changed")
        return self


class Pretrained(Strict):
    """Hub names or folders of other models to start from."""

    generator: str | None = None
    selector: str | None = None
    matcher: str | None = None
    tokenizer: str | None = None
    """For the generator, where it is not that of its weights."""
    embeddings: str | None = None
    """A BERT whose character embeddings, reduced by PCA, seed a model that is otherwise new."""


class Recipe(Strict):
    output: Path
    data: Path = Path("data")
    seed: int = Field(default=0, ge=0, lt=2**32)
    start: str | None = None
    """A model folder to go on from, "starter", or a recipe to run first."""
    pretrained: Pretrained = Pretrained()
    teacher: str | None = None
    """A model folder, or a recipe to run first. Generator and selector take its vocabulary and imitate its own."""
    characters: PositiveInt | None = None
    """Build the vocabulary from this many of the data's commonest characters, even for pretrained weights."""
    generator: dict[str, Any] = {}
    selector: dict[str, Any] = {}
    matcher: dict[str, Any] = {}
    decoding: dict[str, Any] = {}
    stages: list[Stage] = Field(min_length=1)
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    export: bool = True
    """Write ONNX graphs. Without them the model runs only on the torch engine."""
    int8: bool = False
    """Store the matrices as the ONNX engine runs them, at half the size."""
    checkpoint_minutes: float = Field(default=3, ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        kinds: dict[str, type[Strict]] = {
            "generator": GeneratorConfig,
            "selector": SelectorConfig,
            "matcher": MatcherConfig,
            "decoding": Decoding,
        }
        for table, kind in kinds.items():
            for key in getattr(self, table).keys() - kind.model_fields.keys() - {"preset"}:
                raise ValueError(f"{table}.{key}: unknown key")
        if self.start and (self.pretrained.generator or self.pretrained.tokenizer or self.pretrained.embeddings):
            raise ValueError("start and pretrained both give the generator's first weights: keep one")
        if not self.start and not self.trains("generator"):
            raise ValueError("stages: none trains the generator, and there is no start to take one from")
        return self

    def trains(self, network: str) -> bool:
        return any(stage.network == network for stage in self.stages)

    def files(self, split: Literal["train", "dev"]) -> Iterator[tuple[str, Path]]:
        """Each data file with the key that names it."""
        for number, stage in enumerate(self.stages):
            for index, corpus in enumerate(getattr(stage, split)):
                key = f"stages[{number}].{split}[{index}]"
                for pattern in (corpus.path, corpus.asides) if corpus.asides else (corpus.path,):
                    if not (files := _matching(pattern, self.data)):
                        raise InputError(f"{key}: no such file: {self.data / pattern}. --data names the data folder.")
                    yield from ((key, file) for file in files)

    def check_files(self) -> None:
        """Drop optional corpora that are absent, and refuse a missing file or training on a dev file."""
        for stage in self.stages:
            stage.train = [c for c in stage.train if not c.optional or c.files(self.data)] or stage.train
        scored = {file.resolve() for _, file in self.files("dev")}
        for key, file in self.files("train"):
            if file.resolve() in scored:
                raise InputError(f"{key}: {file} is a dev file too")


def load_recipe(path: str | Path, settings: Sequence[str] = (), **replaced: Any) -> Recipe:
    """Read a TOML recipe. `settings` such as `stages.0.steps=10`, and `replaced` keys that aren't None, override it."""
    path = Path(path)
    try:
        raw = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    raw.setdefault("output", f"runs/{path.stem}")
    raw |= {key: value for key, value in replaced.items() if value is not None}
    for setting in settings:
        _override(raw, setting)
    try:
        recipe = validated(Recipe, raw)
        recipe.check_files()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return recipe


def _override(raw: dict[str, Any], setting: str) -> None:
    """Apply `a.b=value`. In a list, a part is an index, or `*` for every item."""
    key, equals, text = setting.partition("=")
    if not equals:
        raise InputError(f"--set {setting}: expected KEY=VALUE")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    *parents, last = key.strip().split(".")
    nodes: list[Any] = [raw]
    try:
        for part in parents:
            if part == "*":
                nodes = [item for node in nodes for item in node]
            else:
                nodes = [node[int(part)] if isinstance(node, list) else node.setdefault(part, {}) for node in nodes]
        for node in nodes:
            node[int(last) if isinstance(node, list) else last] = value
    except AttributeError, IndexError, TypeError, ValueError:
        raise InputError(f"--set {setting}: the recipe has no such place") from None
