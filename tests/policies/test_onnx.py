"""A policy as an ONNX file."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from hylo.bench import BadInput, run_protocol
from hylo.core.digest import noise_seed
from hylo.store.runfolder import RunFolder
from support import measured, point, small_reach
from support.models import INT64, UINT8, node, reacher, save, tensor


def test_a_model_gives_the_same_card_batched_alone_and_in_a_runtime():
    card, _ = run_protocol(small_reach(), reacher("model.onnx", gain=40), "m")
    assert (
        card.agent == {"type": "onnx", "params": {"path": "model.onnx"}} and card.metrics["success_mean"] > 0
    )
    assert "onnxruntime" in card.code["packages"] and RunFolder.open(card.run_dir).manifest.block_size > 1
    alone, _ = run_protocol(small_reach(), reacher("alone.onnx", gain=40, batch=1), "m")
    far, _ = run_protocol(
        small_reach(), {"type": "remote", "params": {"ref": "onnx", "params": card.agent["params"]}}, "m"
    )
    assert alone.evidence.steps == card.evidence.steps and measured(far)[1] == measured(card)[1]


def test_task_step_noise_and_memory_are_filled_as_documented():
    nodes = [
        node("Add", ["memory", "noise"], ["next_memory"]),
        node("Concat", ["task", "step"], ["counts"], axis=1),
        node("Cast", ["counts"], ["floats"], to=1),
        node("Add", ["memory", "floats"], ["actions"]),
    ]
    inputs = [
        tensor("noise", "N", 2),
        tensor("memory", "N", 2),
        *(tensor(n, "N", 1, kind=INT64) for n in ("task", "step")),
    ]
    model = save("m.onnx", nodes, inputs, [tensor("actions", "N", 2), tensor("next_memory", "N", 2)])
    card, _ = run_protocol(small_reach(), model, "m")
    key = "mujoco/planar_reach_random#20001"
    draws = np.random.default_rng(noise_seed(0, key)).standard_normal((2, 2))
    expected = np.array([[0, 0], draws[0], draws.sum(axis=0)]) + np.array([[1, 0], [1, 1], [1, 2]])
    assert RunFolder.open(card.run_dir).trace(key)[1]["chunks"][:3] == pytest.approx(expected, abs=1e-6)


def test_images_arrive_as_bytes():
    nodes = [node("Cast", ["eye"], ["seen"], to=1), node("Flatten", ["seen"], ["actions"])]
    model = save("m.onnx", nodes, [tensor("eye", "N", 1, 1, 3, kind=UINT8)], [tensor("actions", "N", 3)])
    card, _ = run_protocol(point(steps=3), model, "m")
    assert RunFolder.open(card.run_dir).trace("point#0")[1]["chunks"][:, 0].tolist() == [0, 1, 2]


def passing(given, shape=("N", 2), output="actions", op="Identity", **attributes):
    return save("m.onnx", [node(op, [given.name], [output], **attributes)], [given], [tensor(output, *shape)])


def with_external_data():
    """The tensor hides in a branch of an If."""
    hidden = onnx.TensorProto(name="w", data_type=1, dims=[1, 2], data_location=onnx.TensorProto.EXTERNAL)
    hidden.external_data.add(key="location", value="secret.bin")
    branch = onnx.helper.make_graph(
        [node("Constant", [], ["w"], value=hidden)], "branch", [], [tensor("w", 1, 2)]
    )
    Path("secret.bin").write_bytes(bytes(8))
    return save(
        "m.onnx", [node("If", ["yes"], ["actions"], then_branch=branch, else_branch=branch)], [], yes=True
    )


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: passing(tensor("obs", "N", 2)), r"'obs' has a name.*qpos \(N, 2\) float.*target_pos"),
        (lambda: passing(tensor("qpos", "N", 3), ("N", 3)), r"'qpos' has the shape \(N, 3\), not \(N, 2\)"),
        (lambda: passing(tensor("qpos", 2), (2,)), r"has the shape \(2\), not \(N, 2\)"),
        (lambda: passing(tensor("qpos", 8, 2), (8, 2)), r"has the shape \(8, 2\)"),
        (lambda: passing(tensor("step", "N", 2)), r"is a tensor\(float\), not a tensor\(int64\)"),
        (lambda: passing(tensor("noise", "N", "T")), "needs a fixed shape"),
        (lambda: passing(tensor("noise", "N", 10**6, 10**6), ("N", 10**6, 10**6)), "needs a fixed shape"),
        (lambda: passing(tensor("noise", "N", 5), ("N", 5)), r"actions have the shape \(N, 5\)"),
        (lambda: passing(tensor("qpos", "N", 2), output="y"), "no output called actions, only y"),
        (lambda: passing(tensor("memory", "N", 2)), "no output called next_memory"),
        (lambda: passing(tensor("qpos", "N", 2), op="Gelu", domain="com.microsoft"), "custom operators"),
        (lambda: passing(tensor("qpos", "N", 2), op="RandomNormalLike"), "input called `noise`"),
        (with_external_data, "external data"),
        (lambda: Path("m.onnx").write_text("weights") and "m.onnx", "no ONNX model"),
        (lambda: "absent.onnx", "cannot read the file"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_the_run(make, said):
    with pytest.raises(BadInput, match=said):
        run_protocol(small_reach(), make(), "m")
    assert not Path("runs").exists()
