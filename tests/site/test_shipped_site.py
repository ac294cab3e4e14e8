"""The site of this repository's own cards."""

import csv
import re

import pytest

from hylo.bench import build_site, table
from support import ROOT
from support.sites import CUT, PHONE, Page, chromium, download, watched_page

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return build_site(ROOT / "scorecards", tmp_path_factory.mktemp("site")).parent


def board(site, name):
    return next(site.glob(f"boards/{name}-{'?' * 16}/index.html"))


def test_the_front_page_leads_with_the_camera_board_and_names_imported_boards_plainly(site):
    text = Page(site / "index.html").text
    assert re.search(
        r"Where policies break the same episodes, clean and disturbed metaworld-10-camera ", text
    )
    assert "imported-vla-eval" not in text
    assert Page(board(site, "imported-vla-eval-libero_10-*")).text.startswith("libero_10 (vla-eval), version")


def test_the_light_boards_headline_sets_the_augmented_cnn_against_the_plain_one(site):
    text = Page(board(site, "metaworld-10-camera-light")).text.partition("Can it be trusted?")[0]
    assert "Is the lead significant? Yes " in text and "Against CNN: +40.8 points, p < 0.001." in text


def test_hoppers_reversal_stands_beside_the_camera_board(site):
    text = Page(site / "index.html").text.partition("Suites")[0]
    assert "With delay=1, the leader TRPO (RL Zoo) gets 102.3, behind SAC (RL Zoo) at 1505.4" in text
    assert "86.9% 84.0% 0.366 (0.203 to 0.51)" in text


def test_imported_results_blame_nobody_and_say_who_measured_them(site):
    text = Page(site / "methods/pi05/index.html").text
    assert "30 ended without a verdict" in text and "error of the policy" not in text
    assert "measured by others with vla-eval and imported" in text.partition("Cite these results")[2]


def test_an_untrained_method_has_no_luck_of_training_on_a_probe(site):
    text = Page(board(site, "metaworld-10-no-goal")).text
    assert "scripted experts: Its record says that it is not trained" in text
    assert "scripted experts: One checkpoint" not in text


def test_the_robustness_table_has_the_drops_and_bold_marks_of_its_latex_and_fits_a_laptop(site):
    folder = site / "suites/metaworld-10-camera-stress"
    latex = (folder / "table.tex").read_text()
    with chromium() as browser, watched_page(browser, site.as_uri() + "/") as page:
        page.goto((folder / "index.html").as_uri())
        bold = page.locator("#results td.num b").all_inner_texts()
        assert len(bold) > 12 and sorted(bold) == sorted(
            f"{one}%" for one in re.findall(r"\\textbf\{([\d.]+)\}", latex)
        )
        assert "41.2% (\N{MINUS SIGN}54.4)" in Page(folder / "index.html").text
        assert page.locator(".sideways:visible").count() == 0
        assert (
            page.evaluate(
                "Math.max(...[...document.querySelectorAll('#results th bdi')].map((one) => "
                "one.getClientRects().length))"
            )
            <= 2
        )


def test_a_method_has_one_name_on_every_board(site):
    for name in ("metaworld-10", "metaworld-50"):
        ranking = board(site, name).read_text().partition('class="data ranking')[2].partition("</table>")[0]
        assert set(re.findall(r'methods/metaworld-flow/index.html">(?:<bdi>)?([^<]+)', ranking)) == {
            "Flow matching (MLP)"
        }


def test_a_card_with_a_long_badge_fits_a_phone(site):
    with chromium() as browser, watched_page(browser, site.as_uri() + "/", **PHONE) as page:
        page.goto(next(site.glob("cards/metaworld-10-camera-action-noise-*/cnn-seed1.html")).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_download_is_the_methods_row_and_all_ten_tasks_fit_a_laptop(site):
    rows = {row["title"]: row for row in table(ROOT / "scorecards/metaworld-10")["rows"]}
    with chromium() as browser, watched_page(browser, site.as_uri() + "/") as page:
        page.goto(board(site, "metaworld-10").as_uri())
        assert page.viewport_size["width"] == 1280 and page.evaluate(CUT) == []
        assert page.locator(".sideways:visible").count() == 0
        page.get_by_label("Filter by name").fill("flow")
        (line,) = csv.DictReader(download(page, "CSV")[1].lstrip("\ufeff").splitlines())
        expected = rows[line["policy"]]
        assert (int(line["rank"]), float(line["success_mean"])) == (expected["rank"], expected["mean"])
        page.goto(board(site, "metaworld-10").with_name("pair.html").as_uri())
        page.locator("#episodes .task").nth(9).wait_for()
        assert page.locator("#episodes").evaluate("grid => grid.scrollHeight <= grid.clientHeight")
