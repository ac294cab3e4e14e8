"""Small ONNX models, written node by node."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, INT64, UINT8 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.UINT8
node = helper.make_node


def tensor(name, *shape, kind=FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def save(path, nodes, inputs, outputs=None, **constants):
    arrays = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "policy", inputs, outputs or [tensor("actions", "N", 2)], arrays)
    opsets = [
        helper.make_opsetid(domain, 18 if not domain else 1) for domain in {"", *(n.domain for n in nodes)}
    ]
    Path(path).write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
    return str(path)


def reacher(path, gain=5.0, batch="N"):
    """For the arm: it turns towards the target, and bends the elbow until the distance is right."""
    nodes = [
        node("MatMul", ["target_pos", "turn"], ["across"]),
        node("Mul", ["tip_pos", "across"], ["cross"]),
        node("Mul", ["tip_pos", "tip_pos"], ["tip2"]),
        node("Mul", ["target_pos", "target_pos"], ["target2"]),
        node("Sub", ["tip2", "target2"], ["far"]),
        node("Concat", ["cross", "far"], ["parts"], axis=1),
        node("MatMul", ["parts", "sums"], ["raw"]),
        node("Tanh", ["raw"], ["actions"]),
    ]
    turn, sums = (
        np.float32([[0, -1], [1, 0]]),
        np.float32([[1, 0], [1, 0], [0, 1], [0, 1]]) * np.float32(gain),
    )
    inputs = [tensor("tip_pos", batch, 2), tensor("target_pos", batch, 2)]
    return save(path, nodes, inputs, [tensor("actions", batch, 2)], turn=turn, sums=sums)


def endless(path, batch="N"):
    flag = tensor("go", kind=onnx.TensorProto.BOOL)
    body = onnx.helper.make_graph(
        [node("Identity", ["go"], ["on"]), node("Neg", ["x"], ["y"])],
        "body",
        [tensor("i", kind=INT64), flag, tensor("x", "N", 2)],
        [tensor("on", kind=onnx.TensorProto.BOOL), tensor("y", "N", 2)],
    )
    nodes = [node("Loop", ["many", "yes", "qpos"], ["actions"], body=body)]
    return save(path, nodes, [tensor("qpos", batch, 2)], many=np.int64(2**62), yes=True)


def greedy(path):
    """It asks for 6 GB, and uses them."""
    nodes = [
        node("ReduceMax", ["qpos"], ["one"], keepdims=0),
        node("Expand", ["one", "huge"], ["all"]),
        node("ReduceMax", ["all"], ["most"], keepdims=0),
        node("Mul", ["qpos", "most"], ["actions"]),
    ]
    return save(path, nodes, [tensor("qpos", "N", 2)], huge=np.int64([1_500_000_000]))
