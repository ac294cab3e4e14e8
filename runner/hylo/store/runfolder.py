"""A run on disk. Each block is one file, written whole as it finishes and never changed."""

import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt

from hylo.catalogue.policy_spec import without_runtime
from hylo.core.environment import Arrays, Task, task_of
from hylo.core.errors import BadInput, listed
from hylo.core.files import exclusive, replacing, write_atomic, write_json
from hylo.core.models import Model, validated
from hylo.core.parsing import read_json
from hylo.core.plugins import OUR_DISTRIBUTION
from hylo.core.record import Record
from hylo.core.scorecard import MAX_MEASURES, MeasureInfo
from hylo.core.served import served_model
from hylo.core.text import slug
from hylo.engine.blocks import Block, BlockPlan
from hylo.engine.retries import infra_faults, updated
from hylo.engine.runner import BlockResult
from hylo.engine.trace import episode_trace, is_whole, read_call_time, read_records, read_table
from hylo.store.migrations import with_fault_kind
from hylo.store.named_files import without_newcomers
from hylo.store.samples import save_samples

SAMPLES = "samples"

_TIMED_BLOCKS = 100


class Manifest(Model):
    """What a run is of. It is written before the first episode."""

    schema_version: Literal["hylo.run/v0.1"] = "hylo.run/v0.1"
    protocol: dict[str, Any]
    protocol_digest: str
    policy: str
    agent: dict[str, Any]
    config_digest: str
    artifacts: dict[str, str]
    privileged: bool
    code: dict[str, Any]
    notes: str | None
    created_at: float
    shard: tuple[int, int] | None
    block_size: PositiveInt
    tasks: dict[str, int]  # each task's step limit
    seeds: list[int]
    card_agent: dict[str, Any] | None = None  # `agent`, with its paths from the repository's top
    measure_info: list[MeasureInfo] = Field(default=[], max_length=MAX_MEASURES)

    def differences(self, other: "Manifest") -> list[str]:
        """What keeps the episodes of two runs from being parts of one."""
        parts: dict[str, Callable[[Manifest], Any]] = {
            "the protocol": lambda m: (m.protocol_digest, m.tasks, m.seeds),
            "the name": lambda m: m.policy,
            "the policy spec": lambda m: (without_runtime(m.agent), m.privileged),
        }
        hashed: dict[str, Callable[[Manifest], Any]] = {
            "the simulator's source": lambda m: m._sources("environment"),
            "the benchmark's source": lambda m: m._sources("benchmark"),
            "a guard's source": lambda m: m._sources("guard"),
            "a perturbation's source": lambda m: m._sources("perturbation"),
        }
        changed = [name for name, part in parts.items() if part(self) != part(other)]
        if (ours := self.code.get("method")) and other.code.get("method", ours) != ours:
            changed.append("the method or its training seed")
        if self.names_another_model(other):
            changed.append("the model that the server names")
        if len({m.code.get("behaviour") for m in (self, other)} - {None}) > 1:
            changed.append("what the simulator does")
        if self.measure_info and other.measure_info and self.measure_info != other.measure_info:
            changed.append("the measures")
        earlier, later = sorted((self, other), key=lambda m: ("sources" in m.code, m.created_at))
        if files := earlier.changed_artifacts(later):
            changed.append(f"the weights or the policy's source ({listed(files)})")
        changed += [
            name for name, part in hashed.items() if earlier._changed(later, part(earlier), part(later))
        ]
        if moved := earlier.moved_packages(later):
            changed.append(f"the package versions ({listed(moved)})")
        return changed

    def names_another_model(self, other: "Manifest") -> bool:
        """Whether both runs greeted a server, and it named two models."""
        models = [served_model(m.code["server"]) for m in (self, other) if "server" in m.code]
        return len(models) == 2 and models[0] != models[1]

    def changed_artifacts(self, later: "Manifest") -> list[str]:
        """The policy's weights and source files that a later run found changed."""
        return self._changed(
            later, self.artifacts, without_newcomers(later.artifacts, self.artifacts, later.agent)
        )

    def moved_packages(self, other: "Manifest") -> list[str]:
        """Those that both runs used, in different versions. A run may go on under a later hylo-bench."""
        ours, theirs = (m.code.get("packages") or {} for m in (self, other))
        shared = (name for name in ours if name in theirs and name != OUR_DISTRIBUTION)
        return [name for name in shared if ours[name] != theirs[name]]

    def _changed(self, later: "Manifest", old: dict[str, Any], new: dict[str, Any]) -> list[str]:
        # A run without `sources` recorded fewer files, and only those can be compared.
        fewer = "sources" in later.code and "sources" not in self.code
        return [name for name in (old if fewer else old | new) if old.get(name) != new.get(name)]

    def _sources(self, kind: str) -> dict[str, Any]:
        return {part: files for part, files in self.code.get("sources", {}).items() if part.startswith(kind)}

    def joined(self, other: "Manifest") -> Self:
        """This manifest, for a run that `other`'s code had a part in. Two commits make it dirty."""
        same = self.code.get("git_sha") == other.code.get("git_sha") and not other.code.get("git_dirty")
        code = self.code if same else self.code | {"git_dirty": True}
        if processors := {
            part for m in (self, other) for part in m.code.get("processor", "").split(" + ") if part
        }:
            code = code | {"processor": " + ".join(sorted(processors))}
        builds = {part for m in (self, other) for part in m.code.get("build", "unrecorded").split(" + ")}
        if builds != {"unrecorded"}:
            code = code | {"build": " + ".join(sorted(builds))}
        if "method" in other.code:  # a label that was forgotten at first need not cost the run
            code = code | {"method": other.code["method"]}
        return self.model_copy(update={"code": code})


class RunFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        tasks = [Task(task, limit) for task, limit in manifest.tasks.items()]
        self.plan = BlockPlan(tasks, manifest.seeds, manifest.block_size)
        self.numbers = self.plan.shard(*manifest.shard or (1, 1))
        self.samples = path / SAMPLES
        self.common_sample = path / "common-sample.npz"  # of a shard: on an episode that all shards begin
        self.refusal = path / "refused.txt"  # why its episodes give no sound result

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        file = Path(path) / "manifest.json"
        if not file.is_file():
            raise BadInput(
                f"{path}: this is no run folder, since it has no manifest.json; look under OUT/runs/"
            )
        return cls(file.parent, validated(Manifest, read_json(file), str(file)))

    @classmethod
    def create(cls, out: Path, manifest: Manifest) -> Self:
        when = time.strftime("%Y%m%d-%H%M%S", time.gmtime(manifest.created_at))
        run = cls(out / "runs" / f"{when}-{_label(manifest)}-{secrets.token_hex(3)}", manifest)
        run.save_manifest(manifest)
        return run

    @classmethod
    def latest(cls, out: Path, manifest: Manifest) -> Self | None:
        """The run to resume in `out`, of those with the same protocol name, policy name and shard."""

        def identity(of: Manifest) -> tuple[Any, ...]:
            return of.protocol["name"], of.policy, of.shard

        runs = (
            cls.open(file.parent) for file in (out / "runs").glob(f"*-{_label(manifest)}-*/manifest.json")
        )
        same = [run for run in runs if identity(run.manifest) == identity(manifest)]
        same = [run for run in same if not run.refusal.exists()]
        newest = max(same, key=lambda run: run.manifest.created_at, default=None)
        if newest is None or not newest._resumes(manifest):
            return newest
        # One start without --resume must not strand the hours before it.
        unfinished = (run for run in same if run._resumes(manifest))
        return max(unfinished, key=lambda run: sum(1 for _ in run.path.glob("traces/*.npz")))

    @property
    def finished(self) -> bool:
        return (self.path / "evallog.json").exists()

    def _resumes(self, manifest: Manifest) -> bool:
        return not self.finished and not self.manifest.differences(manifest)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with exclusive(
            self.path / ".lock", busy=f"{self.path}: another process is still working on this run"
        ):
            yield

    def save_manifest(self, manifest: Manifest) -> None:
        self.manifest = manifest
        write_json(self.path / "manifest.json", manifest.model_dump(mode="json"))

    def save(self, played: BlockResult) -> list[Record]:
        """Store an attempt at a block, and return the block's records as they now stand."""
        save_samples(self.samples, played.samples)
        write_atomic(self.path / played.block.trace, played.trace)
        return self.block_records(played.block.number) if played.block.attempt else played.records

    def attempts(self, number: int) -> Iterator[Block]:
        """The runs of one block that are on disk."""
        block = self.plan[number]
        while (self.path / block.trace).exists():
            yield block
            block = block._replace(attempt=block.attempt + 1)

    def block_records(self, number: int) -> list[Record]:
        """A block's records, or none if it has not run."""
        attempts = (read_records(self.path / block.trace) for block in self.attempts(number))
        return list(map(with_fault_kind, reduce(updated, attempts, list[Record]())))

    def next_attempt(self, number: int) -> int | None:
        """The attempt at a block that is still owed, or None if the block is settled."""
        attempts = list(self.attempts(number))
        for block in attempts:
            if not is_whole(self.path / block.trace):  # the machine died before the disk had it
                for lost in attempts[block.attempt :]:
                    (self.path / lost.trace).unlink()
                return self.next_attempt(number)
        return len(attempts) if not attempts or infra_faults(self.block_records(number)) else None

    def records(self) -> Iterator[Record]:
        """Every finished episode, by task and then seed, one block in memory at a time."""
        for number in self.numbers:
            yield from self.block_records(number)

    def policy_time(self) -> dict[str, float] | None:
        """For `code.policy_time`: the median call, of up to 100 blocks from all over the run."""
        some = self.numbers[:: -(-len(self.numbers) // _TIMED_BLOCKS) or 1]
        found = (read_call_time(self.path / block.trace) for n in some for block in self.attempts(n))
        if not (times := sorted(filter(None, found))):
            return None
        seconds, episodes = times[(len(times) - 1) // 2]
        return {"ms_per_call": float(f"{1000 * seconds:.3g}"), "batch_size": int(episodes)}

    def logged(self) -> Iterator[Record]:
        """`records`, writing `evallog.json` on the way."""
        head = {"schema_version": "hylo.evallog/v0.1"} | self.manifest.model_dump(
            include={"protocol_digest", "policy"}
        )
        with replacing(self.path / "evallog.json") as log:
            log.write(f'{json.dumps(head)[:-1]}, "episodes": ['.encode())
            for i, record in enumerate(self.records()):
                log.write(f"{',' if i else ''}\n{json.dumps(record._asdict())}".encode())
                yield record
            log.write(b"\n]}\n")

    def traces(self, task: str | None = None) -> Iterator[tuple[Record, Arrays]]:
        """Every finished episode, or those of one task, with its own rows of the trace."""
        for number in (number for number in self.numbers if task in (None, self.plan[number].task.id)):
            tables: dict[str | None, Arrays] = {}
            for position, record in enumerate(self.block_records(number)):
                if record.trace not in tables:
                    tables[record.trace] = self._table(number, record)
                yield record, episode_trace(tables[record.trace], position)

    def trace(self, key: str) -> tuple[Record, Arrays]:
        """One episode's record and its rows of the trace."""
        for number in self.numbers:
            block = self.plan[number]
            if block.task.id == task_of(key) and key in (keys := block.keys):
                for record in self.block_records(number)[keys.index(key) :]:
                    return record, episode_trace(self._table(number, record), keys.index(key))
        raise BadInput(f"{self.path}: this run has not finished an episode {key!r}")

    def _table(self, number: int, record: Record) -> Arrays:
        # The name in the record is only compared, never opened: a run folder may come from elsewhere.
        block = next(block for block in self.attempts(number) if block.trace == record.trace)
        return read_table(self.path / block.trace)


def _label(manifest: Manifest) -> str:
    shard = "-{}of{}".format(*manifest.shard) if manifest.shard else ""
    return f"{slug(manifest.protocol['name'])[:60]}-{slug(manifest.policy)[:60]}{shard}"
