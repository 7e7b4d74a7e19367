"""Run a recipe from start to model folder. Running it again goes on from the last checkpoint."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
import safetensors.torch
import torch
from accelerate import Accelerator

from msdf.config import GeneratorConfig, MatcherConfig
from msdf.errors import InputError
from msdf.files import fingerprint, json_line, parse_json, read_text, replacing, write_text
from msdf.folder import MANIFEST, TOKENIZER, Manifest, NetworkFiles
from msdf.knowledge.matching import Matcher
from msdf.model.networks import Network
from msdf.runtime.meanings import Meanings
from msdf.text.layout import Layout
from msdf.text.tokenizer import Tokenizer
from msdf.training.batches import Batches
from msdf.training.corpus import cached_rows, median_reply_length, read_pairs
from msdf.training.loop import BEST, Trainer
from msdf.training.objectives import MatchQuestions, Objective, TellTrueReply, WriteReply
from msdf.training.pairs import Pairs, texts_of
from msdf.training.precision import precision
from msdf.training.prototypes import fit_prototypes
from msdf.training.recipe import Corpus, Recipe, Stage, load_recipe
from msdf.training.reporting import console, reporting
from msdf.training.saving import save_network
from msdf.training.start import Start

RUN = "run"
_MEANINGS_KEPT = 150_000


def train(recipe: Recipe, cache: Path | None = None) -> Path:
    """Train, and return the model folder. `cache` is a folder of tokenised corpora that several runs share."""
    for key, name in (("start", recipe.start), ("teacher", recipe.teacher)):
        if name and name.endswith(".toml"):
            earlier = load_recipe(name, data=recipe.data, output=f"{recipe.output}-{key}")
            recipe = recipe.model_copy(update={key: str(train(earlier, cache))})
    start = Start(recipe)
    accelerator = Accelerator(cpu=not torch.cuda.is_available())
    torch.set_flush_denormal(True)  # softmax makes many, and each is slow on a CPU
    with _claimed(recipe, accelerator.is_main_process):
        accelerator.wait_for_everyone()
        if not (recipe.output / MANIFEST).exists():
            _Run(recipe, start, accelerator, cache or recipe.output / RUN / "cache").finish()
    return recipe.output


class _Run:
    def __init__(self, recipe: Recipe, start: Start, accelerator: Accelerator, cache: Path) -> None:
        self.recipe, self.start, self.accelerator, self.cache = recipe, start, accelerator, cache
        self.folder = recipe.output / RUN
        self.pairs: list[Pairs] = []
        self.matcher: NetworkFiles[MatcherConfig] | None = None

    def finish(self) -> None:
        recipe, start = self.recipe, self.start
        # All data is read first, so that a bad line fails now and not hours in.
        with self.accelerator.main_process_first():
            tokenizers = {"generator": self._tokenizer()}
            tokenizers["selector"] = start.selector_tokenizer(tokenizers["generator"])
            data = [
                self._pairs(stage) if stage.network == "matcher" else self._data(stage, tokenizers[stage.network])
                for stage in recipe.stages
            ]
            if "matcher" in start.networks:
                tokenizers["matcher"] = start.matcher_tokenizer(texts_of(self.pairs))
        torch.manual_seed(recipe.seed)
        networks = {"generator": start.generator(tokenizers["generator"])}

        def network(name: str) -> Network:
            if name not in networks:
                torch.manual_seed(recipe.seed)
                if name == "matcher":
                    networks[name] = start.matcher(tokenizers[name])
                else:
                    networks[name] = start.selector(tokenizers[name], networks["generator"])
            return networks[name]

        if start.generator_config.meaning:
            self.matcher = start.parents["matcher"] or self._exported(network("matcher"))
        for number, (stage, batches) in enumerate(zip(recipe.stages, data, strict=True), 1):
            self._train_stage(f"{number}-{stage.network}", stage, network(stage.network), *batches)
        if self.accelerator.is_main_process:
            console.print("Writing the model")
            if self.pairs:
                fit_prototypes(network("matcher"), self.pairs)
            for name in start.networks:
                shutil.rmtree(recipe.output / name, ignore_errors=True)  # left by a run killed just here
                save_network(network(name), recipe.output / name, recipe.export, start.parents[name], recipe.int8)
            has = {name: name in start.networks for name in ("selector", "matcher")}
            Manifest.model_validate({"decoding": start.decoding, **has}).save(recipe.output)
        self.accelerator.wait_for_everyone()

    def _exported(self, matcher: Network) -> NetworkFiles[MatcherConfig]:
        """Meanings come from the int8 graph in training too."""
        folder = self.folder / "matcher"
        with self.accelerator.main_process_first():
            if not folder.exists():
                save_network(matcher, folder)
        return NetworkFiles(folder, matcher.config)

    def _tokenizer(self) -> Tokenizer:
        path = self.folder / TOKENIZER
        if not path.exists():
            with replacing(path) as draft:
                self.start.tokenizer.save(draft)
        return Tokenizer.load(path)

    def _data(self, stage: Stage, tokenizer: Tokenizer) -> tuple[Batches, Batches]:
        recipe = self.recipe
        config = self.start.generator_config if stage.network == "generator" else self.start.selector_config
        layout, causal = Layout(tokenizer, config.limits, config.sources), config.masks == "causal"

        def batches(corpora: Sequence[Corpus], shortest: int) -> Batches:
            caches = []
            for corpus in corpora:
                with console.status(f"Reading {corpus.path}"):
                    rows = cached_rows(corpus, recipe.data, layout, causal, recipe.seed, shortest, self.cache)
                if not len(rows):
                    raise InputError(f"{recipe.data / corpus.path}: holds no bot reply to learn from")
                caches.append((rows, corpus.repeat))
            return Batches(caches, stage.batch_tokens, stage.batch_size, recipe.seed + recipe.stages.index(stage))

        shortest = median_reply_length(stage.train, recipe.data) if stage.longer_half else 0
        return batches(stage.train, shortest), batches(stage.dev, 0)

    def _pairs(self, stage: Stage) -> tuple[Batches, Batches]:
        seed = self.recipe.seed + self.recipe.stages.index(stage)

        def batches(corpora: Sequence[Corpus]) -> Batches:
            read = [(read_pairs(corpus, self.recipe.data, seed), corpus.repeat) for corpus in corpora]
            self.pairs += [pairs for pairs, _ in read]
            return Batches(read, stage.batch_tokens, stage.batch_size, seed)

        return batches(stage.train), batches(stage.dev)

    def _train_stage(self, name: str, stage: Stage, network: Network, train: Batches, dev: Batches) -> None:
        folder = self.folder / name
        with reporting(name, folder, self.accelerator.is_main_process) as report:
            Trainer(
                self.accelerator,
                precision(self.recipe.precision, self.accelerator.device),
                network.module,
                self._objective(stage, network),
                stage,
                train,
                dev,
                folder,
                self.recipe.checkpoint_minutes * 60,
                report,
            ).run()
        network.take(safetensors.torch.load_file(folder / BEST))

    def _objective(self, stage: Stage, network: Network) -> Objective:
        if stage.network == "matcher":
            return MatchQuestions(network.tokenizer, network.config.longest)
        files = self.start.teachers.get(stage.network)
        teacher = Network.load(files).module.to(self.accelerator.device) if files else None
        if stage.network == "selector":
            causal = network.config.masks == "causal"
            return TellTrueReply(network.layout(), causal, stage.negatives, stage.own_negatives, teacher)
        meanings = _meanings(network.config, network.tokenizer, self.matcher)
        if not (teacher and (folder := self.start.teacher)):
            return WriteReply(meanings)
        return WriteReply(meanings, (teacher, _meanings(folder.generator.config, network.tokenizer, folder.matcher)))


def _meanings(config: GeneratorConfig, tokenizer: Tokenizer, matcher: NetworkFiles[MatcherConfig] | None) -> Meanings:
    read = Matcher(matcher, torch.get_num_threads(), _MEANINGS_KEPT).meanings
    return Meanings(tokenizer, read if config.meaning else None)


@contextmanager
def _claimed(recipe: Recipe, is_main: bool) -> Iterator[None]:
    """Hold the output folder, which must be new or this very run's: the same recipe on the same data."""
    if not is_main:
        yield
        return
    output, record = recipe.output, recipe.output / RUN / "recipe.json"
    identity = recipe.model_dump(mode="json", exclude={"output", "data", "checkpoint_minutes"}, exclude_defaults=True)
    identity["files"] = [fingerprint(file) for _, file in (*recipe.files("train"), *recipe.files("dev"))]
    if not record.exists() and output.exists() and (output.is_file() or any(map(Path.is_file, output.rglob("*")))):
        raise InputError(f"{output} is not empty. Give a new --output.")
    if not record.exists():
        write_text(record, json_line(identity) + "\n")
    try:
        with filelock.FileLock(output / RUN / "lock", timeout=0):
            stored = parse_json(read_text(record), record)
            changed = sorted(key for key in identity.keys() | stored.keys() if identity.get(key) != stored.get(key))
            if changed and any(output.rglob("*.safetensors")):
                raise InputError(
                    f"{output} holds another run, with other {' and '.join(changed)}. Give a new --output."
                )
            if changed:  # that run failed before it had anything to lose
                (output / RUN / TOKENIZER).unlink(missing_ok=True)
                write_text(record, json_line(identity) + "\n")
            for leftover in list(output.rglob(".*.partial")):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
            yield
    except filelock.Timeout:
        raise InputError(f"{output} is in use by a run that is still going") from None
