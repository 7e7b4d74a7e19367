"""The rows of the results table, each as changes to the paper's own recipes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msdf.errors import InputError
from msdf.training.recipe import Pretrained, Recipe, Stage, load_recipe

SKILLS = ("knowledge", "recommendation", "persona")
MINUTES = {"small": 26.0, "paper": 24 * 60.0}
# Shares of a row's time: the two phases of pre-training, and each skill's fine-tuning.
PHASES, FINE_TUNING = (0.15, 0.10), 0.25
# The selector is trained once a skill, on top of the rows' time, and every row that has one shares it.
SELECTOR = 0.08
HISTORY_ALONE: dict[str, Any] = {"encoders": {"history": "history"}, "copy_from": []}


class Row(NamedTuple):
    """`base` names the pre-training, if any. `changes` go into each skill's `[generator]`."""

    name: str
    base: str | None
    changes: dict[str, Any]
    selects: bool = False

    @property
    def reads_history_alone(self) -> bool:
        return self.changes == HISTORY_ALONE


BASES: dict[str, dict[str, Any]] = {
    "msdf": {},
    "seq2seq": {"architecture": "seq2seq", "layers": 1, "decoder_layers": 1},
    "hred": {"architecture": "hred", "layers": 1, "decoder_layers": 1},
    "dialogpt": {"architecture": "dialogpt"},
    "bert-gpt": {"norm": "post"},
}
BASELINES = (
    Row("Seq2Seq", "seq2seq", HISTORY_ALONE),
    Row("HRED", "hred", HISTORY_ALONE),
    Row("DialoGPT", "dialogpt", HISTORY_ALONE),
    Row("BERT-GPT", "bert-gpt", HISTORY_ALONE),
)
MSDF = Row("MSDF", "msdf", {}, selects=True)
NO_SELECTOR = Row("MSDF without the selector", "msdf", {})
NO_EXTRAS = Row("MSDF with history alone", "msdf", HISTORY_ALONE, selects=True)
NO_COPY = Row("MSDF without copy", "msdf", {"copy_from": []}, selects=True)
NO_PRETRAINING = Row("MSDF without pre-training", None, {}, selects=True)
ROWS = (*BASELINES, MSDF, NO_SELECTOR, NO_EXTRAS, NO_COPY, NO_PRETRAINING)
CONSTANT, RETRIEVAL = "Constant reply", "TF-IDF retrieval"

_SMALL_GENERATOR = {"preset": "small", "masks": "causal", "dropout": 0.05, "limits": {"history": 256}}
_SMALL_STAGE = {"optimizer": "muon", "batch_size": None, "batch_tokens": 2048, "accumulate": 1, "evaluations": 2}


def slug(name: str) -> str:
    return name.lower().replace(" ", "-")


@dataclass(frozen=True)
class Plan:
    recipes: Path
    data: Path
    output: Path
    size: str = "small"
    minutes: float | None = None
    limit: int | None = None
    settings: tuple[str, ...] = ()
    """Overrides for the pre-training recipe, such as another start."""

    def __post_init__(self) -> None:
        if self.size not in MINUTES:
            raise InputError(f"--size: expected {' or '.join(MINUTES)}, not {self.size}")
        if not self.row_minutes > 0:
            raise InputError("--minutes must be above 0")

    @property
    def row_minutes(self) -> float:
        return MINUTES[self.size] if self.minutes is None else self.minutes

    def pretraining(self, base: str) -> Recipe:
        recipe = self._recipe("pretrain", f"pretrain-{base}", self.settings)
        if self.size == "small":
            recipe.generator = recipe.generator | _SMALL_GENERATOR
            if base == "dialogpt":  # as many layers as the others have in encoder and decoder together
                recipe.generator["decoder_layers"] = 4
        recipe.generator = recipe.generator | BASES[base]
        if self.size == "small" or base in ("seq2seq", "hred"):
            # No pretrained layers fit these, so they take only the embeddings.
            start = recipe.pretrained
            start.embeddings, start.generator = start.embeddings or start.generator, None
        elif base == "bert-gpt":  # from BERT, whatever the others start from
            recipe.pretrained = Pretrained(generator=self._recipe(SKILLS[0], "").pretrained.selector)
        for stage, share in zip(recipe.stages, PHASES, strict=True):
            self._time(stage, share, 4e-3)
        return recipe

    def fine_tuning(self, row: Row, skill: str) -> Recipe:
        """Rows that train alike get equal recipes, and so one model."""
        recipe = self._recipe(skill, "")
        changes = {key: value for key, value in row.changes.items() if recipe.generator.get(key) != value}
        is_msdf = row.base == "msdf" and not changes
        recipe.output = self.output / f"{slug((MSDF if is_msdf else row).name)}-{skill}"
        recipe.generator = recipe.generator | changes
        generator, selector = recipe.stages
        share = FINE_TUNING
        if row.base:
            recipe.start = str(self.pretraining(row.base).output)
        else:
            fresh = self.pretraining("msdf")
            recipe.start, recipe.pretrained = None, fresh.pretrained
            recipe.generator = fresh.generator | recipe.generator
            share += sum(PHASES) / len(SKILLS)
        self._time(generator, share, 4e-3)
        self._time(selector, SELECTOR, 1.5e-3)
        if self.size == "small":
            generator.warmup, generator.decay, selector.negatives = 0.03, 0.8, 2
        if self.size == "small" or not is_msdf:
            recipe.pretrained.selector = None
        recipe.stages = [generator, selector] if is_msdf else [generator]
        return recipe

    def _recipe(self, name: str, folder: str, settings: tuple[str, ...] = ()) -> Recipe:
        path = self.recipes / f"{name}.toml"
        return load_recipe(path, settings, data=self.data, output=self.output / folder, export=False)

    def _time(self, stage: Stage, share: float, small_rate: float) -> None:
        stage.epochs, stage.minutes = None, share * self.row_minutes
        if self.size == "small":
            for key, value in (_SMALL_STAGE | {"learning_rate": small_rate, "epsilon": 1e-8}).items():
                setattr(stage, key, value)
