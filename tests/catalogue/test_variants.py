"""Standard variants: their names, their boards, and that they never change."""

import json
import shutil
from pathlib import Path

import pytest

from hylo.bench import (
    BadInput,
    Protocol,
    Scorecard,
    check,
    leaderboard,
    list_protocols,
    load_protocol,
    lock_protocols,
    read_episode,
    run_protocol,
    show_protocol,
    stress,
    table,
    verify,
)
from hylo.catalogue.variants import level_name, standard_variant, standard_variants, variant_differences
from hylo.core.digest import digest
from hylo.results.limits import searchable_axes
from support import ROOT, changed, ik, small_reach, write_protocol
from support.labs import errors, start_lab
from support.meta_world import small_metaworld, use_metaworld
from support.peers import gym_protocol, point

STORED = ROOT / "tests" / "stored" / "0.4-variants"
FROZEN = {
    name: value
    for path in ROOT.glob("tests/stored/*-variants/digests.json")
    for name, value in json.loads(path.read_text()).items()
}
AXES = ("delay", "action-noise", "state-noise", "friction", "start", "nudge")


def standard_digests():
    """With those of the paraphrases, which a variant's digest names but does not cover."""
    found = {}
    for base in (*list_protocols(), gym_protocol(), changed(point(), name="own")):
        if base.name != "own":  # whose digest has this folder's path
            found |= {
                f"{base.name}+{name}": standard_variant(base, name).digest for name in standard_variants(base)
            }
        found[f"{base.name}: variants"] = [
            name for name, one in standard_variants(base).items() if one.played_by == "stress"
        ]
        for name, one in searchable_axes(base).items() if base.name != "own" else ():
            first = standard_variant(base, level_name(name, one.ladder[0]))
            found[f"{base.name}: ladder of {name}"] = [one.clean, *one.ladder, first.name, first.digest]
        found[f"{base.name}: paraphrases"] = digest([task.paraphrases for task in base.episodes()[0]])
    return {name: value for name, value in found.items() if not name.startswith("point+")}


def test_released_variants_are_frozen():
    now = standard_digests()
    assert {name: now.get(name) for name in FROZEN} == FROZEN


def test_an_empty_list_leaves_the_digest_as_it_was():
    assert (
        changed("mujoco-reach", perturb=[]).digest
        == changed("mujoco-reach", perturb=None).digest
        == "a76c7037efb84660"
    )
    measured = load_protocol("mujoco-reach").measured() | {"name": "mujoco-reach+delay"}
    measured["perturb"] = [{"type": "action_delay", "params": {"levels": [2, 4, 8]}}]
    assert load_protocol("mujoco-reach+delay").digest == digest(measured)


def test_each_task_of_the_papers_benchmarks_has_three_other_wordings():
    for name in ("metaworld-50", "libero-10", "libero-spatial", "libero-object", "libero-goal"):
        wordings = [task.paraphrases for task in load_protocol(name).episodes()[0]]
        assert len({text for three in wordings for text in three}) == 3 * len(wordings), name


def test_only_timing_and_perturb_make_a_variant():
    reach = load_protocol("mujoco-reach")
    assert variant_differences(reach, load_protocol("mujoco-reach-realtime+delay")) == ["perturb", "timing"]
    assert variant_differences(reach, changed(reach, name="copy")) == []
    assert variant_differences(reach, changed("mujoco-reach+delay", seed=1)) is None


def test_a_variant_is_found_by_name_or_path_and_shown_as_a_file_that_loads():
    write_protocol(Path("mine.yaml"), small_reach())
    Path("copy.yaml").write_text(show_protocol("mine.yaml+delay"))
    assert (
        load_protocol("copy.yaml")
        == load_protocol("mine.yaml+delay")
        == standard_variant(small_reach(), "delay")
    )
    for name, said in [
        ("metaworld-10+frictoin", "unknown axis or probe 'frictoin'; did you mean 'friction'"),
        ("mujoco-reach+nudge", "unknown axis or probe 'nudge'"),
        ("metaworld10+delay", "unknown protocol 'metaworld10'; did you mean 'metaworld-10'"),
        ("metaworld-10+stress", "is a suite, but this takes one protocol"),
    ]:
        with pytest.raises(BadInput, match=said):
            load_protocol(name)
    with pytest.raises(ValueError, match="at most 20 items"):
        Protocol.model_validate(small_reach().model_dump() | {"perturb": [{"type": "paraphrase"}] * 21})


def test_a_labs_variants_need_no_lock_entry_and_retire_with_their_base():
    start_lab()
    _, path = run_protocol("small+delay", ik(0.5), "ik")
    assert path == Path("scorecards/small+delay/ik.json") and check().passed
    write_protocol(Path("protocols/small.yaml"), small_reach(4, version="2"))
    lock_protocols()
    assert load_protocol("small+delay").version == "2"
    assert ["is retired" in error for error in errors(check(base="HEAD"))] == [True]


def test_the_cards_of_a_labs_namesake_stay_where_they_were_written():
    start_lab(small_reach(), small_reach(2, name="small+delay"))
    _, path = run_protocol("small+delay", ik(0.5), "ik")
    shutil.move(path.parent, "scorecards/small-delay")
    card, path = run_protocol("small+delay", ik(0.4), "ik")
    assert (len(card.episodes), path.parent.name, check().passed) == (4, "small-delay", True)


@pytest.mark.slow
def test_stored_cards_of_variants_meet_the_same_disturbances(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    assert check().passed
    assert [entry.level for entry in verify(cache="cache").levels.values()] == ["re-run"] * 5
    assert table(suite="stored+stress")["rows"][0]["rank"] == 1
    assert leaderboard("scorecards/returns")[0]["rank_by"] == "score"


@pytest.mark.slow
def test_metaworlds_committed_stress_cards_meet_the_same_disturbances(monkeypatch):
    use_metaworld(monkeypatch)
    stress(small_metaworld(["drawer-open-v3"], 3), "baseline.metaworld_expert", "expert", axes=AXES)
    for axis in AXES:
        fresh = Scorecard.load(f"scorecards/small+{axis}/expert.json").evidence.steps
        committed = Scorecard.load(ROOT / f"scorecards/metaworld-10+{axis}/expert.json")
        assert committed.protocol_digest == load_protocol(f"metaworld-10+{axis}").digest
        assert fresh == {key: committed.evidence.steps[key] for key in fresh}, axis


def test_stored_levels_give_their_breaking_point_and_a_stored_trial_plays_again(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "0.6-level-variants", tmp_path, dirs_exist_ok=True)
    assert check().passed
    stored, found = json.loads(Path("limits.json").read_text()), table(suite="stored+limits")
    then, now = (one["rows"][0]["limits"]["delay"] for one in (stored, found))
    assert [now["breaking_point"], *now["ci95"]] == pytest.approx([then["breaking_point"], *then["ci95"]])
    assert now.keys() >= then.keys() and found.keys() >= stored.keys()
    (path,) = Path("trial").glob("*.json")
    (steps,) = Scorecard.load(path).evidence.steps.values()
    assert len(read_episode(path, "random#20000").arrays["step"]) == steps + 1
