"""A submission's whole way, on real repositories and with the workflows' own commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from hylo.bench import check, init, load_protocol, run_protocol, submit
from hylo.core.errors import BadInput
from hylo.store.cards import summarise
from hylo.store.report import Report
from support import HYLO, ROOT, RUNTIMES, git, hylo, ik, made_up_card, require
from support.labs import commit, edit, own, put, scored, start_lab

WORKFLOWS = sorted((ROOT / ".github" / "workflows").glob("*.yml"))
POLICY = """
import numpy as np

class Sweep:
    def act(self, obs):
        gap = obs.state["target_pos"] - obs.state["tip_pos"]
        angles = np.cumsum(obs.state["qpos"])
        links = np.array([-np.sin(angles), np.cos(angles)]) * [0.3, 0.25]
        return np.tile(np.clip(20 * gap @ np.cumsum(links[:, ::-1], 1)[:, ::-1], -1, 1), (3, 1))
"""


def run_workflow(name, checkout, temp):
    """Run each job's shell steps. All jobs share `temp`, as the artifact that they hand on makes them do."""
    workflow = yaml.safe_load((checkout / ".github" / "workflows" / name).read_text())
    expressions = {"github.base_ref": "main", "runner.temp": str(temp)}

    def filled(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: expressions.get(found[1], "false"), text)

    env = os.environ | {key: filled(value) for key, value in workflow.get("env", {}).items()}
    tools = temp / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    # The tests' hylo-bench is installed already, and no card here may need LIBERO.
    for tool, script in (("pip", 'test -s "$3"'), ("sudo", "exit 9")):
        (tools / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tools / tool).chmod(0o755)
    env |= {
        "PATH": f"{tools}:{Path(HYLO).parent}:{env['PATH']}",
        "RUNNER_TEMP": str(temp),
        "GITHUB_ACTIONS": "true",
    }
    failures = {}
    for job_name, job in workflow["jobs"].items():
        if (temp / "base").exists():
            git("worktree", "remove", str(temp / "base"), cwd=checkout)
        for step in (step for step in job["steps"] if "run" in step and job.get("needs") not in failures):
            done = subprocess.run(
                ["bash", "-e", "-c", step["run"]],
                cwd=filled(step.get("working-directory", str(checkout))),
                env=env | {"GITHUB_STEP_SUMMARY": str(temp / f"{job_name}.md")},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                failures[job_name] = done.stdout + done.stderr
                break
    return failures


@pytest.mark.slow
def test_the_whole_story(tmp_path):
    lab, fork, runner, temp = (tmp_path / name for name in ("lab", "fork", "runner", "temp"))
    hylo("bench", "init", lab, "--source", "hylo-bench==0.1.0")
    run_protocol(lab / "protocols/lab-reach.yaml", ik(0.3), "ik", lab)
    git("add", ".", cwd=lab)
    git("commit", "-qm", "Start", cwd=lab)

    git("clone", "-q", str(lab), str(fork), cwd=tmp_path)
    (fork / "sweep.py").write_text(POLICY)
    run = ("bench", "run", "protocols/lab-reach.yaml", "--policy", "sweep.py:Sweep", "--name", "My sweep")
    card = json.loads(hylo(*run, cwd=fork).stdout)["scorecard"]
    push = hylo("bench", "submit", card, cwd=fork).stdout.splitlines()[0]
    subprocess.run(push, shell=True, cwd=fork, check=True, capture_output=True)
    branch = git("branch", "--show-current", cwd=fork)
    assert git("diff", "--name-only", "main", branch, cwd=lab).split() == [card, card[:-4] + "replay.npz"]

    # GitHub checks out the pull request merged into its base.
    git("clone", "-q", str(lab), str(runner), cwd=tmp_path)
    git("switch", "-q", "--detach", cwd=runner)
    git("merge", "-q", "--no-ff", "--no-edit", f"origin/{branch}", cwd=runner)
    assert run_workflow("submissions.yml", runner, temp / "pr") == {}
    assert "Rank 2 of 2" in (summary := (temp / "pr/check.md").read_text()) and "ik (leader)" in summary
    assert "not which policy chose them" in (temp / "pr/verify.md").read_text()
    assert "My sweep" in "".join(page.read_text() for page in (temp / "pr/site").rglob("*.html"))
    assert not (temp / "pr/verify/cache/trusted").exists() and git("status", "--short", cwd=runner) == ""

    git("merge", "-q", "--no-ff", "--no-edit", branch, cwd=lab)
    assert run_workflow("pages.yml", lab, temp / "main") == {}
    report = Report.load(temp / "main/report")
    assert [report.entry(lab / path).level for path in ("scorecards/lab-reach/ik.json", card)] == [
        "re-run",
        "replayed",
    ]
    assert any(
        "My sweep" in (text := page.read_text()) and "replayed" in text.lower()
        for page in (temp / "main/site").rglob("*.html")
    )


def test_libero_is_set_up_only_for_a_card_that_needs_it(tmp_path):
    lab, protocol = tmp_path / "lab", load_protocol("libero-10-heldout")
    init(lab, source="hylo-bench")
    episodes = dict.fromkeys(protocol.episode_keys(), 0.0)
    board = dict(zip(("protocol", "protocol_version", "protocol_digest"), protocol.board, strict=True))
    card = made_up_card("noise", "", agent={"type": "baseline.random"}, episodes=episodes, **board)
    card.model_copy(update=summarise(episodes)).save(lab / "scorecards/libero-10-heldout/noise.json")
    # The stand-in for sudo fails, so the job ends where it would install LIBERO.
    assert list(run_workflow("pages.yml", lab, tmp_path / "temp")) == ["libero"]
    assert (tmp_path / "temp/verify/pending").read_text() == "scorecards/libero-10-heldout/noise.json\n"


def test_submit_commits_only_its_files():
    start_lab()
    card = scored(own("Noisy"), "a..b.lock", replay=False, out="elsewhere")
    Path("notes.txt").write_text("mine")
    git("add", "notes.txt", cwd=".")
    done = submit(card)
    assert git("show", "--name-only", "--format=%s", done.branch, cwd=".").split("\n") == [
        "Add a..b.lock on small",
        "",
        "scorecards/small/a..b.lock.json",
        "scorecards/small/a..b.lock.replay.npz",
    ]
    assert git("diff", "--cached", "--name-only", cwd=".") == "notes.txt"
    with pytest.raises(BadInput, match="committed already"):
        submit(card)
    again = submit(scored(own("RepeatedIK"), "a..b.lock", replay=False), replay=False)
    assert again.branch == f"{done.branch}-2"
    assert git("ls-files", "scorecards", cwd=".") == "scorecards/small/a..b.lock.json"


def test_a_submission_that_fails_changes_nothing():
    start_lab()
    card = scored(own("Noisy"), "mine", replay=False)
    hook = Path(".git/hooks/pre-commit")
    hook.write_text("#!/bin/sh\necho not today >&2; exit 1\n")
    hook.chmod(0o755)

    def state():
        return git("status", "--short", "--branch", "-uall", cwd="."), git("branch", cwd=".")

    before = state()
    with pytest.raises(BadInput, match="not today"):
        submit(card)
    edit(card, put("metrics", "success_mean", 0.123))
    assert "metrics.success_mean" in hylo("bench", "submit", card, status=1).stdout
    Path("runs").rename(".git/moved")
    with pytest.raises(BadInput, match="--run"):
        submit(card)
    assert state() == before


def test_init_writes_a_repository_that_passes_and_loses_nothing(tmp_path, monkeypatch):
    for source in ("one\ntwo", "hylo-bench @ git+https://me:secret@localhost/x"):
        with pytest.raises(BadInput, match=r"^source"):
            init("lab", source=source)
    init("lab", source="hylo-bench @ git+ssh://git@localhost/x@abc")
    assert Path("lab/.github/requirements.txt").read_text().endswith("@localhost/x@abc\n")
    Path("lab/site.yaml").write_text("title: Mine")
    with pytest.raises(BadInput, match="already has"):
        init("lab")
    assert Path("lab/site.yaml").read_text() == "title: Mine"
    monkeypatch.chdir("lab")
    commit()
    assert check(base="main").faults == []


def test_a_lab_gets_the_workflows_that_this_repository_uses():
    init("lab", source="hylo-bench")
    names = ["pull_request_template.md", "workflows/pages.yml", "workflows/submissions.yml"]
    for name in names:
        assert Path("lab/.github", name).read_text() == (ROOT / ".github" / name).read_text(), name
    assert len(list(Path("lab/.github/workflows").iterdir())) == 2


def test_a_pull_request_gets_no_more_than_a_token_that_reads():
    for file in WORKFLOWS:
        text = file.read_text()
        workflow = yaml.safe_load(text)
        assert workflow["permissions"] == {"contents": "read"}
        assert "pull_request_target" not in text and "secrets." not in text
        assert all(re.search(r"@[0-9a-f]{40} # v", line) for line in text.splitlines() if "uses:" in line)
        if "pull_request" in workflow[True]:  # YAML reads `on` as true
            assert not any("permissions" in job for job in workflow["jobs"].values())
            assert not re.search(r"actions/cache(/save)?@", text)


@pytest.mark.parametrize(
    "linter",
    [
        [RUNTIMES / "actionlint" / "bin" / "actionlint"],
        [Path(sys.executable).with_name("zizmor"), "--offline", "--persona", "pedantic"],
    ],
    ids=["actionlint", "zizmor"],
)
def test_the_workflows_pass_their_linters(linter):
    require(linter[0].exists(), linter[0].name)
    done = subprocess.run([*linter, *WORKFLOWS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_schemas_admit_our_files_and_refuse_wrong_ones():
    schemas = json.loads(hylo("bench", "schema").stdout)
    assert json.loads(hylo("bench", "schema", "protocol").stdout) == schemas["protocol"]
    cases = {
        "protocol": (
            "protocols/*.yaml",
            [{"sead": 1}, {"safety": {"max_detla": 1}}, {"timing": {"mode": "x"}}],
        ),
        "scorecard": (
            "scorecards/*/*.json",
            [{"episodes": {"a#0": 2}}, {"code": {"evidence": {"steps": 1}}}],
        ),
    }
    for name, (pattern, wrongs) in cases.items():
        jsonschema.Draft202012Validator.check_schema(schemas[name])
        validator = jsonschema.Draft202012Validator(schemas[name])
        read = json.loads if name == "scorecard" else yaml.safe_load
        files = [read(file.read_text()) for file in sorted(ROOT.glob(pattern))]
        for data in [*files, files[0] | {"schema_version": f"wc.{name}/v0.1"}]:
            validator.validate(data)
        assert not any(validator.is_valid(files[0] | wrong) for wrong in wrongs)
