"""OpenVLA's text logs, as a file and as the console shows them."""

import json
import shutil
import textwrap
from pathlib import Path

import pytest

from hylo.bench import BadInput, Scorecard, compare, import_results, table
from hylo.results.importers.cards import import_faults
from support import ROOT, hylo

TASKS = [f"move the striped mug number {n} from the low shelf to the tray: gently" for n in range(10)]


def messages(outcomes="110", tasks=TASKS, suite="libero_goal", final=True):
    """Each task has the same `outcomes`, where `x` is an exception."""
    found, n, solved = [f"Task suite: {suite}"], 0, 0
    for task in tasks:
        for episode, outcome in enumerate(outcomes, 1):
            n, solved = n + 1, solved + (outcome == "1")
            found += [f"\nTask: {task}", f"Starting episode {episode}..."]
            found += ["Episode error: out of memory"] * (outcome == "x")
            found += [f"Success: {outcome == '1'}", f"# episodes completed so far: {n}"]
            found.append(f"# successes: {solved} ({100 * solved / n:.1f}%)")
        found.append(f"Current total success rate: {solved / n}")
    return found + [f"Total episodes: {n}", f"Total successes: {solved}"] * final


def console(found):
    lines = []
    for place, message in enumerate(found):
        first, *rest = (line for part in message.split("\n") for line in textwrap.wrap(part, 26) or [""])
        bar = "\r 33%|███▎      | 1/3 [00:09<00:18,  9.10s/it]\x1b[A" * (place % 3 == 0)
        time = "" if place % 2 else "01/02 [03:04:05]"
        lines.append(f"{bar}{time:16} \x1b[34mINFO\x1b[0m     | >> {first:26} run_libero_eval.py:226")
        lines += [f"{'':26}{line:50}" for line in rest]
        lines += ["gym/core.py:31: UserWarning: old API", "          warn(text)"] * (place % 4 == 0)
    return "\n".join(lines)


def card_of(text, name="a", encoding="utf-8", **options):
    Path("eval.txt").write_bytes((text if isinstance(text, str) else "\n".join(text)).encode(encoding))
    return import_results(["eval.txt"], name, **options)[0]


@pytest.mark.parametrize(
    ("saved", "encoding"),
    [
        ("\n".join, "utf-8"),
        (console, "utf-8"),
        (lambda found: console(found).replace("\n", "\r\n"), "utf-16"),
        (lambda found: "\r\n".join(f"2026-01-02 03:04:05 [INFO] {one}" for one in found), "utf-8-sig"),
        (lambda found: "\n".join(f"INFO:root:{one}\n{one}" for one in found), "utf-8"),
    ],
)
def test_a_log_gives_one_card_however_it_was_saved(saved, encoding):
    card = card_of(saved(messages("1x0")), encoding=encoding)
    assert card.episodes == {f"{task}#{n}": won for task in TASKS for n, won in enumerate([1, None, 0])}
    assert card.board == card_of(messages("111"), "b").board and not import_faults(card)
    assert "Incomplete" not in card.notes


def test_logs_pair_by_episode_unless_their_starts_are_their_own():
    result = compare(card_of(messages("110")), card_of(messages("011", final=False), "b"))
    assert (result["candidate_wins"], result["parent_wins"], result["n_pairs"]) == (10, 10, 30)
    assert not card_of(["Using initial states from mine.json", *messages()]).paired


def test_no_step_limit_is_assumed(caplog):
    unknown = card_of(messages())
    assert "step limit" in unknown.notes and "--max-steps" in caplog.text
    done = hylo("bench", "import", "eval.txt", "--name", "b", "--max-steps", "300")
    assert "step limit" not in done.stderr.replace("max_steps", "")
    with pytest.raises(BadInput, match=r"max_steps \(300 and 1200\)"):
        compare(json.loads(done.stdout)["scorecard"], card_of(messages(), max_steps=1200))
    Path("eval_info.json").write_text('{"per_episode": [{"success": true}]}')
    with pytest.raises(BadInput, match="max_steps is for a text log"):
        import_results(["eval_info.json"], "c", max_steps=300)


@pytest.mark.parametrize(
    ("kept", "n", "note"),
    [
        (-6, 29, "cut off in episode 3 of"),
        (-8, 29, "ends without its totals"),
        (17, 3, "only 1 of the 10 tasks"),
    ],
)
def test_a_cut_log_says_so(kept, n, note, caplog):
    card = card_of(messages()[:kept], max_steps=300)
    assert len(card.episodes) == n and note in card.notes and note in caplog.text


@pytest.mark.parametrize(
    ("found", "text"),
    [
        ([*messages()[:-1], "Total successes: 21"], r"line 193: .*counts 21 successes, but lists 20"),
        (messages()[6:], "counts 2 episodes, but lists 1"),
        (messages()[3:], "beginning may be cut off"),
        (messages() * 2, "a second run begins here"),
        (messages(tasks=["a", "b", "a"]), "repeated episodes"),
    ],
)
def test_a_log_that_contradicts_itself_is_refused(found, text):
    with pytest.raises(BadInput, match=text):
        card_of(found)
    assert not Path("scorecards").exists()


def test_libero_90_has_one_instruction_in_several_scenes():
    card = card_of(messages("1", ["a", "a", "b"], "TaskSuite.LIBERO_90"))
    assert list(card.episodes) == ["a (task 1)#0", "a (task 2)#0", "b#0"]


def test_a_stored_log_keeps_its_board_and_its_record():
    lab = Path(shutil.copytree(ROOT / "tests/stored/0.4-text-log", ".", dirs_exist_ok=True))
    stored = Scorecard.load(next(lab.glob("scorecards/*/*.json")))
    again = import_results([lab / "eval.txt"], "again", max_steps=300)[0]
    assert (again.board, again.episodes) == (stored.board, stored.episodes) and not import_faults(stored)
    assert r"$\pi_{1}$" in table(format="latex")


def test_openpis_log_is_not_paired_with_openvlas():
    theirs = [f"INFO:root:{one}" for one in messages(final=False)]
    openvla = card_of(messages(), "a")
    for text in (theirs, [*messages(final=False), "Total success rate: 0.67", "Total episodes: 30"]):
        openpi = card_of(text, "b")
        assert openpi.episodes == openvla.episodes and not import_faults(openpi)
        with pytest.raises(BadInput, match="the tool that measured them"):
            compare(openvla, openpi)
