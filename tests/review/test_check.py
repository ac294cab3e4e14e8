import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hylo.bench import check, import_results, lock_protocols, run_protocol
from hylo.core.digest import digest
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.store.cards import card_names
from support import ROOT, git, hylo, ik, small_reach, write_protocol
from support.labs import FIRST, commit, edit, errors, own, put, renamed, scored, start_lab, warnings

PROTOCOL, LOCK = Path("protocols/small.yaml"), Path("protocols/protocols.lock")


@pytest.fixture
def card():
    start_lab()
    return scored(ik(0.02), "mine")


def test_this_repository_passes(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = check()
    assert result.cards and result.faults == []


def test_honest_cards_pass(card):
    scored(own("Faulty"), "with errors: größer")
    run_protocol("mujoco-reach", ik(0.3), "on a built-in board")
    result = check()
    assert (len(result.cards), result.faults) == (3, [])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (put("metrics", "success_mean", 0.99), "metrics.success_mean: it is 0.99"),
        (put("metrics", "steps_mean", 3), "metrics.steps_mean"),
        (put("metrics", "n_scored", 10**400), "metrics.n_scored"),
        (put("metrics", "safety_interventions_mean", 1), "metrics.safety_interventions_mean"),
        (lambda card: card["metrics"].pop("n_episodes"), "metrics.n_episodes: it is missing"),
        (put("success_ci95", [0.9, 1.0]), "success_ci95"),
        (put("success_ci95", None), "success_ci95: it is missing"),
        (put("per_task", "mujoco/planar_reach_fixed", "n", 30), "per_task.mujoco/planar_reach_fixed.n"),
        (put("per_task", "easy", {"success": 1, "n": 1}), "per_task: no episode is of easy"),
        (put("episodes", FIRST, 0.5), "an outcome must be"),
        (put("episodes", "extra#1", 1), "it adds extra#1"),
        (lambda card: card.pop("episodes"), "episodes: against the protocol's 6"),
        (put("code", "evidence", "steps", FIRST, 151), "code.evidence.steps: no episode can take"),
        (put("code", "evidence", "status", FIRST, "error"), "code.evidence.status: it does not fit"),
        (put("code", "evidence", "status", FIRST, "infra_invalid"), "--resume"),
        (put("code", "evidence", "protocol", "seed", 1), "code.evidence.protocol"),
        (put("code", "evidence", "imported", {"tool": "x"}), "cannot join a protocol's board"),
        (put("protocol_digest", "0" * 16), "protocol_digest: small has no version 1 with"),
        (put("protocol", "other"), "protocol: other is neither built in"),
        (put("policy", "two\nlines"), "one line of visible text"),
        (put("policy", "another"), "belongs at scorecards/small/another.json"),
        (
            put("agent", "params", {"inner": {"api_key": "abc"}}),
            "agent.params.inner.api_key: this looks like",
        ),
        (put("agent", "params", {"urls": ["ws://me:abc@localhost"]}), "agent.params.urls: this looks like"),
        (put("agent", "params", {"path": "/home/me/w.npz"}), "agent.params.path: it names a home folder"),
        (put("run_dir", "C:\\Users\\me\\runs"), "run_dir: it names a home folder"),
        (put("agent", {"type": "policy", "params": {"policy": "baseline.libero_scripted"}}), "privileged"),
        (put("level", "re-run"), "unknown key 'level'"),
    ],
)
def test_an_edited_card_is_caught(card, change, fault):
    edit(card, change)
    found = errors(check())
    assert any(line.startswith("scorecards/small/mine.json: ") and fault in line for line in found), found
    assert not any("abc" in line for line in found)


def test_a_dropped_episode_is_caught_with_all_sums_adjusted(card):
    edit(card, lambda c: (c["episodes"].pop(FIRST), c["code"]["evidence"]["steps"].pop(FIRST)), refit=True)
    [fault] = errors(check())
    assert f"it lacks {FIRST}" in fault


def test_every_fault_is_reported_at_once_and_as_annotations(card):
    edit(card, put("metrics", "success_mean", 0.99))
    card.with_name("a,b\n::notice::##[x]100%.json").write_text("{")
    lines = hylo("bench", "check", status=1, env={"GITHUB_ACTIONS": "true"}).stdout.splitlines()
    assert len(lines) == 2
    assert lines[0].startswith("::error file=scorecards/small/a%2Cb\\n%3A%3Anotice%3A%3A## [x]100%25.json::")
    assert lines[1].startswith("::error file=scorecards/small/mine.json::")
    assert "no such file or folder" in hylo("bench", "check", "nowhere", status=2).stderr


def test_cards_of_other_tools_pass_where_their_figures_are_right(card):
    def foreign(data):
        for key in ("code", "success_ci95", "run_dir", "config_digest", "notes", "created_at"):
            del data[key]
        data["schema_version"] = "wc.scorecard/v0.1"
        data["metrics"] = {name: round(value, 4) for name, value in data["metrics"].items()} | {"own": 7}

    edit(card, foreign)
    card.write_bytes(b"\xef\xbb\xbf" + json.dumps(json.loads(card.read_text()), indent="\t").encode())
    Path("info.json").write_text(json.dumps({"per_episode": [{"episode_ix": 0, "success": True, "seed": 1}]}))
    import_results(["info.json"], "imported", suite="push")
    result = check()
    assert (len(result.cards), result.faults) == (2, [])
    card.write_text(card.read_text("utf-8-sig").replace('"n_scored": 6', '"n_scored": 5'))
    assert len(errors(check())) == 1


def test_a_digest_from_before_the_renaming_is_a_retired_board(card):
    old = digest(small_reach().measured() | {"schema_version": "wc.protocol/v0.1"})
    edit(card, lambda data: data.update(protocol_digest=old, code={}))
    assert check().passed
    assert "takes no new cards" in errors(check(base="main"))[0]


@pytest.mark.parametrize("name", ["MINE", "ｍｉｎｅ", "mi\u200bne "])
def test_a_name_is_unique_on_its_board(card, name):
    commit()
    twin = scored(ik(0.3), name)
    for result in (check(base="main"), check(twin)):
        [fault] = errors(result)
        assert fault.startswith(f"{twin}: policy: mine.json has the same name")


def test_nothing_hides_in_the_tree(card):
    tree = Path("scorecards")
    shutil.copytree(tree / "small", tree / "scorecards" / "small")
    (tree / "small" / "link.json").symlink_to("mine.json")
    (tree / "small" / "lost.replay.npz").write_bytes(b"")
    (tree / "small" / "weights.pkl").write_bytes(b"")
    (tree / "README.md").write_text("")
    edit(card, put("metrics", "success_mean", 0.99))
    for paths in (None, ".", "scorecards"):
        found = "\n".join(errors(check(paths)))
        for text in ("belongs at", "symbolic link", "lost.json is missing", "neither a card", "success_mean"):
            assert text in found
        assert "README" not in found


def test_a_repository_can_be_checked_from_outside(card, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path.parent)
    assert check(tmp_path).passed
    monkeypatch.chdir(tmp_path / "scorecards" / "small")
    assert check().passed and check(card.name, base="main").passed


def test_a_protocol_cannot_change_under_its_version(card):
    commit()
    write_protocol(PROTOCOL, small_reach(description="Reworded", workers=2))
    assert check().passed and lock_protocols() == []
    write_protocol(PROTOCOL, small_reach(seed=1))
    [fault] = errors(check())
    assert fault.startswith("protocols/small.yaml: version: seed changed under version 1")
    assert "seed changed" in hylo("bench", "lock", status=2).stderr

    # Rewriting the lock file as well does not get past the base's.
    shutil.rmtree(card.parent)
    LOCK.unlink()
    lock_protocols()
    assert check().passed
    assert "seed changed under version 1" in errors(check(base="main"))[0]


def test_a_new_version_retires_the_old_board(card):
    spare = renamed(scored(ik(0.3), "late", replay=False), "later")
    late = spare.read_text()
    spare.unlink()
    commit()
    write_protocol(PROTOCOL, small_reach(seed=1, version="2"))
    assert all("hylo bench lock" in fault for fault in errors(check())) and not check().passed
    changes = hylo("bench", "lock").stdout.splitlines()
    assert [line.split(" (")[0] for line in changes] == [
        "retired small, version 1",
        "locked small, version 2",
    ]
    newer = scored(ik(0.3), "mine")
    card = Scorecard.load(newer)
    assert newer.name == card_names(card.board, card.policy)[1]
    assert check(base="main").passed

    spare.write_text(late)
    [fault] = errors(check(base="main"))
    assert "later.json" in fault and "takes no new cards" in fault
    LOCK.unlink()
    lock_protocols()
    assert any("retired, never removed" in fault for fault in errors(check(base="main")))


def test_an_edited_lock_file_is_caught(card):
    edit(LOCK, put("protocols", 0, "seeds", [[20000, 20001]]))
    assert "the episodes changed" in errors(check())[0]
    edit(LOCK, put("protocols", 0, "measured", "seed", 5))
    [fault] = errors(check())
    assert "does not agree with itself" in fault


def test_a_card_that_a_formatter_respelled_passes():
    _, card = run_protocol("mujoco-reach-realtime", "policy.bc", "mine")
    card.write_text(card.read_text().replace(".0,", ",").replace(".0\n", "\n"))
    assert '"verdict_timeout_s": 0\n' in card.read_text() and check().faults == []


def test_check_runs_no_code_of_a_protocol():
    benchmark = {"type": "doubles.py:PointBenchmark", "params": {"seeds": 2}}
    start_lab(small_reach(benchmark=benchmark, env={"type": "doubles.py:Point"}))
    card = scored(own("Script", chunks=[[1, 0, 0]]), "mine")
    Path("doubles.py").write_text("open('ran', 'w')")
    assert check(base="main").passed
    edit(card, lambda data: data["episodes"].pop("point#1"))
    assert any("lacks point#1" in fault for fault in errors(check()))
    assert not Path("ran").exists()


def test_the_summary_tells_the_reviewer_what_changes():
    start_lab(small_reach(seeds=15))
    names = {"best": 0.5, "good": 0.03, "gone": 0.4, "edited": 0.005, "worst": 0.001}
    cards = {name: scored(ik(kp), name) for name, kp in names.items()}
    commit()
    git("switch", "-qc", "mine", cwd=".")
    git("rm", "-q", *map(str, cards["gone"].parent.glob("gone.*")), cwd=".")
    edit(cards["edited"], put("notes", "new"))
    cards["worst"].with_suffix(".replay.npz").unlink()
    Path("doubles.py").write_text("")
    new = Scorecard.load(scored(ik(0.02), "<b>new</b> | [x](y)"))
    commit()

    result = check(base="main", summary="summary.md")
    assert result.passed
    assert sorted(result.changes.values()) == ["added", "changed", "changed", "removed"]
    told = "\n".join(warnings(result))
    assert "gone.json: warning: removed: this removes an existing card (gone, 30 of 30 solved)" in told
    assert "edited.json: warning: changed: this changes an existing card" in told
    assert "this changes the replay of an existing card (worst" in told
    assert "besides cards, this changes doubles.py" in told

    section = next(part for part in Path("summary.md").read_text().split("### ") if part.startswith("New"))
    solved = list(new.episodes.values()).count(1)
    assert section.startswith(r"New: \<b\>new\</b\> \| \[x\](y) on small")
    assert "Rank 3 of 5, rank range" in section and f"It solved {solved} of 30" in section
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line[:1] == "|"
    ]
    assert [row[0] for row in rows[2:]] == ["best (leader)", "good (next above)", "edited (next below)"]
    assert rows[2][1:4] == ["30/30", "0", str(30 - solved)]
    assert float(rows[2][4]) == pytest.approx(2 * 0.5 ** (30 - solved), rel=0.05)
    with pytest.raises(BadInput, match="fetch-depth"):
        check(base="--nothing")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner, max_size=2),
    max_leaves=4,
)


def test_any_value_in_any_field_gives_an_answer(card):
    original = card.read_text()

    def fields(data, path=()):
        for key, value in data.items() if isinstance(data, dict) else ():
            yield (*path, key)
            yield from fields(value, (*path, key))

    @given(st.sampled_from(list(fields(json.loads(original)))), JSON)
    def answers(field, value):
        card.write_text(original)
        if check(edit(card, put(*field, value))).passed:
            stated, true = Scorecard.load(card), json.loads(original)
            assert stated.episodes == true["episodes"]
            assert stated.metrics["success_mean"] == pytest.approx(true["metrics"]["success_mean"], abs=1e-4)

    answers()


def test_a_decomposed_name_gives_the_composed_ones_file_and_an_older_file_stays(card):
    path = scored(ik(0.3), "re\u0301seau", replay=False)
    assert path.name == card_names(Scorecard.load(path).board, "r\xe9seau")[0] == "r-seau.json"
    assert check().passed
    older = path.rename(path.with_name("re-seau.json"))
    assert check().passed and scored(ik(0.2), "re\u0301seau", replay=False) == older
