"""A submission's whole way, on real repositories and with the workflows' own commands."""

import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import yaml

from hylo.bench import check, init, load_protocol, run_protocol, submit
from hylo.cli.commands import submissions
from hylo.core.errors import BadInput, InfraFault
from hylo.review.pins import EXTRAS
from hylo.store.cards import summarise
from hylo.store.report import Report
from support import HYLO, ROOT, RUNTIMES, git, hylo, ik, made_up_card, require, small_reach
from support.labs import commit, edit, own, put, scored, start_lab
from support.workflows import run_workflow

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
    assert "Rank 2 of 2" in (summary := (temp / "pr/verify.md").read_text()) and "ik (leader, " in summary
    assert "Trust: replayed" in summary and "not which policy chose them" in summary
    assert "My sweep" in "".join(page.read_text() for page in (temp / "pr/site").rglob("*.html"))
    assert not (temp / "pr/cache/trusted").exists() and git("status", "--short", cwd=runner) == ""

    git("merge", "-q", "--no-ff", "--no-edit", branch, cwd=lab)
    (temp / "main/tools").mkdir(parents=True)
    (temp / "main/tools/gh").write_text(
        '#!/bin/sh\n[ "$1 $2" = "api repos/our/lab/pages" ] && echo https://robots.example.org/\n'
    )
    assert run_workflow("pages.yml", lab, temp / "main", **{"github.repository": "our/lab"}) == {}
    [board] = (temp / "main/site/boards").glob("*/board.json")
    assert json.loads(board.read_text())["rows"][0]["card"].startswith("https://robots.example.org/cards/")
    report = Report.load(temp / "main/report")
    assert [report.entry(lab / path).level for path in ("scorecards/lab-reach/ik.json", card)] == [
        "re-run",
        "replayed",
    ]
    assert any(
        "My sweep" in (text := page.read_text()) and "replayed" in text.lower()
        for page in (temp / "main/site").rglob("*.html")
    )


@pytest.mark.slow
def test_what_would_fail_on_main_fails_in_the_pull_request_and_the_site_still_publishes(
    tmp_path, monkeypatch
):
    init(lab := tmp_path / "lab", source="hylo-bench")
    monkeypatch.chdir(lab)
    start_lab(small_reach(benchmark={"type": "doubles.py:PointBenchmark"}, env={"type": "doubles.py:Point"}))
    broken = scored(own("Script", chunks=[[1, 0, 0]]), "moves")
    sound = scored(own("Script", chunks=[[0, 1, 0]]), "stays")
    commit()
    git("update-ref", "refs/remotes/origin/main", "HEAD", cwd=".")
    Path("doubles.py").write_text(Path("doubles.py").read_text().replace("goal=100.0", "goal=1.0"))
    commit()
    labelled = {"github.event.action": "labeled", "github.event.label.name": "accept-unverified"}
    failures = run_workflow("submissions.yml", lab, tmp_path / "pr", **labelled)
    assert list(failures) == ["merged"] and "moves.json" in failures["merged"]

    Path("scorecards/small/torn.json").write_text("{")
    (tmp_path / "main/tools").mkdir(parents=True)
    (tmp_path / "main/tools/gh").write_text("#!/bin/sh\necho Not Found; exit 1\n")  # Pages is not set up
    assert list(run_workflow("pages.yml", lab, tmp_path / "main")) == ["faults"]
    report = Report.load(tmp_path / "main/report")
    assert [report.entry(card).status for card in (broken, sound)] == ["failed", "checked"]
    [board] = (tmp_path / "main/site/boards").glob("small*/board.json")
    assert {row["policy"]: row["rank"] for row in json.loads(board.read_text())["rows"]} == {
        "stays": 1,
        "moves": None,
    }


@pytest.mark.slow
def test_a_private_site_is_deployed_only_on_request_and_a_crash_of_verify_stops_no_site(
    tmp_path, monkeypatch
):
    init(lab := tmp_path / "lab", source="hylo-bench")
    monkeypatch.chdir(lab)
    start_lab()
    card = scored(ik(0.3), "ik")
    commit()
    private = {"github.event.repository.visibility": "private"}
    assert run_workflow("pages.yml", lab, tmp_path / "private", **private) == {}
    assert not (tmp_path / "private/deploy.ran").exists()

    (tools := tmp_path / "asked/tools").mkdir(parents=True)
    crash = f'case "$*" in *"--time-budget 0 "*) ;; "bench verify"*) kill -9 $$;; esac; exec {HYLO} "$@"'
    (tools / "hylo").write_text(f"#!/bin/sh\n{crash}\n")
    (tools / "hylo").chmod(0o755)
    failures = run_workflow("pages.yml", lab, tools.parent, **private, **{"vars.PUBLISH_SITE": "true"})
    assert list(failures) == ["faults"] and (tools.parent / "deploy.ran").exists()
    assert Report.load(tools.parent / "report").entry(card).status == "pending"
    assert list((tools.parent / "site/boards").glob("small*/index.html"))


def test_verify_sets_up_just_the_runtimes_that_pending_cards_need(monkeypatch, capsys, caplog):
    start_lab()
    scored(ik(0.3), "arm", replay=False)
    protocol = load_protocol("libero-10-heldout")
    episodes = dict.fromkeys(protocol.episode_keys(), 0.0)
    board = dict(zip(("protocol", "protocol_version", "protocol_digest"), protocol.board, strict=True))
    card = made_up_card("noise", "", agent={"type": "baseline.random"}, episodes=episodes, **board)
    card.model_copy(update=summarise(episodes)).save("scorecards/libero-10-heldout/noise.json")

    def unreachable(name):
        asked.append(name)
        raise InfraFault("no index")

    asked = []
    monkeypatch.setattr("hylo.tools.setup.setup_runtime", unreachable)
    submissions.verify(setup=True, cache=Path("cache"))
    printed = capsys.readouterr()
    assert asked == ["libero"] and "could not be set up" in caplog.text and "re-run" in printed.out


def test_a_lab_starts_with_every_version_pinned():
    init("lab", source="hylo-bench")
    lines = Path("lab/.github/requirements.txt").read_text().splitlines()
    pinned = dict(line.split("==") for line in lines if "==" in line)
    assert {"mujoco", "numpy", "onnxruntime", "pydantic-core"} <= pinned.keys() and "pytest" not in pinned
    assert all(version(name) == pin for name, pin in pinned.items())
    tested = (ROOT / "constraints.txt").read_text().splitlines()
    assert {f"{name}=={pin}" for name, pin in EXTRAS.items()} <= set(tested)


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
    shared = {
        "pull_request_template.md",
        "prepare-runner.sh",
        "fetch-cache.sh",
        *(f"workflows/{file.name}" for file in WORKFLOWS),
    }
    for name in shared - {"workflows/tests.yml"}:
        assert Path("lab/.github", name).read_text() == (ROOT / ".github" / name).read_text(), name


def test_a_pull_request_gets_no_more_than_a_token_that_reads():
    for file in WORKFLOWS:
        text = file.read_text()
        workflow = yaml.safe_load(text)
        assert workflow["permissions"] == {"contents": "read"}
        assert "pull_request_target" not in text and "secrets." not in text
        assert all(re.search(r"@[0-9a-f]{40} # v", line) for line in text.splitlines() if "uses:" in line)
        if "pull_request" in workflow[True]:  # YAML reads `on` as true
            assert all(
                set(job.get("permissions", {}).values()) <= {"read"} for job in workflow["jobs"].values()
            )
            assert "actions/cache" not in text  # its own earlier commits can have written what it would get
        if "schedule" in workflow[True]:  # GitHub switches all of such a workflow off when nothing happens
            assert list(workflow[True]) == ["schedule"]


def test_a_pull_request_takes_its_cache_only_from_a_run_on_main(monkeypatch):
    """The newest runs are those of a fork's branch called main, and one that has no artifact yet."""
    Path("gh").write_text(
        "#!/bin/sh\n"
        "[ $2 = list ] && exec printf '%s\\t%s\\n' 5 pull_request 4 push 3 workflow_dispatch 2 push\n"
        '[ $3 != 4 ] && mkdir -p "$7" && touch "$7/from-$3"\n'
    )
    Path("gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    subprocess.run(["sh", ROOT / ".github/fetch-cache.sh", "cache"], check=True)
    assert [file.name for file in Path("cache").iterdir()] == ["from-3"]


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


@pytest.mark.slow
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
        files = [data for data in files if "boards" not in data]  # suites lie among the protocols
        files = [data for data in files if data["schema_version"] == f"hylo.{name}/v0.1"]
        for data in [*files, files[0] | {"schema_version": f"wc.{name}/v0.1"}]:
            validator.validate(data)
        assert not any(validator.is_valid(files[0] | wrong) for wrong in wrongs)
