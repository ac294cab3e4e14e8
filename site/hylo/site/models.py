"""Publishing the models that were submitted with cards, so that a reader can run them again."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from hylo.catalogue.rerun import model_hash
from hylo.core.errors import BadInput
from hylo.core.text import printable
from hylo.site.listing import Listing
from hylo.store.models import submitted_model

_log = logging.getLogger(__name__)


def publish_models(out: Path, listings: Sequence[Listing], room: int) -> dict[str, bool]:
    """Copy each once, the best ranked first, until they fill `room` bytes.

    Returns, by each submitted model's SHA-256, whether it is on the site.
    """
    published: dict[str, bool] = {}
    entries = (entry for listing in listings for entry in listing.entries if not entry.row.failed)
    for entry in sorted(entries, key=lambda entry: entry.index):
        if not (name := model_hash(entry.card)) or name in published:
            continue
        try:
            path = submitted_model(entry.card, entry.row.path)
        except BadInput as error:
            _log.warning("Left out: %s", printable(str(error)))
            continue
        if path is not None:
            published[name] = (size := path.stat().st_size) <= room
            if published[name]:
                room -= size
                (out / "models").mkdir(exist_ok=True)
                shutil.copyfile(path, out / "models" / path.name)
    return published
