"""Make docs/images/board.png from a built site. It needs Chromium.

hylo bench verify --out verified
hylo bench site --verified verified
python scripts/readme_picture.py _site
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).parents[1] / "docs/images/board.png"
# The page's own sections, less what only a reader who can click needs.
ONLY_THESE = """
header.md-header, footer, .page > :not(#featured, #watch), #watch > :not(#episode), #episode-text, .tile-foot,
.transport, .scene-key, .scene-credit { display: none !important; }
.page { padding: 0 16px 8px; } .page > section { margin: 0; } .shelf > h2 { margin-top: 12px; }
.scenes .picture > canvas { aspect-ratio: 2 / 1 !important; }
"""


def shot(page, address):
    page.goto(address)
    page.add_style_tag(content=ONLY_THESE)
    if "watch=" in address:
        page.locator(".scenes").wait_for()
        page.wait_for_function("!document.querySelector('[aria-busy=true]')")
    return Image.open(io.BytesIO(page.locator(".page").screenshot())).convert("RGB")


if __name__ == "__main__":
    site = Path(sys.argv[1]).resolve()
    [board] = site.glob(f"boards/metaworld-10-camera-{'?' * 16}/index.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1400}, reduced_motion="reduce")
        top = shot(page, (site / "index.html").as_uri())
        bottom = shot(page, f"{board.as_uri()}?watch=cnn-seed0&axis=limit:light#watch")
    both = Image.new("RGB", (top.width, top.height + bottom.height))
    both.paste(top, (0, 0))
    both.paste(bottom, (0, top.height))
    both.save(PICTURE, optimize=True)
