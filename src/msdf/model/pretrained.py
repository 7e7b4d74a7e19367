"""Start from GPT-2 (DialoGPT is one), BERT or RoBERTa weights. Only safetensors are read, never a pickle."""

import json
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import tokenizers
import torch
import transformers
from torch import Tensor, nn

from msdf.errors import InputError
from msdf.model.layers import Stack
from msdf.text.tokenizer import Tokenizer
from msdf.text.wording import has_chinese

FAMILIES = ("gpt2", "bert", "roberta")
_GELUS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}
# Our name for each part of a layer, then GPT-2's and BERT's.
_PARTS = (
    ("attention.out", "attn.c_proj", "attention.output.dense"),
    ("attention_norm", "ln_1", "attention.output.LayerNorm"),
    ("ffn.0", "mlp.c_fc", "intermediate.dense"),
    ("ffn.2", "mlp.c_proj", "output.dense"),
    ("ffn_norm", "ln_2", "output.LayerNorm"),
)


@dataclass
class PretrainedModel:
    """Weights by hub name or folder. `tokenizer_name` gives the tokenizer where they come without theirs."""

    name: str
    tokenizer_name: str | None = None

    @cached_property
    def config(self) -> Any:
        config = _fetch(transformers.AutoConfig, self.name)
        if config.model_type not in FAMILIES:
            raise InputError(f"{self.name} is a {config.model_type} model; msdf starts from {', '.join(FAMILIES)}")
        return config

    @cached_property
    def weights(self) -> dict[str, Tensor]:
        return _fetch(transformers.AutoModel, self.name, config=self.config, use_safetensors=True).state_dict()

    @cached_property
    def source_tokenizer(self) -> Any:
        name = self.tokenizer_name or self.name
        tokenizer = _fetch(transformers.AutoTokenizer, name)
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise InputError(f"{name} comes with no vocabulary: name one in pretrained.tokenizer")
        if len(tokenizer) > self.config.vocab_size:
            raise InputError(f"{name} has {len(tokenizer)} tokens, but {self.name} embeds {self.config.vocab_size}")
        return tokenizer

    def settings(self) -> dict[str, Any]:
        """The network settings under which these weights give the original's outputs."""
        config, is_gpt = self.config, self.config.model_type == "gpt2"
        activation = config.activation_function if is_gpt else config.hidden_act
        if activation not in _GELUS:
            raise InputError(f"{self.name} uses {activation}; msdf's layers use GELU")
        width = (config.n_inner or 4 * config.n_embd) if is_gpt else config.intermediate_size
        return {
            "dim": config.hidden_size,
            "heads": config.num_attention_heads,
            "layers": config.num_hidden_layers,
            "ffn_ratio": width // config.hidden_size,
            "norm": "pre" if is_gpt else "post",
            "norm_eps": config.layer_norm_epsilon if is_gpt else config.layer_norm_eps,
            "gelu": _GELUS[activation],
            "positions": "learned",
        }

    def tokenizer(self) -> Tokenizer:
        """A byte-level vocabulary as it is. WordPiece loses capitals and spaces, so only its characters are kept."""
        backend = self.source_tokenizer.backend_tokenizer
        if type(backend.decoder).__name__ == "ByteLevel":
            return Tokenizer(type(backend).from_str(backend.to_str()))
        vocabulary = backend.get_vocab()
        characters = sorted((token for token in vocabulary if len(token) == 1), key=vocabulary.get)
        return Tokenizer.from_characters([*string.printable, *characters])

    def pruned_tokenizer(self, texts: Sequence[str]) -> Tokenizer:
        """Of a multilingual vocabulary, Simplified Chinese and what recurs in the texts."""
        backend = self.source_tokenizer.backend_tokenizer
        model = json.loads(backend.to_str())["model"]
        if model["type"] != "Unigram":
            raise InputError(f"pretrained.matcher: {self.name} has a {model['type']} vocabulary, not a Unigram one")
        backend.no_padding()
        counts = Counter(token for text in texts for token in backend.encode(text, add_special_tokens=False).tokens)

        def is_kept(piece: str) -> bool:
            is_simplified = has_chinese(piece) and b"?" not in piece.lstrip("▁").encode("gb2312", "replace")
            return is_simplified or counts[piece] > 2 or (len(piece) == 1 and piece.isascii())

        pieces = [(self.source_tokenizer.unk_token, 0.0), *(tuple(row) for row in model["vocab"] if is_kept(row[0]))]
        pruned = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 0))
        pruned.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
        return Tokenizer(pruned)

    def load_embedding(self, embedding: nn.Embedding, tokenizer: Tokenizer, marks_too: bool = False) -> None:
        """Copy the vector of each token that the original knows. A narrower table takes the main components."""
        table = self.weights["wte.weight" if self.config.model_type == "gpt2" else "embeddings.word_embeddings.weight"]
        theirs = self.source_tokenizer.get_vocab()
        known = {
            index: found
            for token, index in tokenizer.backend.get_vocab().items()
            if (found := theirs.get(token, theirs.get(token.lower()))) is not None
        }
        marks = {"[CLS]": self.source_tokenizer.cls_token_id, "[SEP]": self.source_tokenizer.sep_token_id}
        known |= {tokenizer.special[mark]: found for mark, found in marks.items() if found is not None and marks_too}
        vectors, weight = table[list(known.values())].float(), embedding.weight.data
        if weight.shape[1] < vectors.shape[1]:
            centred = vectors - vectors.mean(0)
            _, axes = torch.linalg.eigh(centred.T @ centred)
            mixing, _ = torch.linalg.qr(torch.randn(weight.shape[1], weight.shape[1]))  # evens out the dimensions
            vectors = centred @ axes[:, -weight.shape[1] :] @ mixing
            vectors *= weight.std() / vectors.std()
        elif weight.shape[1] > vectors.shape[1]:
            raise InputError(f"{self.name} has embeddings of {vectors.shape[1]}, fewer than dim = {weight.shape[1]}")
        else:
            weight.copy_(vectors.mean(0) + torch.randn_like(weight) * vectors.std(0) / 2)
        weight[list(known)] = vectors

    def load_stack(self, stack: Stack) -> None:
        """Fill a stack from the original's first layers. Fusion, which has no counterpart, stays at zero."""
        if len(stack.blocks) > self.config.num_hidden_layers:
            raise InputError(f"{self.name} has {self.config.num_hidden_layers} layers, not {len(stack.blocks)}")
        weights, is_gpt = self.weights, self.config.model_type == "gpt2"
        loaded = {}
        for kind in ("weight", "bias"):
            loaded[f"norm.{kind}"] = weights[f"{'ln_f' if is_gpt else 'embeddings.LayerNorm'}.{kind}"]
            for layer in range(len(stack.blocks)):
                for ours, tensor in self._layer(layer, kind).items():
                    # GPT-2 stores its matrices the other way round.
                    loaded[f"blocks.{layer}.{ours}.{kind}"] = tensor.t() if is_gpt else tensor
        stack.load_state_dict(loaded, strict=False)
        positions = self._positions()[: stack.positions.num_embeddings]
        stack.positions.weight.data[:] = positions[-1]
        stack.positions.weight.data[: len(positions)] = positions

    def _layer(self, layer: int, kind: str) -> dict[str, Tensor]:
        if self.config.model_type == "gpt2":
            names = {"attention.qkv": "attn.c_attn"} | {ours: gpt for ours, gpt, _ in _PARTS}
            return {ours: self.weights[f"h.{layer}.{theirs}.{kind}"] for ours, theirs in names.items()}
        prefix = f"encoder.layer.{layer}"
        qkv = torch.cat([self.weights[f"{prefix}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")])
        return {"attention.qkv": qkv} | {ours: self.weights[f"{prefix}.{bert}.{kind}"] for ours, _, bert in _PARTS}

    def _positions(self) -> Tensor:
        if self.config.model_type == "gpt2":
            return self.weights["wpe.weight"]
        first = self.config.pad_token_id + 1 if self.config.model_type == "roberta" else 0
        # Speaker tokens do the job of token types, so the first type is folded in.
        first_type = self.weights["embeddings.token_type_embeddings.weight"][0]
        return self.weights["embeddings.position_embeddings.weight"][first:] + first_type


def _fetch(loader: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: can't be loaded: {str(error).splitlines()[0]}") from None
