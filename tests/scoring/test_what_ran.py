"""A card identifies what ran, and the run leaves no trace in its caller."""

import hashlib
import json
import logging
import os
import random
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import BadInput, Execution, RunStopped, Scorecard, gate, merge_runs, run_protocol, run_shard
from hylo.catalogue.policy_spec import command_without_secrets
from hylo.core.parsing import parse_yaml
from hylo.runtimes.profile import profile_path
from hylo.store import named_files
from hylo.store.history import read_history
from hylo.store.replay import load_replay
from support import HYLO, git, hylo, ik, point, small_reach, write_protocol
from support.labs import commit, scored, start_lab

POLICY = """
import os, pathlib

class Policy:
    def __init__(self, ckpt=None, notes=None, retrain=False):
        self.ckpt, self.retrain = ckpt, retrain
        if notes:
            with open(notes, "a") as stream:
                stream.write("loaded")

    def act(self, obs):
        if self.retrain:
            pathlib.Path(self.ckpt).write_text("newer")
            os._exit(1)
        return [1, 0, 0]
"""
RUDE = """
import io, os, random, signal, sys
import numpy as np

class Rude:
    def act(self, obs):
        random.seed(0), np.random.seed(0), os.chdir("/"), sys.path.insert(0, "/nowhere")
        signal.signal(signal.SIGUSR1, signal.SIG_IGN), signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.environ["LEFT_BEHIND"] = "1"
        sys.stderr.close()
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer)
        sys.stdout.close()
        return [0, 0]
"""


def mine(**params):
    Path("mine.py").write_text(POLICY)
    return {"type": "mine.py:Policy", "params": params}


def test_a_run_leaves_its_callers_process_as_it_was():
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGUSR1)]
        streams = sys.stdout, sys.stderr, sys.stdout.closed, sys.stderr.closed
        generators = random.getstate(), np.random.get_state()[1].tolist()
        return generators, handlers, streams, Path.cwd(), list(sys.path), dict(os.environ)

    Path("rude.py").write_text(RUDE)
    pendulum = small_reach(
        benchmark={
            "type": "gymnasium",
            "params": {"tasks": ["Pendulum-v1"], "max_steps": 2, "validation": 1},
        },
        env={"type": "gymnasium", "params": {"success_key": "terminated"}},
    )
    before = state()
    card, path = run_protocol(small_reach(1), "rude.py:Rude", "rude")
    assert state() == before and path.is_file() and card.metrics["n_scored"] == 2
    run_shard(pendulum, "baseline.random", "noise", shard=(1, 1))
    gate("mujoco-reach", ik(0.5), "baseline.random", looks=1)
    assert state() == before


@pytest.mark.parametrize(("ckpt", "file"), [("w.txt", "w.txt"), ("ckpt/", "ckpt/deep/w.txt")])
@pytest.mark.parametrize("wrapped", [False, True])
def test_other_weights_under_one_name_are_never_joined(ckpt, file, wrapped):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("first")
    spec = {"type": "policy", "params": {"policy": mine(ckpt=ckpt)}} if wrapped else mine(ckpt=ckpt)
    card, _ = run_protocol(point(seeds=2), spec, "p")
    assert card.evidence.artifacts[file] == hashlib.sha256(b"first").hexdigest()
    first = run_shard(point(seeds=2), spec, "p", shard=(1, 2))
    Path(file).write_text("other")
    with pytest.raises(BadInput, match=f"cannot resume, since the weights.*{file}"):
        run_protocol(point(seeds=2), spec, "p", resume=True)
    with pytest.raises(BadInput, match="the weights"):
        merge_runs([first, run_shard(point(seeds=2), spec, "p", shard=(2, 2))])


def test_a_file_that_the_policy_writes_does_not_prevent_resuming():
    spec = mine(notes="notes.txt", ckpt="a prompt\0" * 100)
    first, _ = run_protocol(point(), spec, "p")
    assert run_protocol(point(), spec, "p", resume=True)[0].run_dir == first.run_dir


@pytest.mark.slow
def test_a_checkpoint_is_hashed_once_and_not_reloaded_once_it_changed(monkeypatch):
    Path("w.txt").write_text("first")
    hashed, real = [], named_files._file_hash
    monkeypatch.setattr(named_files, "_file_hash", lambda path: hashed.append(path) or real(path))
    run_protocol(point(seeds=4), mine(ckpt="w.txt"), "p", workers=2)
    assert hashed == [Path("w.txt")]
    with pytest.raises(RunStopped, match=r"w\.txt changed on disk"):
        run_protocol(
            point(seeds=4), mine(ckpt="w.txt", retrain=True), "q", execution=Execution(isolated=True)
        )


def test_a_card_says_whether_its_commit_holds_what_ran():
    start_lab()
    git("remote", "add", "origin", "https://me:hunter2@localhost/lab/board.git", cwd=".")

    def code(policy, protocol=None):
        return run_protocol(protocol or small_reach(1), policy, "p")[0].code

    Path("gains.py").write_text("import scipy.linalg\nGAIN = 0")
    Path("mine.py").write_text("import gains\nclass Still:\n    def act(self, obs): return [0, 0]")
    assert code(ik(0.5))["git_dirty"] is False and code("mine.py:Still")["git_dirty"] is True
    git("add", "mine.py", cwd=".")
    git("commit", "-qm", "Add the policy", cwd=".")
    assert code("mine.py:Still")["git_dirty"] is True
    commit()
    clean = code("mine.py:Still")
    assert (clean["git_dirty"], clean["repository"]) == (False, "https://localhost/lab/board")
    assert clean["packages"]["scipy"] == version("scipy") and "scipy" not in code(ik(0.5))["packages"]
    Path("sim.py").write_text(Path("doubles.py").read_text())
    own = small_reach(benchmark={"type": "doubles.py:PointBenchmark"}, env={"type": "sim.py:Point"})
    assert code("baseline.random", own)["git_dirty"] is True


@pytest.mark.parametrize("merge", ["--no-ff", "--ff-only"])
@pytest.mark.parametrize("claimed", ["2001-01-01T00:00:00Z", "2090-01-01T00:00:00Z"])
def test_a_submitter_cannot_choose_a_cards_date(merge, claimed, monkeypatch):
    start_lab()
    started = int(git("log", "-1", "--format=%ct", cwd="."))
    git("switch", "-qc", "theirs", cwd=".")
    card = scored(ik(0.5), "p", replay=False)
    with monkeypatch.context() as theirs:
        theirs.setenv("GIT_COMMITTER_DATE", claimed)
        commit()
    git("switch", "-q", "main", cwd=".")
    git("merge", "-q", merge, "--no-edit", "theirs", cwd=".")
    added = read_history([card])[card].added
    assert added.sha == git("rev-parse", "HEAD", cwd=".") and started <= added.time < started + 600


def test_a_run_warns_of_a_task_that_is_solved_at_reset(caplog):
    with caplog.at_level(logging.WARNING, "hylo"):
        run_protocol(point(env={"goal": 2}), mine(), "p")
        assert not caplog.text
        run_protocol(point(env={"goal": 0}), mine(), "p")
    assert "solved at reset" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("deed", "unscored"),
    [("ctypes.string_at(0)", 1), ("os._exit(0)", 1), ("sys.stdout.close()", 0), ("os.close(1)", 0)],
)
def test_one_worker_survives_its_policy(deed, unscored):
    Path("mine.py").write_text(
        "import ctypes, os, sys\nclass Mine:\n    def act(self, obs):\n"
        f"        if not os.path.exists('done'):\n            open('done', 'w')\n            {deed}\n"
        "        return [0, 0, 0]"
    )
    words = (
        "bench",
        "run",
        write_protocol(Path("p.yaml"), point(seeds=3)),
        "--policy",
        "mine.py:Mine",
        "--name",
        "p",
    )
    for more in ((), ("--resume",)):
        summary = json.loads(hylo(*words, *more, status=unscored).stdout)
        assert list(Scorecard.load(summary["scorecard"]).evidence.status.values()) == ["error"] * unscored


def test_a_shown_command_holds_no_secret():
    spec = json.dumps(
        {"type": "openpi", "params": {"api_key": "hunter2", "url": "ws://me:hunter2@localhost"}}
    )
    words = ["--policy", spec, f"--policy={spec}", "--set", "env.remote.env.HF_TOKEN=hunter2"]
    words += ["--set=env.remote={env: {API_KEY: hunter2}}", "ws://localhost/?token=hunter2"]
    shown = command_without_secrets(words)
    assert "hunter2" not in str(shown) and json.loads(shown[1])["params"]["url"] == "ws://localhost"
    plain = ["run", "--policy", '{"type":"x"}', "--set", "workers=2", "--notes=a=[", "{"]
    assert command_without_secrets(plain) == plain


@pytest.mark.parametrize(
    "text", ['a: "\\U99999999"', "a: !!int x", "a: !!bool 7", "a: !!float {}", "a: !!int ''"]
)
def test_odd_yaml_is_bad_input(text):
    with pytest.raises(BadInput, match=r"^here: "):
        parse_yaml(text, "here")


def test_ctrl_c_during_start_up_is_quiet():
    Path("typer.py").write_text("import os, signal, time\nos.kill(os.getpid(), signal.SIGINT)\ntime.sleep(9)")
    done = subprocess.run([HYLO, "bench", "list"], env=os.environ | {"PYTHONPATH": "."}, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_git_lfs_pointer_is_named():
    Path("p.replay.npz").write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    )
    with pytest.raises(BadInput, match="Git LFS pointer"):
        load_replay(Path("p.replay.npz"))


def test_the_profile_follows_xdg_but_an_existing_one_is_found(tmp_path, monkeypatch):
    monkeypatch.delenv("HYLO_PROFILE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    chosen, usual = tmp_path / "xdg/hylo/profile.yaml", tmp_path / ".config/hylo/profile.yaml"
    assert profile_path() == chosen
    for file in (usual, chosen):
        file.parent.mkdir(parents=True)
        file.touch()
        assert profile_path() == file
