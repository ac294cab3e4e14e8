"""Joining the shards of a run into one run and its card."""

import logging
import os
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path

from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import variant_differences
from hylo.core.errors import BadInput, RunFailed, listed
from hylo.core.files import replacing
from hylo.core.sample import Sample
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.scoring.run import write_card
from hylo.store.runfolder import Manifest, RunFolder
from hylo.store.samples import read_samples, save_samples

_log = logging.getLogger(__name__)


def merge_runs(
    run_dirs: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str] = "."
) -> tuple[Scorecard, Path]:
    """Join all shards of one run, and write its scorecard.

    Args:
        run_dirs: the run folder of every shard. They are copied, and stay as they are.
        out: the folder that gets `runs/` and `scorecards/`.

    Returns:
        The card, and the path that it was written to.
    """
    shards = _opened(run_dirs)
    _check([shards])
    return _joined(shards, Path(out))


def merge_each(run_dirs: Iterable[Path], out: Path) -> list[tuple[Scorecard, Path]]:
    """`merge_runs` for each variant of one protocol, as `stress` shards them. All are checked first."""
    runs: dict[str, list[RunFolder]] = defaultdict(list)
    for shard in (shards := _opened(run_dirs)):
        runs[shard.manifest.protocol["name"]].append(shard)
    base = min(runs.values(), key=lambda one: len(one[0].manifest.protocol.get("perturb", ())))
    protocols = [Protocol.model_validate(one[0].manifest.protocol) for one in (base, *runs.values())]
    if any(variant_differences(protocols[0], other) is None for other in protocols):
        _check([shards])  # which names the stray ones
    _check(list(runs.values()))
    merged = []
    for name, own in runs.items():
        try:
            merged.append(_joined(own, out))
        except RunFailed as failure:
            if own is base:
                raise
            _log.warning("%s: %s", printable(name), failure)
    return merged


def _opened(run_dirs: Iterable[str | os.PathLike[str]]) -> list[RunFolder]:
    if not (shards := [RunFolder.open(path) for path in run_dirs]):
        raise BadInput("give the run folder of every shard")
    return shards


def _check(runs: list[list[RunFolder]]) -> None:
    labels = [f"{shards[0].manifest.protocol['name']}: " * (len(runs) > 1) for shards in runs]
    if faults := [
        f"- {label}{fault}" for label, own in zip(labels, runs, strict=True) for fault in _faults(own)
    ]:
        raise BadInput("\n".join(["cannot merge:", *faults]))


def _joined(shards: list[RunFolder], out: Path) -> tuple[Scorecard, Path]:
    manifest = reduce(Manifest.joined, (shard.manifest for shard in shards))
    run = RunFolder.create(out, manifest.model_copy(update={"shard": None, "created_at": time.time()}))
    for shard in shards:
        save_samples(run.samples, read_samples(shard.samples)[:2])
        for number in shard.numbers:
            for block in shard.attempts(number):
                with (
                    (shard.path / block.trace).open("rb") as source,
                    replacing(run.path / block.trace) as copy,
                ):
                    shutil.copyfileobj(source, copy)
    return write_card(run, out)


def _faults(shards: list[RunFolder]) -> list[str]:
    faults = [f"{run.path} is a whole run, not a shard" for run in shards if run.manifest.shard is None]
    parts = [(run, run.manifest.shard) for run in shards if run.manifest.shard]
    if not parts:
        return faults
    # The majority says what the run is, so that the stray shard is the one named.
    kinds = [
        (run.manifest.config_digest, str(run.manifest.artifacts), str(run.manifest.code.get("sources")), of)
        for run, (_, of) in parts
    ]
    model, (_, count) = parts[kinds.index(Counter(kinds).most_common(1)[0][0])]
    found: dict[int, RunFolder] = {}
    for run, (index, of) in parts:
        changed = model.manifest.differences(run.manifest)
        if run.manifest.block_size != model.manifest.block_size:
            changed.append("the size of its blocks")
        if of != count:
            changed.append("the number of shards")
        if changed:
            faults.append(
                f"{run.path} is from another run: it differs from {model.path} in {' and '.join(changed)}"
            )
        elif index in found:
            faults.append(f"shard {index}/{count} was given twice: {found[index].path} and {run.path}")
        else:
            found[index] = run
            if run.refusal.exists():
                faults.append(f"shard {index}/{count} was refused; {run.refusal} says why")
            elif not (run.finished and all(run.block_records(number) for number in run.numbers)):
                faults.append(f"shard {index}/{count} is unfinished: {run.path}; run it again with --resume")
    answers = [(run, sample) for run, _ in parts if not faults and (sample := _common_sample(run))]
    for run, sample in answers[1:]:
        if answers[0][1].contradicts(sample):
            faults.append(
                f"{run.path} is of another policy than {answers[0][0].path}: it gives other actions"
            )
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in found]:
        faults.append(f"missing: shard {listed(missing, 50)}")
    return faults


def _common_sample(run: RunFolder) -> Sample | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Sample.unpack(run.common_sample.read_bytes())
    return None
