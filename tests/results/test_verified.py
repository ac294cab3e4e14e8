"""`leaderboard`, `table` and `check` with `verify`'s report."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import BadInput, build_site, check, import_trials, leaderboard, table, verify
from hylo.store.report import FAILED, PENDING, OwnRun, Report, Trust
from support import hylo, ik, small_reach
from support.labs import commit, edit, put, scored, start_lab
from support.latex import assert_fits
from support.methods import REFUTED, on_protocol, put_card, report_of, write_suite

RERUN, REPLAYED = Trust(level="re-run"), Trust(level="replayed")


def sheet(text):
    return {row["method"]: row for row in csv.DictReader(io.StringIO(text))}


def solving(count):
    return np.arange(40).reshape(2, 20) < count


def suite_with_a_cheat():
    """On two boards. One card of `honest` is only replayed, and the report has none of `newcomer`."""
    trusts = {}
    for board in "ab":
        trusts[put_card("cheat", solving(40), 0, board)] = REFUTED
        trusts[put_card("honest", solving(30), 0, board)] = RERUN if board == "a" else REPLAYED
        trusts[put_card("slow", solving(10), 0, board)] = Trust(level="self-reported", status="pending")
        put_card("newcomer", solving(5), 0, board)
    write_suite("both", "[a, b]")
    return report_of(trusts)


def test_a_failed_method_is_marked_and_unranked_in_every_format(caplog):
    suite_with_a_cheat()
    found = table(suite="both", verified="verified", plot="plot.svg")
    expected = [
        ("honest", 1, "replayed"),
        ("slow", 2, PENDING),
        ("newcomer", 3, "not yet checked"),
        ("cheat", None, FAILED),
    ]
    assert [(row["method"], row["rank"], row["trust"]) for row in found["rows"]] == expected
    assert [cell["trust"] for cell in found["rows"][0]["cells"].values()] == ["re-run", "replayed"]
    assert "cheat" not in json.dumps(found["pairs"])
    assert "cheat-0.json failed its check: 3 episodes differ" in caplog.text
    assert "Not in the report, so not yet checked: scorecards/a/newcomer-0.json" in caplog.text
    assert all(f"{name} ({trust})" in Path("plot.svg").read_text() for name, _, trust in expected)

    def printed(format, *more):
        return hylo("bench", "table", "--suite=both", f"--format={format}", *more).stdout

    rows, plain = sheet(printed("csv", "--verified=verified")), sheet(printed("csv"))
    assert [(name, row["rank"], row["trust"]) for name, row in rows.items()] == [
        (name, str(rank or ""), trust) for name, rank, trust in expected
    ]
    assert list(rows["cheat"]) == [*plain["cheat"], "trust"] and plain["cheat"]["rank"] == "1"
    assert FAILED in rows["cheat"]["notes"]
    text = printed("markdown", "--verified=verified")
    (line,) = (line for line in text.splitlines() if "cheat" in line)
    cells = [cell.strip() for cell in line.strip("|").split("|")]
    assert (cells[0], cells[1], cells[-1]) == ("–", f"cheat ({FAILED}) [a]", FAILED) and "**" not in line
    assert "not which policy chose them" in text
    latex = table(suite="both", verified="verified", format="latex")
    (line,) = (line for line in latex.splitlines() if "cheat" in line)
    assert line.startswith("-- &") and line.endswith(rf"{FAILED} \\") and assert_fits(latex) == 1
    assert "trust" not in json.dumps(table(suite="both")).lower()


def test_a_board_ranks_no_failed_card():
    suite_with_a_cheat()
    rows = leaderboard("scorecards/a", verified="verified")[0]["rows"]
    assert [(row["rank"], row["trust"]) for row in rows] == [
        (1, "re-run"),
        (2, PENDING),
        (3, "not yet checked"),
        (None, FAILED),
    ]
    command = ("bench", "leaderboard", "scorecards/a", "--verified", "verified")
    assert json.loads(hylo(*command, "--format=json").stdout)[0]["rows"] == rows
    (line,) = (line for line in hylo(*command).stdout.splitlines() if "cheat" in line)
    cells = [cell.strip() for cell in line.strip("|").split("|")]
    assert (cells[0], cells[-1]) == ("–", FAILED)
    assert "trust" not in hylo(*command[:3]).stdout.lower()


@pytest.mark.slow
def test_the_sites_table_is_the_commands_with_the_published_report():
    report = suite_with_a_cheat()
    folder = build_site(verified="verified").parent / "suites" / "both"
    Path("public").mkdir()
    Path("public/report.json").write_text(report.published(str.upper))
    for ending, format in (("csv", "csv"), ("tex", "latex")):
        text = (folder / f"table.{ending}").read_text()
        assert FAILED in text and text == table(suite="both", verified="public", format=format)


def test_a_published_report_keeps_all_but_what_is_cleaned_from_its_reasons():
    run = OwnRun(n_solved=0, n_episodes=2, only_card=2, only_run=0, p_value=0.25)
    private = Trust(level="replayed", reason='"é" in /somewhere/private', starts="ab", own_run=run)
    trusts = {put_card("a", "11"): private, put_card("b", "10"): REFUTED}

    def published(order):
        return report_of(dict(order(trusts.items()))).published(lambda text: text.partition(" in /")[0])

    text = published(list)
    assert text == published(reversed) and "private" not in text
    Path("verified/report.json").write_text(text)
    cleaned = private.model_copy(update={"reason": '"é"'})
    assert list(map(Report.load("verified").entry, trusts)) == [cleaned, REFUTED]
    assert json.loads(Report().published(str))["cards"] == {}


def test_a_failed_card_has_no_say_in_a_table_by_a_measure():
    def measured(name, gap, unit="m", tasks=1):
        values = {f"a/t{task}#{i}": gap + i / 100 for task in range(tasks) for i in range(20)}
        info = {"name": "gap", "unit": unit, "higher_is_better": False}
        return put_card(name, solving(9), evidence={"measures": {"gap": values}, "measure_info": [info]})

    report_of({measured("cheat", 0, "mm", tasks=2): REFUTED, measured("honest", 1): RERUN})
    rows = table(measure="gap", verified="verified")["rows"]
    assert [(row["method"], row["rank"], row["trust"]) for row in rows] == [
        ("honest", 1, "re-run"),
        ("cheat", None, FAILED),
    ]


def test_simulation_and_the_robot_each_have_their_own_trust():
    Path("trials.csv").write_text("policy,start,success\na,0,1\na,1,1\nb,0,1\nb,1,0\n")
    import_trials("trials.csv", "kitchen")
    real = Path("scorecards/imported-csv-kitchen/a.json")
    report_of({put_card("a", solving(30)): RERUN, put_card("b", solving(9)): REPLAYED, real: REFUTED})
    rows = sheet(table(format="csv", verified="verified"))
    assert list(rows["a"]) == [*sheet(table(format="csv"))["a"], "trust", "real_trust"]
    assert [[row[key] for key in ("rank", "trust", "real_rank", "real_trust")] for row in rows.values()] == [
        ["1", "re-run", "", FAILED],
        ["2", "replayed", "1", "not yet checked"],
    ]
    assert f"On the real robot: It {FAILED}" in table(format="markdown", verified="verified")


def test_a_stress_figure_names_each_curves_trust():
    base = small_reach()
    late = base.model_validate(base.model_dump() | {"name": "late", "perturb": [{"type": "action_delay"}]})
    pairs = (("cheat", REFUTED), ("honest", RERUN))
    report_of({on_protocol(one, name, solved=1): trust for name, trust in pairs for one in (base, late)})
    write_suite("both", "[small, late]")
    table(suite="both", verified="verified", plot="plot.svg")
    text = Path("plot.svg").read_text()
    assert "By level" in text and f"cheat ({FAILED})" in text and "honest (re-run)" in text


@pytest.mark.parametrize("function", [leaderboard, table, check])
def test_a_folder_without_a_report_is_refused(function):
    put_card("a", "10")
    with pytest.raises(BadInput, match=r"nowhere: it has no report\.json"):
        function("scorecards", verified="nowhere")


@pytest.mark.slow
def test_what_verify_finds_counts_in_every_command():
    """`cheat` claims episodes that it did not solve. `weak` states false starts, to void a lead over it."""
    start_lab(small_reach(benchmark=small_reach().benchmark.model_dump() | {"params": {"heldout": 12}}))
    scored(ik(0.3), "good")
    commit()
    cheat, weak = scored(ik(0.002), "cheat"), scored(ik(0.001), "weak")
    edit(weak, put("code", "evidence", "starts", "0" * 16))

    def claim_all(card):
        evidence = card["code"]["evidence"]
        card["episodes"] = dict.fromkeys(card["episodes"], 1.0)
        evidence["status"] = dict.fromkeys(card["episodes"], "success")
        evidence["steps"] = dict.fromkeys(card["episodes"], 5)

    edit(cheat, claim_all, refit=True)
    done = hylo("bench", "verify", "--out=report", "--summary=verify.md", status=1)
    for text in (done.stdout + done.stderr, Path("verify.md").read_text()):
        assert FAILED in next(line for line in text.splitlines() if "cheat" in line)
        assert "self-reported" not in text
    assert verify().levels[cheat.resolve()].standing == FAILED

    (stated,), (played,) = leaderboard(), leaderboard(verified="report")
    assert stated["starts_differ"] and stated["rows"][0]["policy"] == "cheat"
    assert not played["starts_differ"]
    assert [(row["policy"], row["rank_range"]) for row in played["rows"]] == [
        ("good", [1, 1]),
        ("weak", [2, 2]),
        ("cheat", None),
    ]
    assert not any(pair["established"] for pair in table()["pairs"])
    assert [pair["established"] for pair in table(verified="report")["pairs"]] == [True]

    done = hylo("bench", "check", "--base=HEAD", "--verified=report", "--summary=check.md")
    assert f"cheat.json: warning: it {FAILED}" in done.stdout
    head, *_, of_cheat, of_weak = Path("check.md").read_text().split("### ")
    assert "but 1 of the new cards failed" in head
    assert "not ranked" in of_cheat and "episodes differ" in of_cheat and "ahead" not in of_cheat
    assert "Rank 2 of 2" in of_weak and "the other is ahead (established)" in of_weak
    assert "Trust: re-run" in of_weak and "starts differ" not in of_weak and "cheat" not in of_weak
    check(base="HEAD", summary="check.md")
    assert "Rank 1 of 3" in (text := Path("check.md").read_text()) and "starts differ" in text
