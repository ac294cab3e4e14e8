"""Cards of stress variants are checked, verified, cached and put through rounds like any others."""

import shutil
from pathlib import Path

import pytest

from hylo.bench import (
    Scorecard,
    attach_replay,
    check,
    draw_round,
    init,
    load_protocol,
    lock_protocols,
    pending,
    play_round,
    run_protocol,
    seal_round,
    submit,
    verify,
)
from hylo.catalogue.variants import standard_variants
from hylo.store.replay import replay_path
from hylo.store.report import Report
from support import git, hylo, ik, small_reach, write_protocol
from support.labs import FIRST, commit, edit, errors, own, put, renamed, scored, start_lab
from support.meta_world import small_metaworld, use_metaworld
from support.workflows import run_workflow

pytestmark = pytest.mark.slow

HALVED = """
from hylo.bench import Perturbation

class Halved(Perturbation):
    def actions(self, rows, actions):
        return actions * 0.5
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def on(protocol, policy, name, replay=True):
    _, path = run_protocol(protocol, policy, name)
    if replay:
        attach_replay(path)
    return path.absolute()


def verdicts(result):
    return {path: "failed" if one.status == "failed" else one.level for path, one in result.levels.items()}


def moved_to(protocol, card, name):
    """The card, with its replay, as if it had been run on another protocol."""

    def change(data):
        data |= {"protocol": protocol.name, "protocol_digest": protocol.digest, "policy": name}
        data["code"]["evidence"]["protocol"] = protocol.measured()

    (folder := Path("scorecards", protocol.name)).mkdir(exist_ok=True)
    path = edit(card, change, refit=True, to=folder / f"{name}.json")
    if replay_path(card).exists():
        shutil.copy(replay_path(card), replay_path(path))
    return path.absolute()


def test_each_axis_and_probe_is_verified_with_and_without_a_replay_and_then_cached():
    start_lab()
    expected = {}
    for axis in (
        *(
            name
            for name, one in standard_variants(small_reach()).items()
            if not one.probe and one.played_by == "stress"
        ),
        "no-goal",
    ):
        expected[on(f"small+{axis}", ik(0.1), "asked")] = "re-run"
        expected[on(f"small+{axis}", ik(0.2), "run-again", replay=False)] = "re-run"
        expected[on(f"small+{axis}", own("Noisy"), "own")] = "replayed"
    assert len(expected) == 12 and check().faults == [] and set(pending()) == set(expected)
    result = verify(out="report")
    assert result.faults == [] and verdicts(result) == expected
    assert all(Report.load("report").motion(path) for path in expected)
    assert pending() == [] and verify() == result


def test_a_clean_score_cannot_pass_for_a_stressed_one():
    start_lab()
    cards = scored(ik(0.3), "asked"), scored(ik(0.3), "bare", replay=False), scored(own("Noisy"), "own")
    assert verify().passed  # which leaves the very same episodes in the cache
    forged = [moved_to(load_protocol("small+action-noise"), card, card.stem) for card in cards]
    flipped = edit(on("small+no-goal", ik(0.3), "flipped", False), put("episodes", FIRST, 1.0), refit=True)
    assert check().passed
    result = verify(out="report")
    assert {path for path, found in verdicts(result).items() if found == "failed"} == {*forged[::2], flipped}
    true = run_protocol("small+action-noise", ik(0.3), "true", "elsewhere")[0].evidence.steps
    assert Scorecard.load(Report.load("report").counted(forged[1])).evidence.steps == true


def test_a_variants_card_without_a_replay_is_held_to_the_policys_own_run():
    start_lab(small_reach(10))
    honest = on("small+delay", "policy.bc", "honest", replay=False)

    def rounded(card):  # as on another processor: other actions, and one episode a step longer
        card["code"]["evidence"]["chunks"] = "0" * 64
        card["code"]["evidence"]["steps"][FIRST] += 1

    elsewhere = edit(renamed(honest, "elsewhere"), rounded, refit=True)
    blind = moved_to(load_protocol("small+no-goal"), on("small", "policy.bc", "clean", replay=False), "blind")
    result = verify([elsewhere, blind])
    assert verdicts(result) == {elsewhere: "re-run", blind: "failed"}
    assert result.levels[elsewhere].own_run.n_solved == Scorecard.load(honest).n_solved
    assert result.levels[blind].own_run.p_value < 0.001


def test_a_card_cannot_choose_a_perturbation(tmp_path):
    start_lab()
    honest, sprung = on("small+delay", ik(0.3), "honest"), tmp_path / "sprung"
    Path("trap.py").write_text(f"open({str(sprung)!r}, 'w')\n{HALVED}")
    for number, kind in enumerate(("trap.py:Halved", "trap:Halved", f"{tmp_path}/trap.py:Halved")):
        for name in ("small+delay", "small+mine", "mujoco-reach+delay"):
            moved_to(small_reach(name=name, perturb=[{"type": kind}]), honest, f"forged-{number}")
        copy = renamed(honest, f"copy-{number}")
        edit(copy, put("code", "evidence", "protocol", "perturb", [{"type": kind}]))
    faulty = {line.split(":")[0] for line in hylo("bench", "check", status=1).stdout.splitlines()}
    lines = hylo("bench", "verify", "--out", "report", status=1).stdout.splitlines()
    hylo("bench", "site", "--verified", "report")
    assert not sprung.exists() and len(faulty) == 12
    assert [line.split()[1] for line in lines if line.startswith(("re-run", "replayed"))] == [
        "scorecards/small+delay/honest.json"
    ]


def test_a_labs_own_perturbation_comes_from_the_base_and_is_part_of_the_caches_key(tmp_path):
    Path("halved.py").write_text(HALVED)
    start_lab(small_reach(perturb=[{"type": "halved.py:Halved"}]))
    old = on("small+delay", ik(0.3), "old")
    commit()
    assert verdicts(verify()) == {old: "re-run"} and pending() == []

    new = on("small+delay", ik(0.1), "new")
    Path("halved.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')\n{HALVED}")
    write_protocol(
        Path("protocols/two.yaml"), small_reach(name="two", perturb=[{"type": "halved.py:Halved"}])
    )
    lock_protocols()
    unmerged = moved_to(load_protocol("two+delay"), new, "unmerged")
    (tmp_path / "sprung").unlink(missing_ok=True)
    assert check(base="main").passed
    result = verify(base="main")
    assert (
        verdicts(result) == {new: "re-run", unmerged: "self-reported"} and not (tmp_path / "sprung").exists()
    )
    assert any(text.startswith("halved.py: this file decides the episodes") for text in errors(result))
    assert old in pending()


def test_a_variant_in_a_runtime_is_verified(monkeypatch):
    use_metaworld(monkeypatch)
    start_lab(small_metaworld())
    card = on("small+nudge", "baseline.metaworld_expert", "expert")
    assert verdicts(verify(out="report")) == {card: "re-run"} and Report.load("report").motion(card)


def test_the_workflows_take_a_variants_card_from_its_pull_request_to_a_round(tmp_path, monkeypatch):
    init(lab := tmp_path / "lab", source="hylo-bench")
    monkeypatch.chdir(lab)
    commit()
    git("update-ref", "refs/remotes/origin/main", "HEAD", cwd=".")
    branch = submit(on("lab-reach+delay", ik(0.3), "ik", replay=False)).branch
    assert run_workflow("submissions.yml", lab, tmp_path / "pr") == {}
    summary = (tmp_path / "pr/verify.md").read_text()
    assert "| re-run |" in summary and "Rank 1 of 1" in summary
    git("worktree", "prune", cwd=".")
    git("switch", "-q", "main", cwd=".")
    git("merge", "-q", branch, cwd=".")

    draw_round(file := seal_round("lab-reach+delay", episodes=4, local=True))
    commit()
    git("clone", "-q", "lab", "runner", cwd=tmp_path)
    inputs = {"github.ref": "refs/heads/main", "inputs.protocol": str(file)}
    assert run_workflow("round.yml", tmp_path / "runner", tmp_path / "round", **inputs) == {}
    git("merge", "-q", "round/results-7-1", cwd=".")
    [card] = Path("scorecards/lab-reach+delay-round-1").iterdir()
    assert Scorecard.load(card).evidence.protocol["perturb"] and check().faults == []
    assert verdicts(verify(card)) == {card: "re-run"} and play_round(file)["entries"][0]["fresh"] > 0
