"""An episode's camera images as pieces of scenery."""

import base64
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hylo.core.environment import Arrays
from hylo.core.images import as_picture

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_CAMERAS = 3
STRIP_PIXELS, STILL_PIXELS = 128, 256  # of a camera's longer side


def strip(frames: Sequence[Arrays]) -> dict[str, Any]:
    """One compressed picture, with the frames from top to bottom."""
    return _webp(_joined([_row(frame, STRIP_PIXELS) for frame in frames], down=True), quality=80)


def still(frame: Arrays) -> dict[str, Any]:
    """One frame without loss, since compression would smooth faint noise away."""
    return _webp(_row(frame, STILL_PIXELS), lossless=True, quality=30)


def _row(frame: Arrays, side: int) -> "Image":
    """The cameras from left to right."""
    from PIL import Image

    images = []
    for pixels in map(as_picture, list(frame.values())[:MAX_CAMERAS]):
        images.append(Image.fromarray(pixels))
        images[-1].thumbnail((side, side), Image.Resampling.BOX)
    return _joined(images, down=False)


def _joined(images: Sequence["Image"], down: bool) -> "Image":
    from PIL import Image

    widths, heights = zip(*(image.size for image in images), strict=True)
    whole = Image.new("RGB", (max(widths), sum(heights)) if down else (sum(widths), max(heights)))
    for place, image in enumerate(images):
        whole.paste(image, (0, sum(heights[:place])) if down else (sum(widths[:place]), 0))
    return whole


def _webp(image: "Image", **options: Any) -> dict[str, Any]:
    image.save(file := io.BytesIO(), "WEBP", **options)
    return {"webp": base64.b64encode(file.getvalue()).decode()}
