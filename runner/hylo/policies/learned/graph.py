"""Arrays that record what NumPy code does to them as an ONNX graph, so that an export runs the same code."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.matmul: "MatMul",
    np.maximum: "Max",
    np.minimum: "Min",
    np.less_equal: "LessOrEqual",
    np.absolute: "Abs",
    np.log: "Log",
    np.rint: "Round",
    np.sign: "Sign",
    np.sin: "Sin",
    np.sqrt: "Sqrt",
    np.tanh: "Tanh",
}
_DOUBLE = helper.np_dtype_to_tensor_dtype(np.dtype(np.float64))


class Graph:
    """It computes in double precision, as NumPy does."""

    def __init__(self) -> None:
        self.metadata: dict[str, str] = {}
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._arrays: list[Any] = []
        self._constants: dict[tuple[Any, ...], str] = {}

    def input(self, name: str, *shape: int, dtype: Any = np.float64) -> "Value":
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["N", *shape]))
        return Value(self, name, (1, *shape))

    def node(self, operator: str, shape: Sequence[int], *inputs: Any, **attributes: Any) -> "Value":
        """`shape` is that of its first output, for one episode. TopK's second is that name with `.1`."""
        given = [part.name if isinstance(part, Value) else self._constant(part) for part in inputs]
        name = f"v{len(self._nodes)}"
        outputs = [name, f"{name}.1"] if operator == "TopK" else [name]
        self._nodes.append(helper.make_node(operator, given, outputs, **attributes))
        return Value(self, name, tuple(shape))

    def model(self, actions: "Value", about: str) -> bytes:
        nodes = [*self._nodes, helper.make_node("Identity", [actions.name], ["actions"])]
        output = helper.make_tensor_value_info("actions", _DOUBLE, ["N", *actions.shape[1:]])
        graph = helper.make_graph(nodes, "policy", self._inputs, [output], self._arrays)
        opsets = [helper.make_opsetid("", 18)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9, doc_string=about)
        helper.set_model_props(model, self.metadata)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self._constants:
            name = f"c{len(self._arrays)}"
            # Weights are kept in half precision, so the file can be too.
            half = array.dtype == np.float64 and array.size > 16 and (array.astype(np.float16) == array).all()
            self._arrays.append(numpy_helper.from_array(array.astype(np.float16) if half else array, name))
            stored = Value(self, name, array.shape)
            self._constants[key] = self.node("Cast", array.shape, stored, to=_DOUBLE).name if half else name
        return self._constants[key]


class Value(NDArrayOperatorsMixin):
    """Stands for a batch of any size, and looks to NumPy code like a batch of one."""

    def __init__(self, graph: Graph, name: str, shape: tuple[int, ...]) -> None:
        self.graph, self.name, self.shape = graph, name, shape

    def __len__(self) -> int:
        return 1

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> Any:
        if ufunc is np.cos:  # older ONNX Runtimes have no Cos in double precision
            return np.sin(self + math.pi / 2)
        parts = [part if isinstance(part, Value) else np.asarray(part, np.float64) for part in inputs]
        shape = ufunc(*(np.ones(part.shape) for part in parts)).shape
        result = self.graph.node(_OPERATORS[ufunc], shape, *parts)
        if out:
            out[0].name = result.name
        return result

    def __array_function__(self, function: Any, _types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.stack:
            return self._joined([part.reshape(*part.shape, 1) for part in args[0]], kwargs["axis"])
        if function in (np.hstack, np.column_stack, np.concatenate):
            return self._joined([p if len(p.shape) > 1 else p.reshape(-1, 1) for p in args[0]], 1)
        return NotImplemented

    def __getitem__(self, index: tuple[Any, ...]) -> "Value":
        """One place or a slice of the last axis that `index` names."""
        place, axis = index[-1], -1 if index[0] is Ellipsis else len(index) - 1
        places = np.arange(self.shape[axis], dtype=np.int64)[place]
        return self.graph.node("Gather", np.empty(self.shape)[index].shape, self, places, axis=axis)

    @property
    def T(self) -> Iterator["Value"]:
        return (self[:, column] for column in range(self.shape[1]))

    def reshape(self, _batch: int, *shape: int) -> "Value":
        shape = np.empty(self.shape).reshape(1, *shape).shape
        return self.graph.node("Reshape", shape, self, np.array([-1, *shape[1:]], np.int64))

    def as_double(self) -> "Value":
        return self.graph.node("Cast", self.shape, self, to=_DOUBLE)

    def round(self, decimals: int = 0) -> Any:
        return np.rint(self * 10.0**decimals) / 10.0**decimals

    def sum(self, axis: int, keepdims: bool = False) -> "Value":
        shape = np.empty(self.shape, np.int8).sum(axis, keepdims=keepdims).shape
        return self.graph.node("ReduceSum", shape, self, np.array([axis], np.int64), keepdims=int(keepdims))

    def any(self, axis: int, keepdims: bool) -> Any:
        return np.sign(abs(self).sum(axis, keepdims))

    def least(self, count: int) -> tuple["Value", "Value"]:
        """The smallest along the last axis, and their places. The first wins a tie."""
        shape = (*self.shape[:-1], count)
        found = self.graph.node("TopK", shape, self, np.array([count], np.int64), largest=0)
        return found, Value(self.graph, f"{found.name}.1", shape)

    def _joined(self, parts: Sequence[Any], axis: int) -> "Value":
        zero = 0 * self.reshape(1, -1)[:, :1]
        parts = [part if isinstance(part, Value) else zero + part for part in parts]
        shape = np.concatenate([np.empty(part.shape) for part in parts], axis).shape
        return self.graph.node("Concat", shape, *parts, axis=axis)
