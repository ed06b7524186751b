"""Records one forward pass of a convolutional network as a LiteRT model.

LiteRT's own converter fixes the input size, which the detector must be free to choose.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import flatbuffers
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_OP, _ACTIVATION = schema.BuiltinOperator, schema.ActivationFunctionType


def convert_network(network: nn.Module, example: Tensor) -> bytes:
    """Return a model with channels-last inputs and outputs, and float16 weights."""
    with torch.no_grad(), _Recorder(example) as recorder:
        outputs = network.eval()(example)
    return recorder.serialize(outputs)


class _Recorder(TorchFunctionMode):
    def __init__(self, example: Tensor) -> None:
        super().__init__()
        self._graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        self._codes: list[int] = []
        self._constants: dict[int, NDArray[Any]] = {}
        self._indices = {example: self._add_tensor(example.permute(0, 2, 3, 1).shape)}
        self._shape: Sequence[int] = ()
        """Of the result of the function that is being recorded."""
        self._weights: list[NDArray[Any]] = []
        """Of the last convolution, into which a batch norm that follows it is folded."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        is_traced = isinstance(result, Tensor) and args[0] in self._indices
        if is_traced and function.__name__ not in ("float", "dropout"):
            self._shape = result.permute(0, 2, 3, 1).shape
            record = getattr(self, f"_record_{function.__name__.strip('_')}")
            self._indices[result] = record(self._indices[args[0]], *args[1:], **(kwargs or {}))
        return result

    def serialize(self, outputs: Sequence[Tensor]) -> bytes:
        self._graph.outputs = [self._indices[output] for output in outputs]
        buffers = [schema.BufferT()]
        for index, values in self._constants.items():
            self._graph.tensors[index].buffer = len(buffers)
            stored = np.ascontiguousarray(values, np.int32 if values.dtype.kind == "i" else np.half)
            buffers.append(schema.BufferT(data=stored.ravel().view(np.uint8)))
        codes = [
            schema.OperatorCodeT(
                min(code, 127), builtinCode=code, version=3 if code == _OP.DEQUANTIZE else 1
            )
            for code in self._codes
        ]
        model = schema.ModelT(3, codes, [self._graph], buffers=buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add_tensor(self, shape: Sequence[int], kind: int = schema.TensorType.FLOAT32) -> int:
        name = f"tensor_{len(self._graph.tensors)}"
        self._graph.tensors.append(schema.TensorT(list(shape), kind, name=name))
        return len(self._graph.tensors) - 1

    def _add_constant(self, values: NDArray[Any]) -> int:
        is_integer = values.dtype.kind == "i"
        kind = schema.TensorType.INT32 if is_integer else schema.TensorType.FLOAT16
        self._constants[index := self._add_tensor(values.shape, kind)] = values
        return (
            index if is_integer else self._add_operator(_OP.DEQUANTIZE, [index], None, values.shape)
        )

    def _add_operator(
        self, code: int, inputs: list[int], options: Any = None, shape: Sequence[int] = ()
    ) -> int:
        if code not in self._codes:
            self._codes.append(code)
        operator = schema.OperatorT(
            self._codes.index(code), inputs, [self._add_tensor(shape or self._shape)]
        )
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        self._graph.operators.append(operator)
        return int(operator.outputs[0])

    def _record_conv2d(
        self,
        source: int,
        weight: Tensor,
        bias: Tensor | None,
        stride: Any = (1, 1),
        padding: Any = (0, 0),
        dilation: Any = (1, 1),
        groups: int = 1,
    ) -> int:
        kernel = weight.detach().permute(0, 2, 3, 1).numpy().copy()
        self._weights = [
            kernel,
            np.zeros(len(kernel)) if bias is None else bias.detach().numpy().copy(),
        ]
        mode = schema.Padding.SAME if padding[0] and stride[0] == 1 else schema.Padding.VALID
        if padding[0] and stride[0] > 1:
            margins = np.array([[0, 0], [padding[0]] * 2, [padding[1]] * 2, [0, 0]])
            padded = (self._graph.tensors[source].shape + margins.sum(axis=1)).tolist()
            source = self._add_operator(
                _OP.PAD, [source, self._add_constant(margins)], None, padded
            )
        if groups == 1:
            code, options = _OP.CONV_2D, schema.Conv2DOptionsT(mode, *stride)
        else:
            code, options = _OP.DEPTHWISE_CONV_2D, schema.DepthwiseConv2DOptionsT(mode, *stride, 1)
            kernel = kernel.transpose(3, 1, 2, 0)
        constants = [self._add_constant(values) for values in (kernel, self._weights[1])]
        return self._add_operator(code, [source, *constants], options)

    def _record_batch_norm(
        self,
        source: int,
        mean: Tensor,
        variance: Tensor,
        weight: Tensor,
        bias: Tensor,
        eps: float,
        **_: Any,
    ) -> int:
        gain = (weight / (variance + eps).sqrt()).numpy()
        self._weights[0] *= gain[:, None, None, None]
        self._weights[1][:] = (self._weights[1] - mean.numpy()) * gain + bias.detach().numpy()
        return source

    def _record_relu(self, source: int, **_: Any) -> int:
        self._graph.operators[-1].builtinOptions.fusedActivationFunction = _ACTIVATION.RELU
        return source

    def _record_hardswish(self, source: int, **_: Any) -> int:
        return self._add_operator(_OP.HARD_SWISH, [source])

    def _record_hardsigmoid(self, source: int, **_: Any) -> int:
        inputs = [source, self._add_constant(np.array([3.0]))]
        clipped = self._add_operator(_OP.ADD, inputs, schema.AddOptionsT(_ACTIVATION.RELU6))
        inputs = [clipped, self._add_constant(np.array([6.0]))]
        return self._add_operator(_OP.DIV, inputs, schema.DivOptionsT())

    def _record_mean(self, source: int, *_: Any, keepdim: bool) -> int:
        inputs = [source, self._add_constant(np.array([1, 2]))]
        return self._add_operator(_OP.MEAN, inputs, schema.ReducerOptionsT(keepdim))

    def _record_add(self, source: int, other: Tensor) -> int:
        return self._add_operator(_OP.ADD, [source, self._indices[other]], schema.AddOptionsT())

    def _record_mul(self, source: int, other: Tensor) -> int:
        return self._add_operator(_OP.MUL, [source, self._indices[other]], schema.MulOptionsT())

    def _record_interpolate(self, source: int, **_: Any) -> int:
        """Double the size. A resize operator would need the size as a constant."""
        shape = np.multiply(self._graph.tensors[source].shape, (1, 1, 1, 4)).tolist()
        repeated = self._add_operator(
            _OP.CONCATENATION, [source] * 4, schema.ConcatenationOptionsT(3), shape
        )
        return self._add_operator(_OP.DEPTH_TO_SPACE, [repeated], schema.DepthToSpaceOptionsT(2))
