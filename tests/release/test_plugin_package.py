"""Another lab's simulator, as a package: installed with pip, listed, set up, run, verified and shown."""

import json
import math
import os
import shutil
from pathlib import Path

import pytest
import yaml
from PIL import Image

from hylo.bench import Scorecard
from support import SUPPORT, git, hylo
from support.packages import Installation, call, repack, write_wheel
from support.sites import Page, broken_links, chromium, served, watched_page

pytestmark = pytest.mark.slow

PHYSICS = "VERSION = '3.1'\ndef slide(position, push):\n    return position + push\n"
CARD = "scorecards/puck/homing.json"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """hylo-bench with the plug-in, a folder of wheels in place of an index, and a new lab to work in."""
    wheels = tmp_path / "wheels"
    write_wheel(wheels, "puck-physics", "3.1", {"puck_physics.py": PHYSICS})
    for name in ("numpy", "msgpack"):
        repack(wheels, name)
    settings = {"UV_OFFLINE": 1, "UV_FIND_LINKS": wheels}
    for name, value in (settings | {"XDG_DATA_HOME": tmp_path, "XDG_CACHE_HOME": tmp_path}).items():
        monkeypatch.setenv(name, str(value))
    installation = Installation(tmp_path / "venv")
    installation.install(shutil.copytree(SUPPORT / "puck", tmp_path / "source"))
    installation.bench("init", "lab", "--source", "hylo-bench")
    monkeypatch.chdir("lab")
    git("add", ".", cwd=".")
    git("commit", "-m", "Start", cwd=".")
    return installation


def test_from_pip_install_to_the_site_and_through_an_upgrade(machine, tmp_path):
    bench, run = machine.bench, ("run", "puck", "--policy", "puck.homing", "--name", "homing")
    (line,) = [line for line in bench("list").stdout.splitlines() if line.startswith("puck ")]
    assert line.endswith("8 episodes. (hylo-puck)")
    assert yaml.safe_load(bench("show", "puck").stdout)["digest"] == line.split()[2]
    assert "run `hylo bench setup puck`" in bench(*run, status=2).stderr
    Path("here.yaml").write_text("name: a\nversion: 1\nbenchmark: {type: puck}\nenv: {type: puck}")
    assert "remote: {runtime: puck-sim}" in bench("doctor", "here.yaml", status=1).stdout

    done = bench("setup", "puck")
    assert "Try: hylo bench doctor puck" in done.stderr and "Installing" not in bench("setup", "puck").stderr
    runtime = yaml.safe_load(Path(os.environ["HYLO_PROFILE"]).read_text())["runtimes"]["puck-sim"]
    assert runtime == {"python": done.stdout.strip(), "env": {"PUCK_ICE": "smooth"}}
    call(runtime["python"], "-c", "import hylo_puck", status=1)  # the runtime borrows it
    assert {line.split()[0] for line in bench("doctor", "puck").stdout.splitlines()} == {"ok"}

    assert json.loads(bench(*run, "--workers", 2, "--video").stdout)["success_mean"] == 1
    card = Scorecard.load(CARD)
    assert card.code["packages"].items() >= {"hylo-puck": "1.0", "puck-physics": "3.1"}.items()
    assert "hylo_puck/rink.py" in card.code["sources"]["environment"]
    assert len(list(Path(card.run_dir).glob("videos/*.mp4"))) == 8
    bench("trace", CARD, "12", "--plot", "plot.png")
    colours = Image.open("plot.png").convert("RGB").getcolors(10**6)
    assert sum(n for n, rgb in colours if rgb == pytest.approx((25, 178, 51), abs=3)) > 1000  # the hole
    gate = bench("gate", "puck", "--policy", "puck.homing", "--baseline", "baseline.random")
    assert json.loads(gate.stdout)["max_looks"] == 1

    bench("run", "puck", "--policy", "baseline.random", "--name", "random")
    bench("submit", CARD)
    bench("check")
    levels = bench("verify", "--out", "report").stdout.splitlines()
    assert [line.split()[0] for line in levels] == ["replayed", "re-run"]
    assert bench("verify", "--pending").stdout == ""
    assert "install the plug-in" in hylo("bench", "check", status=1).stdout

    bench("site", "--verified", "report")
    assert "Slide a puck into a hole" in Page(Path("_site/index.html")).text and not broken_links(
        Path("_site")
    )
    (board,) = Path("_site/boards").iterdir()
    assert "hylo bench run puck " in Page(Path("_site/cards", board.name, "homing.html")).text
    with chromium() as browser, served(Path("_site").absolute()) as home, watched_page(browser, home) as page:
        page.goto(f"boards/{board.name}/pair.html?a=homing&b=random&episode=puck/hole%2312")
        page.get_by_label("Step", exact=True).press("End")
        pucks = page.eval_on_selector_all(
            ".scenes .disc[fill=currentColor]",
            "all => all.map(c => [c.cx.baseVal.value, c.cy.baseVal.value])",
        )
    assert [math.hypot(*puck) < 12 for puck in pucks] == [True, False]

    bench(*run, "--shard", "1/2", "--out", "parts")
    for file, old, new in (("pyproject.toml", '"1.0"', '"2.0"'), ("hylo_puck/rink.py", "= 10.0", "= 4.0")):
        (path := tmp_path / "source" / file).write_text(path.read_text().replace(old, new))
    machine.install(tmp_path / "source")
    assert len(bench("verify", "--pending").stdout.splitlines()) == 2
    assert "8 of its 8 episodes differ" in bench("verify", CARD, status=1).stdout
    bench(*run, "--shard", "2/2", "--out", "parts")
    refusal = bench("merge", *Path("parts/runs").iterdir(), status=2).stderr
    assert "the simulator's source" in refusal and "the package versions" in refusal


def test_changes_without_a_new_version_and_an_authors_mistakes(machine, tmp_path):
    bench = machine.bench
    (package,) = tmp_path.glob("venv/lib/*/site-packages/hylo_puck")
    (package / "__init__.py").unlink()
    bench("setup", "puck")
    bench("run", "puck", "--policy", "baseline.random", "--name", "random")
    bench("run", "mujoco-reach", "--policy", "baseline.random", "--name", "random")
    assert bench("verify").stdout.count("re-run") == 2
    (package / "rink.json").write_text("{}")
    assert bench("verify", "--pending").stdout == "scorecards/puck/random.json\n"
    (package / "traits.py").write_text("import puck_physics")
    fine, broken = bench("verify").stdout.splitlines()
    assert fine.startswith("re-run") and broken.startswith("self-reported")
    assert "hylo_puck.traits" in broken and "No module named 'puck_physics'" in broken
