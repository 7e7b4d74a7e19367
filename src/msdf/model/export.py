"""ONNX graphs traced from the PyTorch modules. They name their weights and hold none."""

import copy
import json
import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from msdf.folder import GRAPHS
from msdf.int8 import NARROWEST
from msdf.model.generator import Generator
from msdf.model.matcher import Matcher
from msdf.model.selector import Selector
from msdf.text.arrays import MATCH_LENGTH
from msdf.text.cues import CUES

_ANY = torch.export.Dim.DYNAMIC
Axes = dict[int, Any]


class Int8Linear(nn.Module):
    """A linear layer for export only. Each row is scaled by its own maximum, so it never depends on its batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.int8 = nn.Buffer(torch.empty(linear.in_features, linear.out_features, dtype=torch.int8))
        self.scale = nn.Buffer(torch.empty(linear.out_features))
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        step = states.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
        one, middle = torch.tensor(1.0), torch.tensor(128, dtype=torch.uint8)
        symbolic = torch.onnx.ops.symbolic
        rows = symbolic("::QuantizeLinear", (states / step, one, middle), dtype=torch.uint8, shape=states.shape)
        product = symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (rows, self.int8, one, self.scale, middle),
            dtype=torch.float32,
            shape=(*states.shape[:-1], len(self.scale)),
            version=1,
        )
        return product * step if self.bias is None else product * step + self.bias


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
        if int8 and isinstance(module, nn.Linear) and min(module.weight.shape) >= NARROWEST:
            names |= {f"{name}.{form}": f"{stored[module.weight]}:{form}" for form in ("int8", "scale")}
            network.set_submodule(name, Int8Linear(module))
    return network, names


def _generator_graphs(generator: Generator) -> dict[str, Any]:
    """`encoder` turns a turn's sources into memory and an empty cache. `decoder` takes one step for a pool."""
    sources, source_axes = [], []
    for length in (7, 11, 13)[: len(generator.config.sources)]:
        ids, lines = torch.zeros(2, 1, length, dtype=torch.int64).unbind()
        sources += [ids.clone(), lines.clone(), torch.ones(1, 1, length - 2, 1 + CUES, dtype=torch.int64)]
        source_axes += [{1: _ANY}, {1: _ANY}, {2: _ANY}]

    def remember(*flat: Tensor) -> Any:
        triples = [flat[at : at + 3] for at in range(0, len(flat), 3)]
        return generator.remember(triples, torch.zeros(1, 1, dtype=torch.int64))

    def distinct(memory: Any) -> list[Tensor]:
        """Layers share each source's bias, which then crosses between the graphs once."""
        return list({id(leaf): leaf for leaf in pytree.tree_leaves(memory) if leaf is not None}.values())

    def encode(*flat: Tensor) -> list[Tensor]:
        memory = remember(*flat)
        return distinct(memory) + [tensor.clone() for tensor in generator.begin(memory)]

    # The same sources at other lengths show which axes of the memory vary.
    with torch.no_grad():
        example = remember(*sources)
        longer = distinct(remember(*(torch.cat([tensor, tensor], 1 if tensor.ndim == 2 else 2) for tensor in sources)))
    parts = distinct(example)
    places = {id(part): index for index, part in enumerate(parts)}
    part_axes = [
        {axis: _ANY for axis in range(part.ndim) if part.shape[axis] != other.shape[axis]}
        for part, other in zip(parts, longer, strict=True)
    ]
    past = [torch.zeros(3, empty.shape[1], 5, empty.shape[3]) for empty in generator.begin(example)]

    def decode(recent: Tensor, position: Tensor, *flat: Tensor) -> list[Tensor]:
        memory = pytree.tree_map_only(Tensor, lambda leaf: flat[places[id(leaf)]], example)
        prediction, cache = generator.decode(recent, position, None, memory, list(flat[len(parts) :]))
        return [prediction.log_probs()[0], *cache]

    step = [torch.zeros(3, 1, MATCH_LENGTH, dtype=torch.int64), torch.zeros(1, 1, dtype=torch.int64)]
    step += [part.contiguous().clone() for part in parts] + past
    step_axes = [{0: _ANY}, {}, *part_axes, *[{0: _ANY, 2: _ANY}] * len(past)]
    return {
        "encoder": _trace(generator, encode, sources, source_axes),
        "decoder": _trace(generator, decode, step, step_axes),
    }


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
