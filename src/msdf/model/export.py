"""ONNX graphs traced from the PyTorch modules. They name their weights and hold none."""

import copy
import json
import logging
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from msdf.folder import GRAPHS, encoder_graph
from msdf.int8 import NARROWEST
from msdf.model.generator import Generator, Memory
from msdf.model.matcher import Matcher
from msdf.model.selector import Selector
from msdf.text.arrays import MATCH_LENGTH
from msdf.text.cues import CUES

_ANY = torch.export.Dim.DYNAMIC
Axes = dict[int, Any]


class Int8Linear(nn.Module):
    """A linear layer for export only.

    One fused kernel scales all its input alike. `by_row` scales each row by its own maximum, which is slower,
    but neither an outlier in another row nor the rest of a batch then touches the result.
    """

    def __init__(self, linear: nn.Linear, by_row: bool) -> None:
        super().__init__()
        self.int8 = nn.Buffer(torch.empty(linear.in_features, linear.out_features, dtype=torch.int8))
        self.scale = nn.Buffer(torch.empty(linear.out_features))
        self.bias, self.by_row = linear.bias, by_row

    def forward(self, states: Tensor) -> Tensor:
        symbolic, shape = torch.onnx.ops.symbolic, (*states.shape[:-1], len(self.scale))
        kernel = partial(symbolic, dtype=torch.float32, shape=shape, version=1)
        if not self.by_row:
            return kernel("com.microsoft::DynamicQuantizeMatMul", (states, self.int8, self.scale, None, self.bias))
        step = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)).clamp(min=1e-12) / 127
        one, middle = torch.tensor(1.0), torch.tensor(128, dtype=torch.uint8)
        rows = symbolic("::QuantizeLinear", (states / step, one, middle), dtype=torch.uint8, shape=states.shape)
        product = kernel("com.microsoft::MatMulIntegerToFloat", (rows, self.int8, one, self.scale, middle)) * step
        return product if self.bias is None else product + self.bias


class Int8Embedding(nn.Module):
    """For export only. The table stays as small as it is stored."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.int8 = nn.Buffer(torch.empty(embedding.embedding_dim, embedding.num_embeddings, dtype=torch.int8))
        self.scale = nn.Buffer(torch.empty(embedding.num_embeddings))

    def forward(self, ids: Tensor) -> Tensor:
        flat = ids.flatten()
        return (self.int8.index_select(1, flat) * self.scale.index_select(0, flat)).T.unflatten(0, ids.shape)


def export_graphs(network: nn.Module, folder: Path, int8: bool = True) -> None:
    """Write a network's graphs. A baseline has none, and runs on PyTorch."""
    tracers: dict[type, Any] = {Generator: _generator_graphs, Selector: _selector_graphs, Matcher: _matcher_graphs}
    if type(network) not in tracers:
        return
    network, weight_names = _for_export(network, int8)
    needs = {}
    for name, program in tracers[type(network)](network).items():
        graph, needs[name] = _without_weights(program.model, weight_names)
        onnx.save(graph, folder / f"{name}.onnx")
    (folder / GRAPHS).write_text(json.dumps(needs) + "\n", encoding="utf-8")


def _for_export(network: Any, int8: bool) -> tuple[Any, dict[str, str]]:
    """A copy to trace, and for each of its tensors the `weight:form` that the runtime makes from the stored weights."""
    network = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()}).eval()
    stored = {weight: name for name, weight in network.named_parameters()}
    names = {name: f"{stored[weight]}:fp32" for name, weight in network.named_parameters(remove_duplicate=False)}
    for name, module in list(network.named_modules()):
        if not (int8 and isinstance(module, nn.Linear | nn.Embedding) and min(module.weight.shape) >= NARROWEST):
            continue
        names |= {f"{name}.{form}": f"{stored[module.weight]}:{form}" for form in ("int8", "scale")}
        if isinstance(module, nn.Linear):
            # The matcher batches unrelated texts, and in an encoder a few tokens hold outliers after the activation.
            by_row = isinstance(network, Matcher) or (name.endswith("ffn.2") and not name.startswith("decoder."))
            network.set_submodule(name, Int8Linear(module, by_row))
        elif isinstance(network, Matcher) and module is network.embedding:
            network.set_submodule(name, Int8Embedding(module))
    return network, names


def _generator_graphs(generator: Generator) -> dict[str, Any]:
    """An encoder reads a source, `focus` applies a turn's cues to the sources, and `decoder` steps for a pool."""
    config, turns = generator.config, torch.zeros(1, 1, dtype=torch.int64)

    def examples(longer: int) -> list[list[Tensor]]:
        lengths = [length + longer for length in (7, 11, 13)[: len(config.sources)]]
        shapes = [[(1, length), (1, length), (1, 1, length - 2, 1 + CUES)] for length in lengths]
        return [[torch.ones(shape, dtype=torch.int64) for shape in source] for source in shapes]

    meanings = [[torch.ones(1, 1, config.meaning)]] if config.meaning else []

    def trace(function: Callable[..., Any], arguments: Callable[[int], Any]) -> Any:
        """The same arguments at other lengths show which axes vary."""
        with torch.no_grad():
            short, long = arguments(0), _leaves(arguments(10))
        inputs = [leaf.contiguous().clone() for leaf in _leaves(short)]
        axes = [
            {axis: _ANY for axis in range(leaf.ndim) if leaf.shape[axis] != other.shape[axis]}
            for leaf, other in zip(inputs, long, strict=True)
        ]

        def flat(*tensors: Tensor) -> list[Tensor]:
            given = iter(tensors)
            return _leaves(function(*pytree.tree_map_only(Tensor, lambda _: next(given), short)))

        return _trace(generator, flat, inputs, axes)

    def to_read(longer: int) -> list[Tensor]:
        return [*examples(longer)[0][:2], torch.tensor(True)]

    def to_focus(longer: int) -> list[Any]:
        sources = [
            [*source, *generator.read("history", source[0], source[1], turns > 0).copy] for source in examples(longer)
        ]
        return [sources + meanings]

    def to_decode(longer: int) -> list[Any]:
        memory, rows = generator.remember(examples(longer) + meanings, turns), 3 + longer
        past = [torch.zeros(rows, empty.shape[1], 5 + longer, empty.shape[3]) for empty in generator.begin(memory)]
        return [torch.zeros(rows, 1, MATCH_LENGTH, dtype=torch.int64), turns, memory, past]

    def decode(recent: Tensor, position: Tensor, memory: Memory, past: list[Tensor]) -> list[Tensor]:
        prediction, cache = generator.decode(recent, position, None, memory, past)
        return [prediction.log_probs()[0], *cache]

    readers = {encoder_graph(config, source): partial(generator.read, source) for source in config.sources}
    return {name: trace(read, to_read) for name, read in readers.items()} | {
        "focus": trace(partial(generator.focus, turns=turns), to_focus),
        "decoder": trace(decode, to_decode),
    }


def _leaves(tree: Any) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if leaf is not None]


def _selector_graphs(selector: Selector) -> dict[str, Any]:
    inputs = [torch.ones(2, length, dtype=torch.int64) for length in (7, 7, 7, 7, 3)]
    return {"selector": _trace(selector, selector.forward, inputs, [{0: _ANY, 1: _ANY}] * len(inputs))}


def _matcher_graphs(matcher: Matcher) -> dict[str, Any]:
    return {"matcher": _trace(matcher, matcher.forward, [torch.ones(2, 7, dtype=torch.int64)], [{0: _ANY, 1: _ANY}])}


def _trace(network: nn.Module, function: Callable[..., Any], inputs: Sequence[Tensor], axes: Sequence[Axes]) -> Any:
    class Traced(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *tensors: Tensor) -> Any:
            return function(*tensors)

    for noisy in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        return torch.onnx.export(
            Traced().eval(),
            tuple(inputs),
            dynamic_shapes=(tuple(axes),),
            opset_version=20,
            optimize=False,
            verbose=False,
        )


def _without_weights(model: Any, names: dict[str, str]) -> tuple[onnx.ModelProto, list[str]]:
    """Optimise a graph with its weights as inputs, so that none is folded in, then mark them as held elsewhere."""
    weights = set()
    for key in list(model.graph.initializers):
        if name := names.get(key.removeprefix("network.")):
            value = model.graph.initializers.pop(key)
            value.const_value, value.name = None, name
            if value.uses():
                model.graph.inputs.append(value)
                weights.add(name)
    onnxscript.optimizer.optimize_ir(model)
    proto = onnxscript.ir.to_proto(model)
    graph = proto.graph
    for value in [value for value in graph.input if value.name in weights]:
        kind = value.type.tensor_type
        tensor = graph.initializer.add(
            name=value.name, data_type=kind.elem_type, data_location=onnx.TensorProto.EXTERNAL
        )
        tensor.dims.extend(size.dim_value for size in kind.shape.dim)
        tensor.external_data.add(key="location", value="weights")
        graph.input.remove(value)
    # The exporter's notes hold stack traces, with the paths of the machine that it ran on.
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    return proto, sorted(weights)
