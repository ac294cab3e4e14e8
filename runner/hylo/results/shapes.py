"""The dictionaries that the commands print as JSON, and that their functions return.

Rates run from 0 to 1, and an interval is `[low, high]` at 95%. The tests hold real results to these types.
"""

from typing import Any, Literal, NotRequired, Required, TypedDict

from hylo.store.report import Standing


class Wins(TypedDict, total=False):
    """A test of two cards. Unpaired cards have totals in place of wins."""

    candidate_wins: int | None  # the episodes that only the candidate solved
    parent_wins: int | None  # those that only the baseline solved
    p_value: float | None  # one-sided, that the candidate is better
    candidate_solved: int
    candidate_n: int
    baseline_solved: int
    baseline_n: int


class Difference(Wins, total=False):
    n_pairs: Required[int]
    difference: Required[float | None]  # the candidate's mean less the baseline's
    difference_ci95: Required[list[float] | None]
    p_two_sided: Required[float | None]
    test: Literal["fisher"]  # for unpaired cards
    n_unscored: int
    unscored_as_failure: Wins


class StepsTest(TypedDict):
    """The sign test of steps, on the episodes that both cards solved."""

    n_pairs: int
    candidate_faster: int
    baseline_faster: int
    p_value: float


class MeasureUsed(TypedDict):
    name: str
    unit: str
    higher_is_better: bool


class ComparisonResult(Difference, total=False):
    """What `hylo bench compare` prints."""

    candidate: Required[str]
    baseline: Required[str]
    ahead: Required[Literal["candidate", "baseline"] | None]  # None unless the lead is significant
    detectable_difference: float | None
    starts_differ: bool
    differs: dict[str, Any]  # for variants, in which fields
    drop_difference: float  # on one variant: the candidate's drop from clean, less the baseline's
    drop_difference_ci95: list[float] | None
    drop_difference_p: float | None  # two-sided
    steps: StepsTest
    score: Difference
    rank_by: Literal[
        "score", "measure"
    ]  # then the difference is of that, and any of rates is under `success`
    measure: MeasureUsed
    partial: Difference  # of a measure that some episodes lack, on those that both cards have
    success: Difference
    e_value: float
    can_stop: bool


class GateLook(TypedDict, total=False):
    """All episodes up to one look. A protocol that ranks by score has mean scores in place of counts."""

    look: Required[int]
    level: Required[float]  # the share of alpha that it spends
    p_value: Required[float]
    n_pairs: Required[int]
    candidate_unscored: Required[int]
    baseline_unscored: Required[int]
    split: str
    candidate_solved: int
    baseline_solved: int
    candidate_wins: int
    parent_wins: int
    candidate_score: float | None
    baseline_score: float | None


class GateDecision(TypedDict):
    decision: Literal["promote", "reject", "veto"]
    reason: str
    alpha: float
    max_looks: int
    looks: list[GateLook]
    vetoes: list[str]
    warnings: list[str]


class GateResult(GateDecision):
    """What `hylo bench gate` prints."""

    protocol: str
    candidate: dict[str, Any]  # its spec
    baseline: dict[str, Any]


class GatedComparison(GateDecision, ComparisonResult):
    """What `hylo bench compare --gate` prints."""


class BoardRow(TypedDict):
    """One card. An unscored episode counts as unsolved."""

    policy: str
    rank: int | None
    rank_range: list[int] | None
    success_mean: float | None
    success_ci95: list[float] | None
    steps_mean: float | None
    solved_steps_mean: float | None
    safety_interventions_mean: float | None
    n_episodes: int
    n_scored: int
    n_unscored: int
    n_solved: int
    score_mean: float | None
    score_ci95: NotRequired[list[float] | None]  # where the board ranks by score
    n_scores: int
    starts: str | None
    privileged: bool
    imported: bool
    trust: NotRequired[Standing]  # with `verified`
    card_mean: NotRequired[float | None]  # the card's own figure, where `verify`'s run took its place
    n_differing: NotRequired[int]  # the episodes in which the two differ


class BoardResult(TypedDict):
    protocol: str
    version: str
    digest: str
    status: str
    starts_differ: bool
    judged_by_person: bool
    own_trials: bool
    rank_by: Literal["success", "score"] | None  # None for a probe
    rows: list[BoardRow]  # best first


class TableColumn(TypedDict):
    key: str  # of its cell in each row
    title: str
    protocol: str
    version: str
    digest: str
    task: str | None
    rank_by: Literal["success", "score", "measure"]
    in_mean: bool


class TableLevel(TypedDict):
    level: float
    n: int
    mean: float
    mean_ci95: list[float] | None
    clean_mean: float


class TableCell(TypedDict):
    mean: float | None
    mean_ci95: list[float] | None
    n_seeds: int
    n_solved: int
    n_episodes: int
    n_unscored: int
    training_seeds: list[int | None]
    seed_means: list[float] | None
    trust: NotRequired[Standing]  # with `verified`
    drop: NotRequired[float]  # these three are for a stress axis
    drop_ci95: NotRequired[list[float] | None]
    levels: NotRequired[list[TableLevel]]


class TableScore(TypedDict):
    mean: float
    mean_ci95: list[float] | None
    partial: bool  # some episode has no score


class TableRow(TypedDict):
    method: str
    title: str
    n_seeds: int
    cells: dict[str, TableCell]
    scores: dict[str, TableScore]
    mean: float | None  # None if it lacks a board
    mean_ci95: list[float] | None
    rank: int | None
    rank_range: list[int] | None
    tied_with_best: bool | None
    n_unscored: int
    privileged: bool
    imported: bool
    trust: NotRequired[Standing]  # with `verified`: that of its least trusted card on this side
    clean: NotRequired[float | None]  # these two are for a stress suite
    stressed: NotRequired[float | None]


class TablePair(TypedDict):
    a: str  # the better method
    b: str
    difference: float
    difference_ci95: list[float] | None
    p_two_sided: float | None
    established: bool  # significant after Holm's correction
    starts_differ: bool
    sensitive: bool  # its p crosses 0.05 when unscored episodes are left out


class TableSide(TypedDict):
    columns: list[TableColumn]
    rows: list[TableRow]  # best first
    pairs: list[TablePair]


class TableAgreement(TypedDict):
    """Of simulation and the real robot, over the `methods` that have a rank in both."""

    methods: list[str]
    pearson_r: float | None  # None if they are all level in one of the two
    pearson_r_ci95: list[float] | None
    mmrv: float  # the mean maximum rank violation
    mmrv_range: list[float] | None


class TableResult(TableSide):
    """What `hylo bench table --format json` prints. With `real`, its own means and tests are simulation's."""

    schema_version: str
    suite: dict[str, str] | None  # its name and version
    notes: list[str]
    measure: NotRequired[MeasureUsed]
    real: NotRequired[TableSide]  # these two are for simulated boards beside real trials
    agreement: NotRequired[TableAgreement | None]  # None with fewer than three methods


class Plan(TypedDict):
    """The keys from `n_seeds` on are there if the seeds' spread was given, or estimated from methods."""

    n_pairs: int  # to compare two checkpoints: the episodes that each must play
    gain: float
    disagree: float
    power: float
    power_reached: float
    n_seeds: NotRequired[int | None]  # to compare two methods: each one's seeds; None if 1,000 are too few
    episodes: NotRequired[int]  # that each seed plays
    seed_sd: NotRequired[float]
    seeds_power_reached: NotRequired[float]
    n_seeds_ci95: NotRequired[list[int | None]]  # over the interval of an estimated `seed_sd`


class EpisodeSummary(TypedDict):
    key: str
    status: str
    steps: int
    holds: int | None
    interventions: int
    instruction: str
    error: str | None
    score: NotRequired[float]
    measures: NotRequired[dict[str, float]]
    levels: NotRequired[dict[str, float]]  # on a variant, by the perturbation's type
    reason: NotRequired[str]  # why it is unsolved, such as "never reached the object"


class Drawn(TypedDict):
    round: str  # its file
    drand_round: int | None
    randomness: str


class RoundEntry(TypedDict):
    policy: str
    public: float  # its success rate on the public episodes
    fresh: float | None
    p_drop: float | None
    dropped: bool


class RoundResult(TypedDict):
    round: str
    board: str
    entries: list[RoundEntry]


class Trained(TypedDict):
    weights: str  # the file
    sha256: str
    protocol: str
    n_episodes: int
    seed: int
    steps: int
    policy: dict[str, Any]  # the spec that runs it
