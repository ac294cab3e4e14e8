"""Draw the manual's picture of the visual perturbations. It needs the runtimes of Meta-World and LIBERO."""

from contextlib import closing
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from hylo.bench import Protocol, load_protocol
from hylo.catalogue.variants import standard_variants
from hylo.engine.simulator import LoadedEnvironment

OUT = Path(__file__).resolve().parent.parent / "docs" / "images" / "perturbations.jpg"
SIDE, GAP, CAPTION = 192, 6, 24
# Each protocol's task, and the axes to show.
SHOWN = {
    "metaworld-10-camera": (3, ("camera", "light", "colours", "image-noise", "start")),
    "libero-10": (7, ("camera", "light", "image-noise", "start")),
}


def rows():
    """For each axis, the first frame of one episode: clean, and at each level."""
    for name, (task, axes) in SHOWN.items():
        base = load_protocol(name)
        with closing(LoadedEnvironment(base.job())) as simulator:

            def frame(*perturb, base=base, task=task, simulator=simulator):
                job = Protocol.model_validate(base.model_dump() | {"perturb": list(perturb)}).job()
                simulator.switch(job)
                images = simulator.env.reset(job.tasks[task], [0], True)[0].images
                return Image.fromarray(next(iter(images.values()))[0]).resize((SIDE, SIDE), Image.NEAREST)

            clean = frame()
            for axis in map(standard_variants(base).get, axes):
                yield [("clean", clean)] + [
                    (f"{axis.name} {level:g}", frame({"type": axis.type, "params": {"levels": [level]}}))
                    for level in axis.params["levels"]
                ]


def main():
    found = list(rows())
    sheet = Image.new("RGB", (4 * (SIDE + GAP) - GAP, len(found) * (SIDE + CAPTION)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for y, row in enumerate(found):
        for x, (caption, picture) in enumerate(row):
            left, top = x * (SIDE + GAP), y * (SIDE + CAPTION)
            pen.text((left, top + 4), caption, "black", font)
            sheet.paste(picture, (left, top + CAPTION))
    sheet.save(OUT, quality=85)


if __name__ == "__main__":
    main()
