"""Compute those matrix products of an ONNX model in 8-bit integers that can bear it.

ONNX Runtime's own quantiser gives all tokens and channels of an image one scale. A vision
transformer has a few huge activations, and the others are then rounded to next to nothing. So the
channels are evened out first, and where that is not enough, each token gets a scale of its own.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_node, make_opsetid

from owcd.encoders.onnx_runtime import INPUT, open_session

_TOKENS_TRIED = 16
_RUNTIME_OPERATIONS = "com.microsoft"


class _Errors(NamedTuple):
    """By what share rounding a product's input changes its result, with a scale for each..."""

    image: float
    token: float


class Quantiser:
    """Study ``model`` on the uint8 images ``samples`` [N,H,W,3], and write it in integers."""

    def __init__(self, model: onnx.ModelProto, samples: np.ndarray) -> None:
        self._model = copy.deepcopy(model)
        graph = self._model.graph
        self._weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        del graph.initializer[:]
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._readers[name].append(node)
        products = list(filter(self._is_product, graph.node))
        values = _activations(model, sorted({node.input[0] for node in products}), samples)
        for node in graph.node:
            if node.op_type == "LayerNormalization" and node.output[0] in values:
                values[node.output[0]] /= self._even_out(node, values[node.output[0]])
        self._errors = {
            node.output[0]: _errors(values[node.input[0]], self._weights[node.input[1]])
            for node in products
        }

    def __call__(self, image_limit: float, token_limit: float) -> bytes:
        """Return the model. Each product takes the cheapest form whose error is below its limit."""
        weights = dict(self._weights)
        nodes: list[onnx.NodeProto] = []
        done: set[str] = set()
        for node in self._model.graph.node:
            errors = self._errors.get(node.output[0])
            if errors and (errors.image < image_limit or errors.token < token_limit):
                by_token = errors.image >= image_limit
                nodes += self._in_integers(node, by_token=by_token, weights=weights)
                done.add(nodes[-1].output[0])
            elif node.output[0] not in done:  # a bias that its product has taken over
                nodes.append(node)
        model = copy.deepcopy(self._model)
        del model.graph.node[:]
        model.graph.node.extend(nodes)
        used = sorted({name for node in nodes for name in node.input} & weights.keys())
        model.graph.initializer.extend(
            numpy_helper.from_array(weights[name], name) for name in used
        )
        model.opset_import.append(make_opsetid(_RUNTIME_OPERATIONS, 1))
        return model.SerializeToString()

    def _is_product(self, node: onnx.NodeProto) -> bool:
        return node.op_type == "MatMul" and np.ndim(self._weights.get(node.input[1], 0)) == 2

    def _even_out(self, norm: onnx.NodeProto, activations: np.ndarray) -> np.ndarray:
        """Shrink a norm's large channels and grow the weights that read them, to no net effect.

        This is SmoothQuant (Xiao et al., ICML 2023). Returns each channel's divisor.
        """
        readers = self._readers[norm.output[0]]
        own = [*norm.input[1:], *(node.input[-1] for node in readers)]
        if not all(map(self._is_product, readers)) or not all(
            name in self._weights and len(self._readers[name]) == 1 for name in own
        ):
            return np.ones(1, np.float32)
        matrix = np.hstack([self._weights[node.input[1]] for node in readers])
        largest = np.abs(activations).reshape(-1, len(matrix)).max(axis=0)
        divisor = np.sqrt(largest.clip(1e-5) / np.abs(matrix).max(axis=1).clip(1e-5))
        for name in norm.input[1:]:
            self._weights[name] = self._weights[name] / divisor
        for node in readers:
            self._weights[node.input[1]] = self._weights[node.input[1]] * divisor[:, None]
        return divisor

    def _in_integers(
        self, product: onnx.NodeProto, by_token: bool, weights: dict[str, np.ndarray]
    ) -> Iterator[onnx.NodeProto]:
        """Yield the nodes that replace ``product``, and add their tensors to ``weights``."""
        (source, matrix), result = product.input, product.output[0]
        integers, steps = f"{matrix}.integers", f"{matrix}.steps"
        weights[integers], weights[steps] = round_weights(weights[matrix])

        def multiply(inputs: list[str], output: str) -> onnx.NodeProto:
            return make_node("DynamicQuantizeMatMul", inputs, [output], domain=_RUNTIME_OPERATIONS)

        if not by_token:
            [reader, *others] = self._readers[result] or [product]
            bias = [name for name in reader.input if name in weights]
            is_bias = reader.op_type == "Add" and not others and len(bias) == 1
            if is_bias and weights[bias[0]].shape == weights[steps].shape:
                yield multiply([source, integers, steps, "", bias[0]], reader.output[0])
            else:
                yield multiply([source, integers, steps], result)
            return
        weights["last_axis"], weights["tiny"] = np.array([-1]), np.array(1e-12, np.float32)
        high, low, depth, size, inverse, even, scaled = (f"{result}.{step}" for step in range(7))
        yield make_node("ReduceMax", [source, "last_axis"], [high])
        yield make_node("ReduceMin", [source, "last_axis"], [low])
        yield make_node("Neg", [low], [depth])
        yield make_node("Max", [high, depth, "tiny"], [size])
        yield make_node("Reciprocal", [size], [inverse])
        yield make_node("Mul", [source, inverse], [even])
        yield multiply([even, integers, steps], scaled)
        yield make_node("Mul", [scaled, size], [result])


def round_weights(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``matrix [I,O]`` -> int8 ``[I,O]``, and the step ``[O]`` that a unit stands for.

    A processor without VNNI adds the products of two neighbouring rows in 16 bits. The usual cure
    gives up a bit of every weight. It is enough that no such pair sums to more than 128.
    """
    pairs = np.pad(matrix, ((0, len(matrix) % 2), (0, 0))).reshape(-1, 2, matrix.shape[1])
    largest = np.maximum(np.abs(pairs.sum(axis=1)).max(axis=0), np.abs(matrix).max(axis=0))
    steps = (largest / 127).clip(1e-20).astype(np.float32)
    return np.round(matrix / steps).astype(np.int8), steps


def _activations(
    model: onnx.ModelProto, names: list[str], samples: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the values ``[N,tokens,width]`` that the tensors ``names`` take."""
    if not names:
        return {}
    opened = copy.deepcopy(model)
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(opened.SerializeToString())
    runs = [session.run(names, {INPUT: image[None]}) for image in samples]
    return {
        name: np.stack(values).reshape(len(samples), -1, values[0].shape[-1])
        for name, values in zip(names, zip(*runs, strict=True), strict=True)
    }


def _errors(activations: np.ndarray, matrix: np.ndarray) -> _Errors:
    """``activations [N,T,I]`` times ``matrix [I,O]``, for a typical token of the worst image."""
    tried = slice(None, None, max(activations.shape[1] // _TOKENS_TRIED, 1))

    def error(values: np.ndarray) -> float:
        spans = values.max(axis=(1, 2)).clip(min=0) - values.min(axis=(1, 2)).clip(max=0)
        steps, tokens = (spans / 255).clip(1e-20)[:, None, None], values[:, tried]
        change = (np.round(tokens / steps) * steps - tokens) @ matrix
        lengths = np.linalg.norm(tokens @ matrix, axis=-1).clip(1e-12)
        return float(np.median(np.linalg.norm(change, axis=-1) / lengths, axis=1).max())

    sizes = np.abs(activations).max(axis=2, keepdims=True).clip(1e-12)
    return _Errors(image=error(activations), token=error(activations / sizes))
