"""A policy as an ONNX file."""

import json
import signal
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

from hylo.bench import BadInput, export_policy, run_protocol
from hylo.core.digest import noise_seed
from hylo.core.files import embedded_path
from hylo.store.runfolder import RunFolder
from support import ROOT, hylo, measured, point, small_reach, write_protocol
from support.models import INT64, UINT8, endless, node, reacher, save, tensor
from support.running import start, wait_until

TASKS = ["mujoco/planar_reach_fixed", "mujoco/planar_reach_random"]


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
    card, _ = run_protocol(small_reach(), with_params(model, tasks=TASKS), "m")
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


def with_params(path, **params):
    return {"type": "onnx", "params": {"path": path, **params}}


def with_metadata(path, tasks):
    onnx.helper.set_model_props(model := onnx.load(path), {"hylo.tasks": tasks})
    onnx.save(model, path)
    return path


def dropping(training, hidden=False, ratio=0.5):
    """`hidden` computes the mode, where exporters give a constant."""
    mode = node("And", ["given", "given"], ["mode"]) if hidden else node("Identity", ["given"], ["mode"])
    nodes = [mode, node("Dropout", ["qpos", "ratio", "mode"], ["actions"])]
    return save("m.onnx", nodes, [tensor("qpos", "N", 2)], ratio=np.float32(ratio), given=training)


@pytest.mark.parametrize(("training", "ratio"), [(False, 0.5), (True, 0)])
def test_dropout_that_drops_nothing_is_run(training, ratio):
    assert run_protocol(small_reach(1), dropping(training, ratio=ratio), "m")[0].metrics["n_scored"] == 2


def with_external_data(location):
    """The tensor hides in a branch of an If."""
    hidden = onnx.TensorProto(name="w", data_type=1, dims=[1, 2], data_location=onnx.TensorProto.EXTERNAL)
    hidden.external_data.add(key="location", value=location)
    branch = onnx.helper.make_graph(
        [node("Constant", [], ["w"], value=hidden)], "branch", [], [tensor("w", 1, 2)]
    )
    Path("secret.bin").write_bytes(bytes(8))
    Path("inner").mkdir()
    return save(
        "inner/m.onnx",
        [node("If", ["yes"], ["actions"], then_branch=branch, else_branch=branch)],
        [],
        yes=True,
    )


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: passing(tensor("obs", "N", 2)), r'{"inputs": {"obs": "qpos"}}.*target_pos \(N, 2\) float'),
        (
            lambda: passing(tensor("obs", 1, 8), (1, 8)),
            r'{"obs": \["qpos", "qvel", "tip_pos", "target_pos"]}',
        ),
        (lambda: passing(tensor("qpos", "N", 3), ("N", 3)), r"'qpos' has the shape \(N, 3\), not \(N, 2\)"),
        (lambda: passing(tensor("qpos", 8, 2), (8, 2)), r"has the shape \(8, 2\)"),
        (lambda: passing(tensor("step", "N", 2)), r"is a tensor\(float\), not a tensor\(int64\)"),
        (lambda: passing(tensor("noise", "N", "T")), "needs a fixed shape"),
        (lambda: passing(tensor("noise", "N", 10**6, 10**6), ("N", 10**6, 10**6)), "needs a fixed shape"),
        (lambda: passing(tensor("noise", "N", 5), ("N", 5)), r"actions have the shape \(N, 5\)"),
        (lambda: passing(tensor("noise", "N", 5), ("N", 5), "y"), r"none of .* outputs .* 'y' \(N, 5\)"),
        (lambda: dropping(True), "Dropout in training mode"),
        (lambda: dropping(True, hidden=True), "Dropout in training mode"),
        (lambda: with_params(reacher("m.onnx"), output="action"), "params.output: .*did you mean 'actions'"),
        (lambda: with_params(reacher("m.onnx"), inputs={"tip_pos": "tip"}), "read as tip, names something"),
        (lambda: with_params(reacher("m.onnx"), tasks=["a", "a"]), "params.tasks must be .* each once"),
        (lambda: with_metadata(reacher("m.onnx"), "a, b"), "metadata hylo.tasks must be JSON"),
        (lambda: with_metadata(reacher("m.onnx"), '"a"'), "metadata hylo.tasks must be a list"),
        (lambda: passing(tensor("memory", "N", 2)), "no output called next_memory"),
        (lambda: passing(tensor("qpos", "N", 2), op="Gelu", domain="com.microsoft"), "custom operators"),
        (lambda: passing(tensor("qpos", "N", 2), op="RandomNormalLike"), "input called `noise`"),
        (lambda: with_external_data("absent.bin"), "external data in 'absent.bin'"),
        (lambda: with_external_data("../secret.bin"), "external data"),
        (lambda: with_external_data(str(Path("secret.bin").absolute())), "external data"),
        (lambda: Path("m.onnx").write_text("weights") and "m.onnx", "no ONNX model"),
        (lambda: "absent.onnx", "cannot read the file"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_the_run(make, said):
    with pytest.raises(BadInput, match=said):
        run_protocol(small_reach(), make(), "m")
    assert not Path("runs").exists()


def chunks(policy, protocol=None, key=f"{TASKS[1]}#20000"):
    card, _ = run_protocol(protocol or small_reach(2), policy, "m")
    return RunFolder.open(card.run_dir).trace(key)[1]["chunks"]


def telling_its_task():
    nodes = [node("Gather", ["codes", "task"], ["actions"])]
    codes = np.float32([[0, 0], [0.25, 0], [0.5, 0]])
    return save("m.onnx", nodes, [tensor("task", "N", kind=INT64)], codes=codes)


def test_task_counts_in_the_models_own_list(caplog):
    model, own = telling_its_task(), ["other", *reversed(TASKS)]
    with pytest.raises(BadInput, match="does not say which task each number stands for"):
        chunks(model)
    with pytest.raises(
        BadInput, match="does not say which task"
    ):  # a trial must not pass for a one-task protocol
        run_protocol(small_reach(2), model, "m", tasks=TASKS[1:])
    export_policy(with_params(model, tasks=own), "bound.onnx")
    inside = {"type": "temporal_ensemble", "params": {"policy": with_params("bound.onnx")}}
    for policy in (with_params(model, tasks=own), "bound.onnx", inside):
        assert chunks(policy, key=f"{TASKS[0]}#20000")[0, 0] == 0.5
    assert not caplog.text
    with pytest.raises(BadInput, match=f"{TASKS[0]} is not among the model's 1 task"):
        chunks(with_params("bound.onnx", tasks=TASKS[1:]))


def test_a_stored_export_runs_by_the_params_that_it_holds():
    first = chunks(ROOT / "tests" / "stored" / "0.4-model" / "exported.onnx", key=f"{TASKS[0]}#20000")[0]
    assert first == pytest.approx([0.35 + 0.5, 0.2])  # the target, and the code of its second task


def test_export_binds_a_protocols_tasks_but_never_renumbers_them(caplog):
    export_policy(telling_its_task(), "loose.onnx")
    assert "--protocol" in caplog.text
    export_policy("loose.onnx", "bound.onnx", protocol="mujoco-reach")
    assert json.loads(onnx.load("bound.onnx").metadata_props[0].value) == TASKS
    assert chunks("bound.onnx", small_reach(1, timing={"mode": "realtime", "latency_s": 0}))[0, 0] == 0.25
    export_policy(with_metadata("m.onnx", json.dumps(TASKS[::-1])), "m.onnx", protocol="mujoco-reach")
    assert chunks("m.onnx")[0, 0] == 0
    with pytest.raises(BadInput, match="its own list of tasks, without mujoco/table_direct"):
        export_policy("m.onnx", "table.onnx", protocol="mujoco-table")


@pytest.mark.slow
def test_a_policy_that_goes_by_position_is_told_so_once_from_any_process():
    Path("own.py").write_text(
        "class Own:\n    def reset(self, episode): self.code = episode.task_index\n"
        "    def act(self, obs): return [0, 0]\n"
    )
    far = json.dumps({"type": "remote", "params": {"ref": "onnx", "params": {"path": telling_its_task()}}})
    words = ["bench", "run", write_protocol(Path("p.yaml"), small_reach(1)), "--name", "m", "--workers", 2]
    assert hylo(*words, "--policy", "own.py:Own").stderr.count("position in this protocol") == 1
    assert hylo(*words, "--policy", far, status=2).stderr.count("which task each number stands for") == 1


def test_states_are_joined_in_the_order_given_with_or_without_a_batch_axis():
    weights = np.float32(np.random.default_rng(0).normal(size=(4, 2)) / 9)
    joining = [node("Concat", ["target_pos", "qpos"], ["x"], axis=1)]
    nodes = [node("MatMul", ["x", "w"], ["17"]), node("Neg", ["17"], ["18"])]
    named = [tensor("qpos", 1, 2), tensor("target_pos", 1, 2)]
    expected = chunks(save("ours.onnx", joining + nodes, named, [tensor("17", 1, 2)], w=weights))
    for lead in ((), (1,), ("N",)):
        outputs = [tensor(name, *lead, 2) for name in ("17", "18")]
        model = save("m.onnx", nodes, [tensor("x", *lead, 4)], outputs, w=weights)
        with pytest.raises(BadInput, match=r"""could be its actions: '17', '18'.*{"output": "17"}"""):
            chunks(with_params(model, inputs={"x": ["target_pos", "qpos"]}))
        export_policy(with_params(model, inputs={"x": ["target_pos", "qpos"]}, output="17"), "plain.onnx")
        assert chunks("plain.onnx") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("batch", [1, "N"])
def test_a_memory_with_layers_first_is_kept_for_each_episode(batch):
    nodes = [node("Add", ["h", "qpos"], ["g"]), node("ReduceMean", ["g", "layers"], ["actions"], keepdims=0)]
    inputs = [tensor("qpos", batch, 2), tensor("h", 3, batch, 2)]
    model = save("m.onnx", nodes, inputs, [tensor("actions", batch, 2), tensor("g", 3, batch, 2)], layers=[0])
    with pytest.raises(BadInput, match=r'{"memory": {"h": "g"}}'):
        chunks(model)
    card, _ = run_protocol(small_reach(2), with_params(model, memory={"h": "g"}), "m")
    trace = RunFolder.open(card.run_dir).trace(f"{TASKS[1]}#20001")[1]
    assert trace["chunks"][:5] == pytest.approx(trace["state.qpos"][:5].cumsum(axis=0), abs=1e-5)


def test_export_takes_in_a_second_file_and_leaves_out_the_authors_paths():
    model = onnx.load(reacher("m.onnx"))
    model.graph.node[0].doc_string = 'File "/scratch/ada/policy.py", line 3'
    model.graph.node[1].metadata_props.add(key="pkg.torch.onnx.stack_trace", value="/home/ada/policy.py:3")
    onnx.helper.set_model_props(model, {"run": "C:\\Users\\ada\\run", "joints": "shoulder,elbow"})
    onnx.save(model, "two.onnx", save_as_external_data=True, location="two.onnx.data", size_threshold=0)
    two, _ = run_protocol(small_reach(), "two.onnx", "m")
    assert two.evidence.artifacts.keys() == {"two.onnx", "two.onnx.data"}
    export_policy("two.onnx", "out/one.onnx")
    content = Path("out/one.onnx").read_bytes()
    assert b"ada/" not in content and b"ada\\" not in content and b"shoulder,elbow" in content
    assert run_protocol(small_reach(), "out/one.onnx", "m")[0].evidence.chunks == two.evidence.chunks


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_of_an_endless_model_can_be_stopped(number):
    with start(
        ["bench", "run", "mujoco-reach", "--policy", endless("m.onnx"), "--name", "m", "--workers=1"]
    ) as run:
        try:
            wait_until(lambda: any(Path().glob("runs/*/*.json")))
            time.sleep(1)
            run.send_signal(number)
            assert "To resume" in run.communicate(timeout=20)[1] and run.returncode == 128 + number
        finally:
            run.kill()


@pytest.mark.parametrize("path", ["/home/josé", "/data/王/模型.py", "\\Users\\Ada L", "/mnt/lab (2)/best.pt"])
def test_a_path_is_found_in_any_script_and_a_nodes_name_is_none(path):
    names = b"/net/net.0/Gemm_output_0\x00/data/Gemm\x00"
    assert embedded_path(names) is None and embedded_path(names + f'"{path}", line 3'.encode()) == path
