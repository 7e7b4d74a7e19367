"""The networks that a recipe starts from: new, another model's, or pretrained ones."""

import string
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from msdf.config import PRESETS, Decoding, GeneratorConfig, MatcherConfig, NetworkConfig, SelectorConfig
from msdf.errors import InputError, describe
from msdf.folder import ModelFolder, NetworkFiles
from msdf.model.layers import Stack
from msdf.model.networks import Network
from msdf.text.tokenizer import Tokenizer
from msdf.training.corpus import dialogs_of
from msdf.training.recipe import Recipe

_CHARACTERS = 5000


class Start:
    """Building one checks the recipe's model settings, and loads no weights."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._folder = ModelFolder.open(recipe.start) if recipe.start else None
        self.teacher = teacher = ModelFolder.open(recipe.teacher) if recipe.teacher else None
        self.teachers: dict[str, NetworkFiles[Any] | None] = (
            {"generator": teacher.generator, "selector": teacher.selector} if teacher else {}
        )
        self._generator_source = _pretrained(recipe.pretrained.generator, recipe.pretrained.tokenizer)
        self._selector_source = _pretrained(recipe.pretrained.selector)
        self._embedding_source = _pretrained(recipe.pretrained.embeddings) or self._generator_source
        self._old_selector = self._folder.selector if self._folder and not self._selector_source else None

        base: dict[str, Any] = {} if "dim" in recipe.generator else dict(PRESETS["small"])
        if self._folder:
            base = self._folder.generator.config.model_dump()
        elif self._generator_source:
            base = self._generator_source.settings()
            base["decoder_layers"] = base["layers"]
        self.generator_config = _settings(GeneratorConfig, "generator", base, recipe.generator)
        _check_fit("generator", self.generator_config, self._generator_source)
        self._check_teacher("generator", self.generator_config, lambda: self.tokenizer)
        if self._generator_source and self.generator_config.architecture in ("seq2seq", "hred"):
            raise InputError("pretrained.generator: a recurrent baseline can take only pretrained.embeddings")

        base = self.generator_config.model_dump(include=set(NetworkConfig.model_fields))
        if self._selector_source:
            base |= self._selector_source.settings()
        elif self._old_selector:
            base = self._old_selector.config.model_dump()
        self.selector_config = _settings(SelectorConfig, "selector", base, recipe.selector)
        _check_fit("selector", self.selector_config, self._selector_source)
        self._check_teacher("selector", self.selector_config, lambda: self.selector_tokenizer(self.tokenizer))

        self._matcher_source = _pretrained(recipe.pretrained.matcher)
        self._old_matcher = self._folder.matcher if self._folder and not self._matcher_source else None
        base = self._old_matcher.config.model_dump() if self._old_matcher else {"preset": "small"}
        base = self._matcher_source.settings() if self._matcher_source else base
        self.matcher_config = _settings(MatcherConfig, "matcher", base, recipe.matcher)
        _check_fit("matcher", self.matcher_config, self._matcher_source)

        base = self._folder.decoding.model_dump() if self._folder else {}
        self.decoding = _settings(Decoding, "decoding", base, recipe.decoding)
        old_generator = self._folder.generator if self._folder else None
        self.parents: dict[str, NetworkFiles[Any] | None] = {
            "generator": old_generator,
            "selector": self._old_selector,
            "matcher": self._old_matcher,
        }
        self.networks = [name for name, parent in self.parents.items() if parent or recipe.trains(name)]
        had_meaning = bool(old_generator and old_generator.config.meaning)
        self._check_meaning(had_meaning)
        if self.generator_config.meaning and not had_meaning:
            self.parents["matcher"] = None  # its graph may not give meanings

    def _check_meaning(self, had_meaning: bool) -> None:
        """The generator reads the matcher's frozen layers, so they must be there, and stay as they were."""
        if not (width := self.generator_config.meaning):
            return
        matcher, old = self.matcher_config, self._old_matcher
        if "matcher" not in self.networks or width != matcher.dim or not matcher.frozen_layers:
            raise InputError(f"generator.meaning: needs a matcher of width {width} that has frozen_layers")
        if had_meaning and not (old and old.config.frozen_layers == matcher.frozen_layers):
            raise InputError(
                "matcher: the start's generator reads its frozen layers. Keep them, or set generator.meaning = 0."
            )

    def _check_teacher(self, name: str, config: NetworkConfig, tokenizer: Callable[[], Tokenizer]) -> None:
        """Teacher and student read the same rows."""
        if not (teacher := self.teachers.get(name)) or not self.recipe.trains(name):
            return
        for key in ("sources", "limits", "masks"):
            if getattr(config, key) != (wanted := getattr(teacher.config, key)):
                raise InputError(f"teacher: its {key} are {wanted}, and the {name}'s must be the same")
        if tokenizer().backend.get_vocab() != teacher.tokenizer.backend.get_vocab():
            raise InputError(f"teacher: its vocabulary is not that of the {name}'s start")

    @cached_property
    def tokenizer(self) -> Tokenizer:
        if self._folder:
            return self._folder.generator.tokenizer
        if teacher := self.teachers.get("generator"):
            return teacher.tokenizer
        if self._generator_source and not self.recipe.characters:
            return self._generator_source.tokenizer()
        counts: Counter[str] = Counter()
        corpora = {c.path: c for stage in self.recipe.stages if stage.network != "matcher" for c in stage.train}
        for corpus in corpora.values():
            for dialog in dialogs_of(corpus, self.recipe.data):
                counts.update({*dialog.model_dump_json()})
        common = sorted(counts, key=lambda character: (-counts[character], character))[
            : self.recipe.characters or _CHARACTERS
        ]
        return Tokenizer.from_characters([*string.printable, *common])

    def generator(self, tokenizer: Tokenizer) -> Network:
        if self._folder:
            old = Network.load(self._folder.generator)
            return old if old.config == self.generator_config else old.grown(self.generator_config)
        network = Network.new(self.generator_config, tokenizer)
        _load(network, self._embedding_source, self._generator_source)
        return network

    def selector_tokenizer(self, generator_tokenizer: Tokenizer) -> Tokenizer:
        if self._selector_source:
            return self._selector_source.tokenizer()
        return self._old_selector.tokenizer if self._old_selector else generator_tokenizer

    def selector(self, tokenizer: Tokenizer, generator: Network) -> Network:
        """With no other start, the selector takes what fits of the generator's history encoder."""
        network = Network.new(self.selector_config, tokenizer)
        if self._selector_source:
            _load(network, self._selector_source, self._selector_source)
        elif self._old_selector:
            network.take(Network.load(self._old_selector).weights())
        else:
            prefix = f"encoders.{generator.config.encoders['history']}_encoder."
            network.take({name.replace(prefix, "encoder."): weight for name, weight in generator.weights().items()})
        return network

    def matcher_tokenizer(self, texts: Sequence[str]) -> Tokenizer:
        if self._matcher_source:
            return self._matcher_source.pruned_tokenizer(texts)
        return self._old_matcher.tokenizer if self._old_matcher else Tokenizer.from_characters("".join(texts))

    def matcher(self, tokenizer: Tokenizer) -> Network:
        network = Network.new(self.matcher_config, tokenizer)
        if self._matcher_source:
            self._matcher_source.load_embedding(network.module.embedding, tokenizer, marks_too=True)
            self._matcher_source.load_stack(network.module.encoder)
        elif self._old_matcher:
            network.take(Network.load(self._old_matcher).weights())
        return network


def _pretrained(name: str | None, tokenizer: str | None = None) -> Any:
    if name is None:
        return None
    from msdf.model.pretrained import PretrainedModel  # transformers takes seconds to import

    model = PretrainedModel(name, tokenizer)
    _ = model.source_tokenizer  # fails now if the name is wrong
    return model


def _load(network: Network, embeddings: Any, layers: Any) -> None:
    if embeddings:
        embeddings.load_embedding(network.module.embedding, network.tokenizer)
    for stack in network.module.modules() if layers else ():
        if isinstance(stack, Stack):
            layers.load_stack(stack)


def _settings[Model: BaseModel](kind: type[Model], table: str, base: dict[str, Any], given: dict[str, Any]) -> Model:
    """The recipe's table laid over the settings that its start brings."""
    merged = {key: value for key, value in base.items() if "preset" not in given or key not in PRESETS["paper"]} | given
    if isinstance(given.get("limits"), dict):
        merged["limits"] = base.get("limits", {}) | given["limits"]
    try:
        return kind.model_validate(merged)
    except ValidationError as error:
        raise InputError(f"{table}{'.' if error.errors()[0]['loc'] else ': '}{describe(error)}") from None


def _check_fit(table: str, config: NetworkConfig, source: Any) -> None:
    for key, wanted in source.settings().items() if source else ():
        if key != "layers" and getattr(config, key) != wanted:
            raise InputError(f"{table}.{key}: {source.name} needs {wanted}")
