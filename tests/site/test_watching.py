"""An episode clean and disturbed in a real browser: its goal, its images, its camera and its address."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image

from hylo.bench import build_site, verify
from support.camera_doubles import EYE, GOAL, REACH, TARGET, image
from support.labs import scored
from support.sites import PHONE, broken_links, chromium, painted, scrub, watched_page
from support.stages import fussy, start_sliding

pytestmark = pytest.mark.slow

LEVELS = [0.01, 0.2, 0.4]  # the policy bears only the first
STILL = {"reduced_motion": "reduce"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with chdir(root := tmp_path_factory.mktemp("lab")):
        noise, delay = (
            {"type": "image_noise", "params": {"levels": LEVELS}},
            {"type": "action_delay", "params": {"levels": [1]}},
        )
        start_sliding(("+noise", [noise]), ("+late", [delay]))
        for protocol in ("slide", "slide+noise", "slide+late"):
            scored(fussy(), "fussy", protocol)
        for protocol in ("slide", "slide+noise"):
            scored(fussy(speed=0.4), "slow", protocol)
        scored(fussy(bears=999), "hardy", "slide+noise")
        verify(out="report", cache="cache")
        build_site(verified="report")
    return root / "_site"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, site):
    with watched_page(browser, site.as_uri() + "/", **STILL) as page:
        yield page


def address(site, kind, name, end=""):
    return next(site.glob(f"{kind}/slide{end}-{'?' * 16}/{name}.html")).relative_to(site)


def marked(page, part, side=0):
    """A mark's points, from 0 to 1 over the picture."""
    painted(page)
    points = page.locator(f".marks .{part}").nth(side).get_attribute("points")
    return np.array([point.split(",") for point in points.split()], float)


def projected(place):
    ahead = np.subtract(TARGET, EYE) / np.linalg.norm(np.subtract(TARGET, EYE))
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    x, y, depth = np.array([right, np.cross(ahead, right), ahead]) @ np.subtract(place, EYE)
    return 0.5 + np.array([x * 3 / 4, y]) / depth / np.tan(np.radians(20)) / 2


def test_a_disturbed_card_plays_beside_its_clean_one_with_what_each_saw(page, site):
    page.goto(f"{address(site, 'cards', 'fussy', '-noise')}?episode=lab/right%234")
    painted(page)
    assert page.locator(".scenes figcaption bdi").all_inner_texts() == [
        "clean",
        "noise 0.2 (σ, where white is 1)",
    ]
    assert [" ".join(text.split()) for text in page.locator(".scenes .state").all_inner_texts()] == [
        "solved after 43 steps 99 mm from the goal (100 mm or less counts)",
        "failed after 100 steps 120 mm from the goal (100 mm or less counts)",
    ]
    assert page.inner_text(".why") == "It reached the step limit, and set off but never solved the task."
    assert page.locator(".marks").evaluate_all("all => all.map((one) => one.matches('.counts'))") == [
        True,
        False,
    ]
    assert "the <b>ball</b>" in page.inner_text("#player") and page.locator("#episodes .first").count() == 8

    scrub(page, 33)
    painted(page)
    assert page.locator(".seen").all_inner_texts() == ["its camera, step 33", "its camera, step 30"]
    read = "all => all.map((one) => [...one.getContext('2d').getImageData(0, 0, 32, 32).data])"
    clean, noisy = np.reshape(page.locator(".seen canvas").evaluate_all(read), (2, 32, 32, 4))[..., :3]
    assert abs(clean - image(33, 4))[8:-8].max() < 6 and noisy.std(axis=(0, 1)).min() > 15
    assert not Axe().run(page, options={"preload": False}).response["violations"]


def test_the_marks_lie_on_the_thing_and_around_the_region_that_counts(page, site):
    page.goto(f"{address(site, 'cards', 'slow')}?episode=lab/left%230")
    thing, nearest = (0.28, 0, 0), GOAL - (REACH, 0, 0)
    assert marked(page, "left") == pytest.approx(np.array([projected(thing), projected(GOAL)]), abs=3e-3)
    assert marked(page, "beyond")[1] == pytest.approx(projected(nearest), abs=3e-3)
    ways = np.random.default_rng(0).normal(size=(2000, 3))
    ball = np.array([projected(GOAL + REACH * way / np.linalg.norm(way)) for way in ways])
    for end in (np.min, np.max):
        assert end(marked(page, "region"), axis=0) == pytest.approx(end(ball, axis=0), abs=3e-3)


def test_the_players_scripts_may_arrive_in_any_order(page, site):
    page.goto(str(address(site, "cards", "slow")))
    for name in ("stage", "readings", "goal", "orbit", "painter", "scenery"):
        page.evaluate("address => hylo.load(address)", (site / f"assets/hylo/{name}.js").as_uri())
    page.get_by_role("button", name="Play this episode").click()
    assert marked(page, "centre")[0] == pytest.approx(projected(GOAL), abs=3e-3)


def test_an_axis_that_does_not_count_adds_nothing_to_the_way_left(page, site):
    page.goto(f"{address(site, 'cards', 'slow')}?episode=lab/left%230")
    painted(page)
    left, beyond = page.evaluate("""() => {
      const { element, move } = hylo.goal.marks({ reach: [1, null, null] });
      move([5, 7, 0], [0, 0, 0], (place) => place.slice(0, 2));
      return [".left", ".beyond"].map((part) => element.querySelector(part).getAttribute("points"));
    }""")
    assert (left, beyond) == ("5,7 0,7", "5,7 1,7")


def test_zooming_nears_the_action_and_shift_moves_the_view(page, site):
    page.goto(f"{address(site, 'cards', 'slow')}?episode=lab/left%230")
    at_first, canvas = marked(page, "left"), page.locator(".picture > canvas")
    for _ in range(7):
        canvas.press("+")
    near = marked(page, "left")
    assert abs(at_first.mean(axis=0) - 0.5).max() > 0.15 and abs(near.mean(axis=0) - 0.5).max() < 0.03
    assert np.ptp(near[:, 0]) > 3 * np.ptp(at_first[:, 0])
    canvas.press("Shift+ArrowDown")
    page.keyboard.down("Shift")
    canvas.drag_to(canvas, source_position={"x": 300, "y": 200}, target_position={"x": 350, "y": 200})
    moved = (marked(page, "left") - near) * (560, 420)
    assert moved == pytest.approx(np.array([[50, 12]] * 2), rel=0.3)


def test_an_address_plays_the_episode_that_it_names_or_says_that_there_is_none(page, site):
    pair = address(site, "boards", "pair")
    for typed in ("lab%2Fright%233", "lab/right#3", "right#3"):
        page.goto("index.html")
        page.goto(f"{pair}?a=fussy&b=slow&episode={typed}")
        page.get_by_role("button", name="Swap").click()
        assert page.inner_text("#episode-text").startswith("lab/right#3: slow failed"), typed
    for typed in ("lab/right#77", "lab/right", "<b>"):
        page.goto(f"{pair}?episode={typed}")
        page.get_by_text(f"There is no episode {typed} here.").wait_for()
        assert page.inner_html("#player") == ""
    page.locator("#episodes button").nth(1).click()
    page.locator(".scenes").wait_for()


def test_a_board_shows_what_breaks_a_policy_and_loads_it_only_when_asked(page, site):
    page.goto(f"{(board := address(site, 'boards', 'index'))}#watch")
    page.get_by_role("button", name="Play this episode").wait_for()
    assert page.evaluate("[...hylo.loaded.keys()].every((file) => file.endsWith('outcomes.js'))")
    page.get_by_role("button", name="Play this episode").press("Enter")
    page.locator(".transport button:focus").wait_for()
    assert page.locator(".scenes .mark").all_inner_texts() == ["✓ Solved", "✗ Failed"]
    assert page.locator(".choices option:checked").all_inner_texts() == ["fussy", "noise"]

    page.locator(".drops a[href*='axis=late']").click()
    page.locator(".scenes").get_by_text("late 1 (steps)").wait_for()
    page.get_by_label("Disturbance").select_option("none")
    page.locator(".scenes").get_by_text("slow").wait_for()
    page.go_back()
    page.locator(".scenes").get_by_text("late 1 (steps)").wait_for()
    for query, said in (
        ("slow&axis=late", "slow has no card under late"),
        ("slow&axis=x", "no variant named x"),
        ("y", "no card named y"),
    ):
        page.goto(f"{board}?watch={query}#watch")
        page.locator("#watch .notice").get_by_text(said).wait_for()


def test_on_a_phone_an_episode_waits_until_it_is_in_sight(browser, site):
    with watched_page(browser, site.as_uri() + "/", **PHONE) as page:
        page.goto(f"{address(site, 'cards', 'fussy', '-noise')}?episode=lab/right%234")
        slider = page.get_by_label("Step", exact=True)
        slider.wait_for()
        page.wait_for_timeout(500)
        assert slider.input_value() == "0" and page.evaluate("document.documentElement.scrollWidth") == 375
        page.locator(".scenes").evaluate("scenes => scenes.scrollIntoView()")
        box = page.locator(".transport button").bounding_box()
        assert 0 < box["y"] < 667 - box["height"]
        page.get_by_text("failed after 100 steps").wait_for()


def test_only_a_disturbance_that_the_camera_shows_has_pictures(page, site):
    page.goto(str(board := address(site, "boards", "index")))
    sources = page.locator(".looks img").evaluate_all("all => all.map((one) => one.getAttribute('src'))")
    spreads = [np.asarray(Image.open(site / board.parent / Path(source)))[..., 2].std() for source in sources]
    assert spreads == pytest.approx([0, 255 * LEVELS[0], 255 * LEVELS[1], 82], rel=0.1)
    assert "The pictures show what a policy sees" in page.inner_text("#stress")
    assert page.locator(".levels-chart").count() == 2 and broken_links(site) == []


def test_a_disturbance_that_only_the_camera_shows_plays_only_where_its_images_are_kept(
    site, monkeypatch, browser
):
    monkeypatch.chdir(shutil.copytree(site.parent, "lab"))
    for file in Path("report/motion").iterdir():
        stored = json.loads(file.read_text())
        del stored["episodes"]["lab/right#4"]["images"]
        file.write_text(json.dumps(stored))
    site = build_site(verified="report").resolve().parent
    with watched_page(browser, site.as_uri() + "/", **STILL) as page:
        page.goto(f"{address(site, 'cards', 'fussy', '-noise')}?episode=lab/right%234")
        assert "shows only in the camera's images" in page.inner_text(".scenes .absent")
        assert page.locator("#episodes .plays").count() == 11
        page.goto(f"{address(site, 'cards', 'fussy', '-late')}?episode=lab/right%234")
        painted(page)
        assert page.locator(".scenes .picture").count() == 2


def test_the_episode_stays_when_a_policy_changes_and_between_a_pair_and_a_card(page, site):
    page.goto(f"{address(site, 'boards', 'pair', '-noise')}?episode=right#4&a=slow&b=fussy")
    page.locator("#episode-text").get_by_text("under noise 0.2 (σ, where white is 1): slow failed").wait_for()
    page.get_by_role("link", name="Its card").first.click()
    page.locator("#episode-text").get_by_text("lab/right#4: clean failed").wait_for()
    page.get_by_role("link", name="Compare", exact=True).click()
    page.locator("#episode-text").get_by_text("lab/right#4 under").wait_for()

    page.goto(f"{address(site, 'boards', 'pair', '-noise')}?a=fussy&b=slow")
    page.get_by_role("button", name="Play this episode").click()
    key = page.inner_text("#episode-text b")
    page.get_by_label("Second policy").select_option("hardy")
    page.locator(".scenes").get_by_text("hardy").wait_for()
    assert page.inner_text("#episode-text b") == key
    page.goto(f"{address(site, 'boards', 'pair', '-noise')}?a=fussy&b=hardy")
    assert page.inner_text("#episode-text b") != key  # which it would have opened by itself


def test_a_caption_waits_for_its_picture(page, site):
    page.goto(f"{address(site, 'cards', 'fussy')}?episode=lab/right%234")
    painted(page)
    said = page.evaluate("""() => {
      Object.assign(document.querySelector(".transport input"), { value: 5 }).oninput();
      return document.querySelector(".state").firstChild.textContent;
    }""")
    painted(page)
    assert said == "solved after 43 steps" and page.inner_text(".state").startswith("step 5")
