"""A stress report, from cards whose outcomes are known."""

import json

import pytest

from hylo.bench import BadInput, compare
from hylo.catalogue.variants import level_unit
from hylo.results.stress_report import stress_report
from hylo.results.stress_text import stress_text
from support import changed, made_up_card


def card(solved, levels=None, n=300, score=None):
    """`solved` gives each seed's outcome."""
    episodes = {f"t#{seed}": None if solved(seed) is None else float(solved(seed)) for seed in range(n)}
    protocol = {"name": "p", "version": "1", "benchmark": {"type": "b"}, "env": {"type": "e"}}
    protocol |= {"perturb": [{"type": "action_delay", "params": {"levels": levels} if levels else {}}]}
    evidence = {"protocol": protocol}
    if score:
        protocol["rank_by"] = "score"
        evidence["scores"] = {f"t#{seed}": score(seed) for seed in range(n) if solved(seed) is not None}
    return made_up_card("p", "1").model_copy(update={"episodes": episodes, "code": {"evidence": evidence}})


CLEAN = card(lambda seed: seed >= 15)


def losing(count):
    return card(lambda seed: seed >= 15 + count)


def test_the_report_has_the_drops_that_compare_finds():
    delay = card(lambda seed: seed >= [18, 90, 240][seed % 3], [2, 4, 8])
    report = stress_report(CLEAN, {"colours": losing(2), "delay": delay}, {})
    assert (
        list(report) == ["clean", "stressed", "axes", "probes"] and json.loads(json.dumps(report)) == report
    )
    assert (report["clean"], report["stressed"]) == (0.95, pytest.approx((283 + 184) / 600))
    paired = compare(CLEAN, delay)
    assert report["axes"][1] == {
        "axis": "delay",
        "success_mean": 184 / 300,
        "drop": paired["difference"],
        "drop_ci95": paired["difference_ci95"],
        "p_two_sided": pytest.approx(paired["p_two_sided"]),
        "established": True,
        "levels": [
            {"level": level, "n": 100, "success_mean": rate, "clean_mean": 0.95}
            | {"p_two_sided": pytest.approx(2 / 2**lost)}
            for level, rate, lost in ((2, 0.94, 1), (4, 0.7, 25), (8, 0.2, 75))
        ],
    }
    assert (report["axes"][0]["established"], report["axes"][0]["levels"]) == (False, [])
    hurts, rest = stress_text(report).split("Not significant on these episodes:")
    assert "61.3%, down 33.7 points" in hurts and "colours" in rest
    assert "significant from level 4 on 2 94.0% against 95.0% 4 70.0% against 95.0% 8 20.0%" in " ".join(
        hurts.split()
    )


def test_falling_levels_and_several_perturbations_are_told_as_such():
    light = card(lambda seed: seed >= [18, 90, 240][seed % 3], [0.9, 0.7, 0.4])
    assert "significant from level 0.7 down" in stress_text(stress_report(CLEAN, {"light": light}, {}))
    both = [{"type": kind, "params": {"levels": [1]}} for kind in ("action_noise", "action_delay")]
    assert level_unit(changed("mujoco-reach", perturb=both)) == "steps; the last of 2 perturbations"


def test_the_correction_covers_axes_and_probes():
    assert stress_report(CLEAN, {"a": losing(6)}, {})["axes"][0]["established"]  # p = 1/32
    assert not stress_report(CLEAN, {"a": losing(6)}, {"blind": CLEAN})["axes"][0]["established"]


def test_a_probe_has_three_verdicts():
    swapped = card(lambda seed: not 15 <= seed < 40)
    probes = {"no-goal": losing(100), "blind": losing(1), "frozen": swapped, "better": card(lambda _: True)}
    report = stress_report(CLEAN, {}, probes)
    verdicts = [probe["verdict"] for probe in report["probes"]]
    assert verdicts == ["needs", "does not need", "unclear", "does not need"] and report["stressed"] is None
    assert list(report["probes"][0]) == ["probe", "success_mean", "drop", "drop_ci95", "verdict"]
    assert "no-goal  needs it" in stress_text(report)


def test_a_gain_is_not_said_to_hurt():
    text = stress_text(stress_report(CLEAN, {"noise": card(lambda _: True, [1, 2])}, {}))
    assert "Helps:" in text and "up 5.0 points" in text and "Hurts" not in text and "from level" not in text


def test_unscored_episodes_count_as_unsolved_and_are_named():
    report = stress_report(CLEAN, {}, {"blind": card(lambda seed: None if seed < 150 else 1)})
    assert (report["probes"][0]["drop"], report["unscored"]) == (0.45, {"blind": 150})
    assert "count as unsolved: 150 in blind" in stress_text(report)


def test_a_card_of_other_episodes_is_refused():
    with pytest.raises(BadInput, match="the card of delay does not have the episodes"):
        stress_report(CLEAN, {"delay": card(bool, n=30)}, {})


def test_a_protocol_that_ranks_by_score_is_stressed_by_score():
    def scored(loss, levels=None, solved=lambda _: 0):
        return card(solved, levels, 60, lambda seed: 200.0 + seed - loss(seed))

    delay = scored(lambda seed: [(-1) ** seed, 30 + seed % 2, 90 + seed % 2][seed % 3], [1, 2, 4])
    probes = {
        "blind": scored(lambda seed: (-1) ** seed),
        "crash": scored(abs, solved=lambda seed: seed and None),
    }
    report = stress_report(scored(lambda _: 0), {"delay": delay}, probes)
    assert (report["rank_by"], report["clean"]) == ("score", 229.5)
    assert report["axes"][0]["drop"] == pytest.approx(121 / 3) == 229.5 - report["stressed"]
    assert [probe["verdict"] for probe in report["probes"]] == ["does not need", "unclear"]
    assert "down 40.333 in score" in (text := stress_text(report)) and "from level 2 on" in text
    assert all(
        f"{one['score_mean']:.1f} against {one['clean_score']:.1f}" in text
        for one in report["axes"][0]["levels"]
    )


def test_an_interval_that_excludes_zero_is_not_left_unexplained():
    report = stress_report(CLEAN, {"first": losing(6), "second": losing(0), "third": losing(1)}, {})
    axis = report["axes"][0]
    assert axis["drop_ci95"][0] > 0 and not axis["established"]
    assert stress_text(report).count("but not after Holm's correction") == 1


@pytest.mark.parametrize(
    ("lost_below", "said"),
    [
        ([99, 200, 300], "lost at the mildest already"),
        ([0, 30, 60], "holds at every level"),
        ([0, 60, 200], ""),
    ],
)
def test_levels_that_miss_the_breaking_point_name_the_search(lost_below, said):
    delay = card(lambda seed: seed >= max(15, lost_below[seed % 3]), [2, 4, 8])
    report = stress_report(CLEAN, {"delay": delay, "wind": delay}, {})
    text = " ".join(stress_text(report, {"clean": CLEAN, "delay": delay, "wind": delay}).split())
    assert f": delay ({said}). `stress --search` finds it" in text if said else "--search" not in text
