"""Whatever honest cards a lab has, and whatever `verify` found for them, its site builds."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import build_site, leaderboard, load_protocol, table
from hylo.catalogue.variants import standard_variant
from hylo.site import build
from hylo.store.report import Trust
from support import ROOT, small_reach, write_protocol
from support.methods import REFUTED, on_protocol, report_of
from support.sites import Page

TRUSTS = [
    Trust(level="re-run"),
    Trust(level="replayed", reason="its policy is its own"),
    Trust(level="self-reported", reason="it has no replay"),
    Trust(level="self-reported", status="pending"),
    REFUTED,
    None,  # not in the report
]
AXES = ("delay", "action-noise", "state-noise", "no-goal", "no-instruction")


@pytest.fixture
def one_theme(monkeypatch, frames=[]):  # noqa: B006
    """The theme does not depend on the cards, and takes most of a small site's time."""
    real = build.build_theme

    def once(*args):
        frames[:] = frames or [real(*args)]
        return frames[0]

    monkeypatch.setattr(build, "build_theme", once)


def made_up_cards(rng):
    """A board by success and one by score, whose methods have some of their seeds on some of the variants."""
    for base in (small_reach(4), small_reach(4, name="scored", rank_by="score")):
        write_protocol(Path("protocols", f"{base.name}.yaml"), base)
        share = rng.choice([0.2, 0.6, 0.95])
        for method, seeds in {"three": (0, 1, 2), "two": (0, 1), "one": (0,), "script": (None,)}.items():
            rate, privileged = rng.choice([0, 0.5, 0.9, 1]), rng.random() < 0.15
            for protocol in (base, *(standard_variant(base, axis) for axis in AXES)):
                for seed in (seed for seed in seeds if rng.random() < share):
                    crashes = rng.choice([0, 0.3, 1], p=[0.85, 0.1, 0.05])
                    solved = np.where(rng.random(8) < crashes, np.nan, rng.random(8) < rate)
                    yield on_protocol(
                        protocol,
                        method,
                        seed,
                        solved=solved,
                        scores=solved * rng.random(8) if base.rank_by == "score" else None,
                        privileged=bool(privileged),
                        artifacts={"weights": "other" if rng.random() < 0.05 else "same"},
                    )


def committed_cards(rng):
    """A few of this repository's, most of them from one board and its variants."""
    for folder in ("methods", "rounds", "protocols"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__*"))
    every = sorted((ROOT / "scorecards").glob("*/*.json"))
    family = every[rng.integers(len(every))].parent.name.partition("+")[0]
    kin = [path for path in every if path.parent.name.partition("+")[0] == family]
    for path in {*rng.choice(every, 4), *rng.choice(kin, rng.choice([3, 12, 40]))}:
        (copy := path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        yield Path(shutil.copy(path, copy))


@pytest.mark.parametrize("cards", [made_up_cards, committed_cards])
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 12))])
def test_random_cards_with_random_trust(cards, seed, one_theme):
    paths, chance = sorted(cards(np.random.default_rng(seed))), random.Random(seed)
    kinds = chance.choice([TRUSTS, chance.sample(TRUSTS, 2)])
    report_of({path: trust for path in paths if (trust := chance.choice(kinds))})
    site = build_site(verified="verified").parent
    assert len(list(site.glob("cards/*/*.html"))) == len(paths)
    assert sum(len(board["rows"]) for board in leaderboard(verified="verified")) == len(paths)


def test_a_leader_without_stress_cards(one_theme):
    base = load_protocol("mujoco-reach")
    on_protocol(base, "leader", None, solved=1)
    for protocol in (base, standard_variant(base, "delay")):
        on_protocol(protocol, "stressed", None, solved=[1.0, 0.0] * 50)
    (page,) = map(Page, build_site().parent.glob(f"boards/mujoco-reach-{base.digest}/index.html"))
    assert "Who leads leader" in page.text and "And under stress?" not in page.text
    assert [row["method"] for row in table(suite="mujoco-reach+stress")["rows"]] == ["leader", "stressed"]
