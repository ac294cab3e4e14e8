"""`table` and `compare` by a measure."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from hylo.bench import BadInput, compare, load_protocol, run_protocol, table
from hylo.results.compare import judge
from support import hylo, ik
from support.latex import assert_fits
from support.methods import on_protocol, put_card

KEYS = [f"a/t{task}#{i}" for task in range(2) for i in range(10)]
NOISE = np.random.default_rng(0).normal(0, 0.01, (8, 20))


def put(method, values, seed=None, *, keys=KEYS, board="a", **info):
    info = {"name": "gap", "unit": "m", "higher_is_better": False} | info
    evidence = {
        "measures": {"gap": dict(zip(keys, map(float, values), strict=False))},
        "measure_info": [info],
    }
    return put_card(method, np.ones((2, 10)), seed, board, evidence=evidence)


@pytest.mark.parametrize("higher", [False, True])
def test_compare_goes_by_which_way_is_better(higher):
    near, far = 0.1 + NOISE[0], 0.11 + NOISE[1]
    cards = put("near", near, higher_is_better=higher), put("far", far, higher_is_better=higher)
    result, words = judge(*cards, False, False, "gap")
    expected = stats.ttest_rel(near, far, alternative="greater" if higher else "less")
    assert [result["p_value"], result["difference"]] == pytest.approx([expected.pvalue, (near - far).mean()])
    assert result["ahead"] == ("baseline" if higher else "candidate")
    assert result["candidate_wins"] == ((near > far) == higher).sum() and "score" not in result
    assert result["measure"] == {"name": "gap", "unit": "m", "higher_is_better": higher}
    assert (
        words.startswith("far" if higher else "near")
        and f"by {(far - near).mean():.4f} m in mean gap" in words
    )


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_table_where_lower_is_better_mirrors_one_where_higher_is(seeds):
    def found(sign):
        for place, (method, mean) in enumerate({"near": 0.1, "close": 0.1005, "far": 0.3}.items()):
            for seed in range(seeds):
                put(method, sign * (mean + NOISE[2 * place + seed]), seed, higher_is_better=sign < 0)
        return table(measure="gap")

    higher, lower = found(-1), found(1)
    for key in ("method", "rank", "rank_range", "tied_with_best"):
        assert [row[key] for row in lower["rows"]] == [row[key] for row in higher["rows"]]
    assert (lower["rows"][2]["method"], lower["rows"][2]["rank_range"]) == ("far", [3, 3])
    assert lower["rows"][2]["mean"] == pytest.approx(0.3, abs=0.01)
    for ours, theirs in zip(lower["pairs"], higher["pairs"], strict=True):
        assert ours["difference"] == -theirs["difference"] < 0
        assert ours["p_two_sided"] == pytest.approx(theirs["p_two_sided"])
    assert [n for n in lower["notes"] if "could lead" in n] == [
        n for n in higher["notes"] if "could lead" in n
    ]
    text = table(measure="gap", format="markdown", by="task")
    assert "Mean gap in m (lower is better)" in text and "**0.3" not in text and "**0.2" not in text


def test_what_lacks_the_measure_is_named_and_not_ranked(caplog):
    whole, part = put("whole", 0.2 + NOISE[0]), put("part", 0.1 + NOISE[1], keys=KEYS[1:])
    old = put_card("old", np.ones((2, 10)))
    put_card("whole", "10", board="other")
    found = table(measure="gap")
    assert {row["method"]: row["rank"] for row in found["rows"]} == {"whole": 1, "part": None, "old": None}
    for text in (
        "old: A card of it lacks this measure",
        "part: Some of its episodes",
        "cards has gap: other",
    ):
        assert text in caplog.text
    result, words = judge(part, whole, False, False, "gap")
    assert (result["ahead"], result["p_value"], result["partial"]["n_pairs"]) == (None, None, 19)
    assert "no verdict" in words
    with pytest.raises(BadInput, match=r"old-None\.json has no gap"):
        compare(whole, old, measure="gap")


def test_tasks_without_the_measure_are_left_out_and_named():
    cards = put("x", NOISE[0], keys=KEYS[:10]), put("y", 1 + NOISE[1], keys=KEYS[:10])
    result, words = judge(*cards, False, False, "gap")
    assert (result["n_pairs"], result["ahead"]) == (10, "candidate") and "a/t1" in words
    found = table(measure="gap")
    assert found["rows"][0]["mean"] == pytest.approx(NOISE[0, :10].mean())
    assert any("a/t1" in note for note in found["notes"])


def test_bad_measures_are_refused():
    cards = put("x", NOISE[0]), put("y", NOISE[1], unit="cm")
    for options, text in (
        ({"measure": "gpa"}, "did you mean 'gap'"),
        ({"measure": "gap"}, "different things"),
    ):
        with pytest.raises(BadInput, match=text):
            table(**options)
    with pytest.raises(BadInput, match="sequential"):
        compare(cards[0], cards[0], measure="gap", sequential=True)


def test_the_score_ranks_a_board_that_goes_by_success():
    protocol = load_protocol("mujoco-reach")
    cards = [on_protocol(protocol, f"p{n}", solved=1 - n, scores=n + NOISE[n].repeat(5)) for n in (0, 1)]
    assert [table(**by)["rows"][0]["method"] for by in ({}, {"measure": "score"})] == ["p0", "p1"]
    assert [compare(*cards, **by)["ahead"] for by in ({}, {"measure": "score"})] == ["candidate", "baseline"]


@pytest.mark.slow
def test_the_commands_on_real_cards():
    paths = [run_protocol("mujoco-reach", ik(gain), f"ik-{gain}")[1] for gain in (0.05, 0.5)]
    result = json.loads(hylo("bench", "compare", *map(str, paths), "--measure", "action_change").stdout)
    assert result["ahead"] == "candidate" and result["difference"] < 0
    latex = hylo(
        "bench", "table", "--measure", "action_change", "--format", "latex", "--plot", "f.svg"
    ).stdout
    assert r"1 & \textbf{ik-0.05}" in latex and assert_fits(latex) == 1
    assert "lower is better" in Path("f.svg").read_text()


def test_a_card_that_flips_a_measure_loses_it_and_the_others_keep_it():
    put("near", 0.1 + NOISE[0])
    put("far", 0.2 + NOISE[1])
    put("flipped", 0.9 + NOISE[2], higher_is_better=True)
    ranks = {row["method"]: row["rank"] for row in table(measure="gap")["rows"]}
    assert ranks == {"near": 1, "far": 2, "flipped": None}
