"""A submitted model is run again for everyone, and is treated as hostile."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from hylo.bench import BadInput, Scorecard, check, export_policy, run_protocol, submit, verify
from hylo.core.environment import ActionSpace
from hylo.core.errors import PolicyFault
from hylo.core.plugins import load_policy
from hylo.core.policy import Batch, Episode
from hylo.runtimes import sandbox
from hylo.store.models import model_path
from hylo.store.replay import Chunks, load_replay, replay_hash, replay_path, save_replay
from support import git, hylo, require
from support.labs import (
    FIRST,
    claiming_model,
    commit,
    edit,
    errors,
    put,
    renamed,
    scored,
    start_lab,
    warnings,
    without_measures,
)
from support.models import endless, greedy, reacher

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _sandbox(tmp_path_factory, monkeypatch):
    require(sandbox.why_no_sandbox() is None, "bubblewrap")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def with_replay(card, replay):
    save_replay(replay_path(card), replay)
    return edit(edit(card, without_measures), put("code", "evidence", "chunks", replay_hash(replay)))


def outcomes(result):
    return {
        path.stem: "failed" if entry.status == "failed" else entry.level
        for path, entry in result.levels.items()
    }


def test_a_card_stands_only_if_its_model_chose_the_actions():
    start_lab()
    honest = claiming_model(scored(reacher("a.onnx", 40), "honest"), "a.onnx")
    other = scored(reacher("b.onnx", 20), "unsubmitted")
    wrapped = {
        "type": "temporal_ensemble",
        "params": {"policy": {"type": "onnx", "params": {"path": "a.onnx"}}},
    }
    scored(wrapped, "wrapped")
    claiming_model(renamed(honest, "swapped"), reacher("c.onnx", 39))
    replay_path(renamed(honest, "bare")).unlink()
    replay = load_replay(replay_path(honest))
    for name, factor in (("rounded", 1 + 1e-6), ("edited", 0.999)):
        with_replay(
            renamed(honest, name), {key: Chunks(c.lengths, c.actions * factor) for key, c in replay.items()}
        )

    def stitch(card):
        theirs = Scorecard.load(other)
        card["episodes"][FIRST], card["code"]["evidence"]["steps"][FIRST] = (
            theirs.episodes[FIRST],
            theirs.evidence.steps[FIRST],
        )

    stitched = edit(renamed(honest, "stitched"), stitch, refit=True)
    with_replay(stitched, replay | {FIRST: load_replay(replay_path(other))[FIRST]})
    for file in Path().glob("*.onnx"):
        file.write_text("the path in a card is never read")

    result = verify()
    assert outcomes(result) == {
        **dict.fromkeys(["honest", "wrapped", "rounded", "bare", "swapped", "stitched"], "re-run"),
        "unsubmitted": "replayed",
        "edited": "failed",
    }
    assert {path.stem for path, one in result.levels.items() if one.own_run} == {"swapped", "stitched"}
    assert "Add its model with `hylo bench submit`" in result.markdown()

    commit()
    shutil.copy(reacher("d.onnx", 1), model_path(Scorecard.load(honest), honest))
    assert "another model than the card's" in errors(verify(honest, base="main"))[0]


def test_submit_commits_a_model_once_for_all_its_cards():
    start_lab()
    first = scored(reacher("a.onnx"), "first", replay=False)
    second = scored(
        {"type": "policy", "params": {"policy": Scorecard.load(first).agent}}, "second", replay=False
    )
    assert [file.suffix for file in submit(first, model=False).files] == [".json", ".npz"]
    Path("a.onnx").rename("moved.onnx")
    reacher("a.onnx", gain=1)
    with pytest.raises(BadInput, match=r"another model than the card's.*--model"):
        submit(first)
    model = model_path(Scorecard.load(first), first)
    assert model in submit(first, model="moved.onnx").files and model not in submit(second).files
    assert git("ls-files", "models", cwd=".") == f"models/{model.name}"
    assert check(base="main").faults == []
    model.write_text("swapped")
    assert "another model" in errors(check())[0]


def test_without_a_sandbox_verify_says_so_and_only_replays(tmp_path):
    start_lab()
    claiming_model(scored(reacher("a.onnx"), "honest"), "a.onnx")
    (tmp_path / "bin").mkdir()
    done = hylo("bench", "verify", env={"PATH": str(tmp_path / "bin")})
    assert done.stdout.startswith("replayed") and "no sandbox to run its model in (bubblewrap" in done.stdout
    assert outcomes(verify()) == {"honest": "re-run"}


def test_a_model_that_loops_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "CALL_SECONDS", 1.0)
    policy = load_policy({"type": "onnx", "params": {"path": endless("m.onnx"), "sandbox": True}})
    policy.reset_batch([Episode("task", "", ActionSpace((-1, -1), (1, 1)), 20, 0)])
    with pytest.raises(PolicyFault, match="no answer to `act_batch` within 1 s"):
        policy.act_batch(Batch(np.arange(1), {"qpos": np.zeros((1, 2))}, {}, 0, 0, {}))
    assert policy.policy.client._process is None


def test_hostile_models_earn_nothing_and_stop_nothing():
    start_lab()
    honest = claiming_model(scored(reacher("a.onnx"), "z-honest"), "a.onnx")
    claiming_model(renamed(honest, "greedy"), greedy("m.onnx"))
    outside = onnx.load(reacher("m.onnx"))
    onnx.save(outside, "m.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    claiming_model(renamed(honest, "external"), "m.onnx")
    shutil.copy("weights.bin", "models")
    result = verify()
    assert outcomes(result) == {"external": "failed", "greedy": "replayed", "z-honest": "re-run"}
    assert "external data" in errors(result)[0] and "within the sandbox's limits" in warnings(result)[0]


PROBE = """
import json, os, socket, sys

def can(deed):
    try:
        deed()
    except (OSError, MemoryError):
        return False
    return True

secret, port, model, places = sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4:]
print(json.dumps({
    "read the model": can(lambda: open(model).read()),
    "read a file": can(lambda: open(secret).read()),
    "see a variable": "MY_TOKEN" in os.environ,
    "connect": can(lambda: socket.create_connection(("127.0.0.1", port), 5)),
    "write": any([can(lambda: open(place, "a")) for place in [model, *places]]),
    "take 5 GB": can(lambda: __import__("mmap").mmap(-1, 5 * 2**30)),
}))
"""


def test_the_sandbox_holds_each_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    for name in ("secret", "model"):
        (tmp_path / name).write_text(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def abilities(wrap, model, *places):
            words = [
                sys.executable,
                "-c",
                PROBE,
                tmp_path / "secret",
                listener.getsockname()[1],
                model,
                *places,
            ]
            return json.loads(
                subprocess.run(wrap(list(map(str, words))), capture_output=True, check=True).stdout
            )

        assert all(abilities(list, tmp_path / "model", tmp_path / "new").values())
        places = "/new", "/model/new", "/dev/new", tmp_path / "new", Path(sys.prefix, "lib", "new")
        confined = abilities(
            lambda words: sandbox.confined(words, tmp_path / "model"), "/model/model.onnx", *places
        )
    assert [name for name, able in confined.items() if able] == ["read the model"]


def test_a_mapped_model_from_a_subfolder_is_submitted_and_re_run_with_its_params(monkeypatch, caplog):
    start_lab()
    Path("work").mkdir()
    monkeypatch.chdir("work")
    model = onnx.load(reacher("m.onnx", 40))
    model.graph.node[0].doc_string = 'File "/scratch/ada/policy.py", line 3'
    onnx.save(model, "m.onnx")
    onnx.save(model, "two.onnx", save_as_external_data=True, location="two.data", size_threshold=0)
    swapped = {"tip_pos": "target_pos", "target_pos": "tip_pos"}
    spec = {"type": "onnx", "params": {"path": "m.onnx", "inputs": swapped}}
    card, path = run_protocol("small", spec, "m", "..")
    assert card.agent["params"]["path"] == "work/m.onnx"
    assert submit(path).branch and "such as /scratch/ada/policy.py" in caplog.text
    assert "fresh clone" not in caplog.text
    with pytest.raises(BadInput, match=r"several files .*hylo bench export"):
        submit(run_protocol("small", "two.onnx", "two", "..")[1])
    caplog.clear()
    export_policy("two.onnx", "one.onnx")
    assert submit(run_protocol("small", "one.onnx", "two", "..")[1]).branch and "paths" not in caplog.text
    monkeypatch.chdir("..")
    assert outcomes(verify()) == {"m": "re-run", "two": "re-run"}


def test_a_card_without_a_replay_is_not_called_self_reported_once_its_model_is_submitted(caplog):
    start_lab()
    bare, first = (scored(reacher("a.onnx"), name, replay=False, out="runs") for name in ("bare", "first"))
    submit(bare, replay=False)
    assert "self-reported" in caplog.text
    submit(first)
    caplog.clear()
    submit(later := scored("a.onnx", "later", replay=False), replay=False)
    assert "self-reported" not in caplog.text and "fresh clone" not in caplog.text
    assert outcomes(verify("scorecards/small/later.json")) == {"later": "re-run"}
    assert "later.replay.npz" in [file.name for file in submit(later).files]
