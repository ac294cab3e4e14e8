"""A paper's table, from cards."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from hylo.bench import BadInput, Scorecard, build_site, leaderboard, table
from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.methods import read_method
from hylo.results.importers.trials_cards import import_trials
from hylo.results.leaderboard import group_boards
from hylo.results.table.model import Table
from hylo.stats.intervals import success_ci95
from hylo.store.tree import load_cards
from support import ROOT, hylo
from support.latex import assert_fits
from support.methods import REFUTED, put_card, report_of, write_record, write_suite

ODD = [
    "π0.5",
    "π₀ é ß 中文 😀",
    r"\input{x} $&%#_^~ [a]",
    "=1+1",
    "a|b <i>*c*</i>",
    "W" * 200,
    "long name " * 20,
]


def rows(**options):
    return {row["method"]: row for row in table(**options)["rows"]}


def trained(method, rate, seeds=3, boards="a", shape=(2, 20), **options):
    rng = np.random.default_rng([len(method), int(100 * rate)])
    for board in boards:
        for seed in range(seeds):
            put_card(method, rng.random(shape) < rate, seed, board, **options)


def test_the_published_libero_results():
    found = table(sorted(ROOT.glob("scorecards/imported-*libero*")), suite="libero-published")
    assert [(row["method"], round(2000 * row["mean"]), row["rank_range"]) for row in found["rows"]] == [
        ("x-vla", 1955, [1, 3]),
        ("openvla-oft", 1939, [1, 3]),
        ("pi05", 1929, [1, 3]),
    ]
    assert [cell["n_solved"] for cell in found["rows"][2]["cells"].values()] == [463, 494, 491, 481]
    assert found["rows"][2]["n_unscored"] == 30 and all(row["imported"] for row in found["rows"])
    assert found["rows"][0]["mean_ci95"] == list(success_ci95(1955, 2000))
    assert [pair["p_two_sided"] for pair in found["pairs"]] == pytest.approx(
        [0.133, 0.0167, 0.426], rel=0.005
    )
    assert not any(pair["established"] for pair in found["pairs"])
    assert [pair["sensitive"] for pair in found["pairs"]] == [False, True, True]
    assert found["notes"][-2].startswith("x-vla, pi05: The test of these two depends on unscored episodes.")
    assert "p = 0.017). With them left out, the second leads by 0.2 points" in found["notes"][-2]
    assert "speaks of checkpoints" in found["notes"][0]


def test_one_board_of_checkpoints_ranks_as_the_board_does():
    rng = np.random.default_rng(0)
    for i, rate in enumerate([0.1, 0.3, 0.5, 0.55, 0.9, 1, 1]):
        put_card(None, rng.random((2, 30)) < rate, name=f"p{i}", evidence={"privileged": i == 4})
    assert [(r["method"], r["rank"], r["rank_range"], r["mean_ci95"]) for r in table()["rows"]] == [
        (r["policy"], r["rank"], r["rank_range"], r["success_ci95"]) for r in leaderboard()[0]["rows"]
    ]


def test_seeds_make_one_row_and_a_lucky_checkpoint_is_no_gain():
    for method, counts in {"ours": (90, 60, 75), "theirs": (62, 80, 71), "poor": (10, 12, 14)}.items():
        for seed, count in enumerate(counts):
            put_card(method, "1" * count + "0" * (100 - count), seed)
    found = table()
    assert [
        (r["method"], r["n_seeds"], r["mean"], r["rank_range"], r["tied_with_best"]) for r in found["rows"]
    ] == [
        ("ours", 3, 0.75, [1, 2], True),
        ("theirs", 3, 0.71, [1, 2], True),
        ("poor", 3, 0.12, [3, 3], False),
    ]
    assert found["rows"][0]["cells"]["a"]["seed_means"] == [0.9, 0.6, 0.75]
    assert found["pairs"][0]["p_two_sided"] > 0.5
    text = table(format="markdown")
    assert "**ours**" in text and "**theirs**" in text and "**poor" not in text and "could lead" in text


def test_a_suite_counts_each_board_alike_and_a_missing_one_gives_no_mean():
    put_card("m", "1" * 10, 0, "a"), put_card("m", "0-" * 45, 0, "b"), put_card("m", "1", 0, "other")
    put_card("part", "1" * 10, 0, "a")
    write_suite("both", "[{name: b, title: Big}, a]")
    found = rows(suite="both")
    assert (found["m"]["mean"], found["m"]["n_unscored"], list(found["m"]["cells"])) == (0.5, 45, ["b", "a"])
    part = found["part"]
    assert (part["mean"], part["rank"], part["tied_with_best"], list(part["cells"])) == (
        None,
        None,
        None,
        ["a"],
    )
    assert "| Big " in table(suite="protocols/both.yaml", format="markdown")
    with pytest.raises(BadInput, match="did you mean 'both'"):
        table(suite="bth")
    with pytest.raises(BadInput, match="no card on the boards libero-spatial"):
        table(suite="libero")


def test_too_few_seeds_are_not_passed_off_as_a_method(caplog):
    trained("three", 0.9, 3, "ab"), trained("two", 0.5, 2, "ab"), trained("one", 0.1, 1, "ab")
    trained("uneven", 0.3, 3, "a"), trained("uneven", 0.3, 1, "b")
    found = table()
    tested = {(pair["a"], pair["b"]) for pair in found["pairs"] if pair["p_two_sided"] is not None}
    assert tested == {("three", "two"), ("three", "one"), ("two", "one")} and len(found["pairs"]) == 6
    _, _, uneven, one = found["rows"]
    assert (one["rank"], one["rank_range"], one["tied_with_best"]) == (4, [3, 4], False)
    assert any(note.startswith("1 of the ranked rows could not be tested") for note in found["notes"])
    assert uneven["mean_ci95"] is None and uneven["cells"]["a"]["mean_ci95"]
    assert "two: Only two seeds" in caplog.text and "uneven: It has several seeds on some" in caplog.text


def test_a_missing_seed_keeps_all_cards_and_says_so(caplog):
    trained("m", 0.5, 4, "a"), trained("m", 0.7, 3, "b")
    row = rows()["m"]
    assert row["n_seeds"] == 3 and row["mean"] == pytest.approx(
        np.mean([c["mean"] for c in row["cells"].values()])
    )
    assert "different seeds" in caplog.text and "| 3–4 " in table(format="markdown")


def test_one_seed_twice_counts_once(caplog):
    put_card("m", "1111", 0, name="old", created_at=1.0), put_card("m", "1000", 0, name="new", created_at=2.0)
    put_card(None, "1111", name="m")
    assert (rows()["m"]["n_seeds"], rows()["m"]["mean"]) == (
        1,
        0.25,
    ) and "repeat a training seed" in caplog.text


@pytest.mark.parametrize("seeds", [1, 3])
def test_different_starts_are_never_established(seeds):
    for method, rate, starts in (("top", 0.95, "x"), ("drifted", 0.05, "y"), ("same", 0.1, "x")):
        trained(method, rate, seeds, shape=(2, 100), evidence={"starts": starts})
    pairs = {pair["b"]: pair for pair in table()["pairs"] if pair["a"] == "top"}
    assert pairs["same"]["established"] and not pairs["drifted"]["established"]
    assert pairs["drifted"]["starts_differ"] and rows()["drifted"]["tied_with_best"] is None


def test_unpaired_trials_are_rated_on_their_own():
    lines = ["a,cup,1"] * 9 + ["a,cup,0"] + ["b,cup,1"] * 2 + ["b,cup,0"] * 12 + ["b,pan,1"]
    Path("trials.csv").write_text("\n".join(["policy,task,success", *lines, "a,pan,0"]))
    import_trials(["trials.csv"], suite="kitchen")
    from scipy.stats import fisher_exact

    found = table(by="task")
    assert [row["mean"] for row in found["rows"]] == [9 / 11, 3 / 15]
    assert [cell["mean"] for cell in found["rows"][0]["cells"].values()] == [0.9, 0]
    assert found["pairs"][0]["p_two_sided"] == pytest.approx(
        2 * fisher_exact([[9, 2], [3, 12]], "greater").pvalue
    )
    assert any("A person judged" in note for note in found["notes"])


def test_a_failed_card_has_no_rank_and_costs_no_method_its_own():
    trained("good", 0.5)
    failed = {put_card("good", np.ones((2, 20)), 7), put_card("forged", np.ones((2, 20)), 0)}
    report = report_of(dict.fromkeys(failed, REFUTED))
    good, forged = Table(group_boards(load_cards([Path("scorecards")])[0], Catalogue(), report)).rows
    assert (good.n_seeds, good.rank, len(good.left_out), forged.rank, forged.failed) == (3, 1, 1, None, True)


@pytest.mark.slow
def test_by_task_keeps_the_mean_and_goes_into_pandas():
    import pandas as pd

    for seed in range(3):
        put_card("m", np.array([[1, 1, 1, 1], [seed > 0, 0, 0, 0]]), seed)
    frame = pd.json_normalize(table(by="task")["rows"])
    assert frame.loc[0, ["cells.a/t0.mean", "cells.a/t1.mean", "mean"]].tolist() == [1, 1 / 6, 7 / 12]
    assert pd.read_csv(io.StringIO(table(by="task", format="csv")))["a/t1"][0] == pytest.approx(1 / 6)


def test_a_strangers_text_stays_text():
    for name in ODD:
        put_card(None, "10", name=name)
    put_card("fake", "11", 0), write_record("fake", "title: π0.5")
    lines = list(csv.DictReader(io.StringIO(table(format="csv"))))
    assert {"'=1+1", "π0.5", "π0.5 (fake)"} <= {line["title"] for line in lines}
    assert r"a\|b \<i\>\*c\*\</i\>" in table(format="markdown")
    assert (latex := table(format="latex")).isascii() and r"$\pi$0.5" in latex and r"\input" not in latex


def test_bad_options_are_refused_before_any_work():
    for options, text in (
        ({"by": "seed"}, "board or task"),
        ({"format": "tex"}, "latex"),
        ({"plot": "a.jpg"}, "png"),
    ):
        with pytest.raises(BadInput, match=text):
            table(**options)


@pytest.mark.slow
def test_the_command_and_its_figures():
    trained("ours", 0.8, 3, "abc"), trained("part", 0.5, 1, "a"), write_record("ours", r"title: $\oops$ 中")
    assert json.loads(hylo("bench", "table", "--format", "json", "--plot", "figure.PDF").stdout) == table()
    assert b"/Type3" not in (pdf := Path("figure.PDF").read_bytes()) and pdf.startswith(b"%PDF")
    table(plot="again.pdf"), table(plot="tasks.svg", by="task"), table("scorecards/a", plot="one.png")
    assert Path("again.pdf").read_bytes() == pdf and Path("one.png").read_bytes().startswith(b"\x89PNG")
    assert all(text in Path("tasks.svg").read_text() for text in (r"$\oops$", "c: t1", "part"))


@pytest.mark.slow
def test_latex_fits_the_page():
    size = "12pt"  # which leaves the least room
    rng, boards = np.random.default_rng(0), ["spatial", "object_" * 8, "M" * 60, "long"]
    for i, name in enumerate([*ODD, *(f"policy {i}" for i in range(300 - len(ODD)))]):
        for board in boards[: 4 if i < 60 else 1]:
            put_card(
                None,
                rng.random((3, 4)) < rng.random(),
                None,
                board,
                name=name,
                evidence={"privileged": i == 5},
            )
    trained("seeded", 0.9, 2, boards, (3, 4))
    assert assert_fits(table(format="latex"), size, r"\usepackage{graphicx}") > 10
    assert assert_fits(table("scorecards/long", format="latex", by="task"), size) > 1
    published = table(ROOT / "scorecards", suite="libero-published", format="latex")
    assert assert_fits(published) == 1
    assert_fits(table(ROOT / "scorecards", suite="libero-published", format="latex", by="task"), size)


def test_bold_goes_by_each_columns_own_tests():
    for method, counts in {"x": (38, 4), "y": (36, 20), "z": (5, 39)}.items():
        for board, count in zip("ab", counts, strict=True):
            put_card(method, "1" * count + "0" * (40 - count), 0, board)
    put_card("oracle", "1" * 40, 0, evidence={"privileged": True})
    assert re.findall(r"textbf\{([\d.]+)\}", table(format="latex")) == [
        "90.0",
        "70.0",
        "97.5",
        "55.0",
        "95.0",
    ]


def test_latex_has_a_label_and_keeps_the_digest_in_a_comment():
    card = Scorecard.load(put_card("m", "10", 0))
    latex = table(format="latex", plot="figure.svg")
    assert [line[0] for line in latex.splitlines() if f"digest {card.protocol_digest}" in line] == ["%"]
    assert all(text in latex for text in (r"\label{tab:a}", "\n\\toprule\n", "\n\\bottomrule\n"))
    assert re.findall(r"<([\w:]+)>.*digest", Path("figure.svg").read_text()) == ["dc:description"]
    assert "<!-- a, version 1 -->" in Path("figure.svg").read_text()


def test_the_standard_deviation_over_seeds():
    put_card("once", "1100", 0)
    with pytest.raises(BadInput, match="no method has several training seeds"):
        table(format="latex", errors="sd")
    for seed, (first, second) in enumerate([("1000", "1110"), ("1100", "1100"), ("1110", "1000")]):
        put_card("m", first, seed), put_card("m", second, seed, "b")
    latex = table(format="latex", errors="sd").replace(r"\textbf{50.0}", "50.0")
    assert r"50.0 $\pm$ 25.0 & 50.0 $\pm$ 25.0 & 50.0 $\pm$ 0.0 \\" in latex
    assert table(format="markdown", errors="sd").count("50.0 ± ") == 3


@pytest.mark.slow
def test_a_records_latex_title_is_for_the_authors_table_only():
    trained("m", 0.9), trained("other", 0.2), write_suite("s", "[a]")
    title = r"$\pi_{0.5}$ \textsc{Fast} \& co"
    write_record("m", f"title: pi\nlatex_title: {title}")
    assert title in (latex := table(format="latex")) and assert_fits(latex) == 1
    assert "textsc" not in (build_site().parent / "suites/s/table.tex").read_text()


@pytest.mark.parametrize(
    "title", [r"\input{notes}", "^^5cinput x", "a}{b", "50% off", "$x", "x\\", r"\@input"]
)
def test_a_latex_title_can_only_set_type(title):
    with pytest.raises(BadInput, match="latex_title"):
        read_method(write_record("m", f"latex_title: '{title}'"))


def test_an_untrained_method_borrows_no_spread_of_seeds():
    trained("learned", 0.9, shape=(2, 50))
    for name, rate in (("script", 0.05), ("other-script", 0.4)):
        trained(name, rate, seeds=1, shape=(2, 50))
    before = table()
    write_record("script", "trained: false")
    write_record("other-script", "trained: false")
    assert [row["rank_range"] for row in rows().values()] == [[1, 1], [2, 2], [3, 3]]
    assert all(table()["pairs"][k]["p_two_sided"] != before["pairs"][k]["p_two_sided"] for k in (0, 1))
    assert table()["pairs"][2] == before["pairs"][2]  # two single cards keep their exact test


def test_a_score_gets_a_column_with_students_interval():
    scores = np.random.default_rng(0).random(12)
    keys = [f"a/t0#{i}" for i in range(12)]
    put_card("whole", np.zeros((1, 12)), evidence={"scores": dict(zip(keys, scores.tolist(), strict=True))})
    put_card("part", np.zeros((1, 12)), evidence={"scores": {keys[0]: 0.75}})
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    found = rows()["whole"]["scores"]["a"]
    assert [found["mean"], *found["mean_ci95"]] == pytest.approx([scores.mean(), low, high])
    assert rows()["part"]["scores"] == {"a": {"mean": 0.75, "mean_ci95": None, "partial": True}}
    text = table(format="markdown")
    assert f"{scores.mean():.3f} ({low:.3f} to {high:.3f})" in text and "mean score leaves out" in text
    first = next(csv.DictReader(io.StringIO(table(format="csv"))))
    assert float(first["a_score_ci95_high"]) == pytest.approx(high)
    assert f"+{high - scores.mean():.3f}" in table(format="latex")


def test_the_interval_of_a_score_of_0_or_1_lies_within_that_of_success():
    rng = np.random.default_rng(1)
    for seed in range(3):
        won = rng.random((2, 30)) < 0.5
        scores = {f"a/t{task}#{i}": float(one) for (task, i), one in np.ndenumerate(won)}
        put_card("m", won, seed, evidence={"scores": scores})
    row = rows()["m"]
    (low, high), one_card = row["scores"]["a"]["mean_ci95"], success_ci95(60 * row["mean"], 60)
    assert [min(low, one_card[0]), max(high, one_card[1])] == pytest.approx(row["mean_ci95"], abs=1e-4)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("seeds", [1, 3])
def test_a_lead_that_hangs_on_unscored_episodes_is_marked(seeds, paired):
    evidence = {"imported": {"tool": "other", "paired": paired}}
    for seed in range(seeds):
        rest = "1" * (50 + seed) + "0" * (10 - seed)
        for method, first in {"whole": "1" * 40, "crashes": "-" * 40, "fails": "0" * 40}.items():
            put_card(method, first + rest, seed, evidence=evidence)
    pairs = {pair["b"]: pair for pair in table()["pairs"] if pair["a"] == "whole"}
    assert pairs["crashes"]["p_two_sided"] == pairs["fails"]["p_two_sided"] < 0.05
    assert pairs["crashes"]["sensitive"] and not pairs["fails"]["sensitive"]
    for format in ("markdown", "csv", "latex"):
        assert "depends on unscored episodes" in table(format=format)


def test_a_method_that_scored_nothing_has_no_test_without_its_unscored_episodes():
    put_card("good", "1" * 10), put_card("broken", "-" * 10)
    assert table()["pairs"][0]["sensitive"] and "No episode was scored for both" in table()["notes"][-1]
