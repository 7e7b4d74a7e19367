"""CTranslate2 and transformers at the paper's size, with random weights and their fastest settings."""

import tempfile
from collections.abc import Callable, Sequence

import ctranslate2
import numpy as np
import torch
import transformers
from ctranslate2.specs import TransformerSpec, common_spec, model_spec

from msdf.config import PRESETS
from msdf.training.precision import has_bf16

VOCABULARY = 21_128  # that of Chinese BERT
DIM, HEADS, LAYERS = (PRESETS["paper"][key] for key in ("dim", "heads", "layers"))
TOP_K, TEMPERATURE = 10, 0.7
# Without bf16 in hardware it is emulated, and far slower than fp32.
DTYPES = [torch.float32, torch.bfloat16] if has_bf16(torch.device("cpu")) else [torch.float32]
# Sources, samples of each and tokens in a sample, to the samples.
Sampler = Callable[[Sequence[Sequence[int]], int, int], list[list[int]]]
transformers.logging.set_verbosity_error()


def ctranslate2_sampler(threads: int, workers: int = 1, batch: int = 1) -> Sampler:
    """Int8. The threads are shared among workers, each with a batch of its own."""
    spec = TransformerSpec.from_config((LAYERS, LAYERS), HEADS, activation=common_spec.Activation.GELU)
    model_spec.visit_spec(spec, _fill_randomly)
    words = ["<unk>", "<s>", "</s>", *map(str, range(3, VOCABULARY))]
    spec.register_source_vocabulary(words)
    spec.register_target_vocabulary(words)
    spec.validate()
    spec.optimize(quantization="int8")
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        translator = ctranslate2.Translator(
            folder, compute_type="int8", inter_threads=workers, intra_threads=threads // workers
        )

    def sample(sources: Sequence[Sequence[int]], pool: int, length: int) -> list[list[int]]:
        results = translator.translate_batch(
            [[words[token] for token in source] for source in sources],
            max_batch_size=batch,
            beam_size=1,
            num_hypotheses=pool,
            sampling_topk=TOP_K if pool > 1 else 1,
            sampling_temperature=TEMPERATURE,
            min_decoding_length=length,
            max_decoding_length=length,
        )
        return [[int(word) if word.isdigit() else 0 for word in reply] for r in results for reply in r.hypotheses]

    return sample


def _fill_randomly(layer: object, path: str, value: object) -> None:
    name = path.rpartition("/")[2]
    if isinstance(layer, common_spec.LayerNormSpec):
        layer.gamma, layer.beta = np.ones(DIM, np.float32), np.zeros(DIM, np.float32)
    elif name == "weight":
        widths = {"self_attention/linear_0": 3, "/attention/linear_1": 2, "ffn/linear_0": 4}
        rows = DIM * next((times for part, times in widths.items() if part in path), 1)
        rows = VOCABULARY if "embeddings" in path or "projection" in path else rows
        layer.weight = np.random.default_rng(0).normal(0, 0.02, (rows, DIM * (4 if "ffn/linear_1" in path else 1)))
        layer.weight = layer.weight.astype(np.float32)
        if isinstance(layer, common_spec.LinearSpec):
            layer.bias = np.zeros(rows, np.float32)


def bert_config(dim: int = DIM, heads: int = HEADS, layers: int = LAYERS, **settings: object) -> object:
    sizes = {"vocab_size": VOCABULARY, "max_position_embeddings": 1536, "intermediate_size": 4 * dim}
    return transformers.BertConfig(
        hidden_size=dim, num_attention_heads=heads, num_hidden_layers=layers, **sizes | settings
    )


def encoder_decoder(encoder: object, decoder: object) -> transformers.EncoderDecoderModel:
    config = transformers.EncoderDecoderConfig.from_encoder_decoder_configs(encoder, decoder)
    config.decoder_start_token_id, config.pad_token_id = 1, 0
    return transformers.EncoderDecoderModel(config)


def transformers_sampler(dtype: torch.dtype, batch: int = 4) -> Sampler:
    model = encoder_decoder(bert_config(), bert_config()).to(dtype).eval()

    @torch.inference_mode()
    def sample(sources: Sequence[Sequence[int]], pool: int, length: int) -> list[list[int]]:
        drawing = {"do_sample": True, "top_k": TOP_K, "temperature": TEMPERATURE} if pool > 1 else {}
        settings = {"num_return_sequences": pool, "max_new_tokens": length, "decoder_start_token_id": 1, **drawing}
        batches = torch.tensor(sources).split(batch)
        return [reply[1:] for ids in batches for reply in model.generate(ids, **settings).tolist()]

    return sample


def selector(dtype: torch.dtype) -> Callable[[Sequence[Sequence[int]]], list[float]]:
    model = transformers.BertForSequenceClassification(bert_config(num_labels=1)).to(dtype).eval()
    return torch.inference_mode()(lambda rows: model(torch.tensor(rows)).logits[:, 0].tolist())
