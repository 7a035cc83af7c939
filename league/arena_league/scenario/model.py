"""The schema of a scenario: its keys, their types and their defaults."""

import os
import re
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from arena.errors import suggest
from arena.plugins.options import normal_key, split_options

FORMAT = 1
MAX_MEMBERS = MAX_STAGES = 256
DEFAULT_AGENT = "ppo"
RANDOM = "random"  # the anchor that every league has, at 0 Elo

ANCHOR_KEYS = {"kind", "player", "init", "roles"}
LIFE = {"min_rounds": 4, "max_rounds": 12}  # of an exploiter, which has much to learn in one
KIND_DEFAULTS: dict[str, dict[str, Any]] = {
    "main": {"targets": ["snapshots"], "reset": {"chance": 0.0}},
    "main_exploiter": {"targets": ["mains"], "reset": {"chance": 1.0}, "snapshot": LIFE},
    "league_exploiter": {"targets": ["snapshots"], "reset": {"chance": 0.25}, "snapshot": LIFE},
    "partner": {"matchmaker": "self", "reset": {"chance": 0.0}, "snapshot": {"max_rounds": 1}},
}


def _normal_word(value: Any) -> Any:
    return normal_key(value) if isinstance(value, str) else value


def _plugin_table(value: Any) -> Any:
    """Expand `"pfsp,weighting=linear"` to `{ name = "pfsp", weighting = "linear" }`."""
    if isinstance(value, str):
        name, options = split_options(value)
        return _normal_keys({"name": name, **options})
    return _normal_keys(value) if isinstance(value, dict) else value


def _schedule(value: Any) -> Any:
    """Expand a number to a constant [start, end] schedule."""
    return value if isinstance(value, list | tuple) else (value, value)


def _normal_keys(table: dict[str, Any]) -> dict[str, Any]:
    normal: dict[str, Any] = {}
    for key, value in table.items():
        if normal_key(key) in normal:
            raise key_error(key, "this key is given twice.")
        normal[normal_key(key)] = value
    return normal


def _member_name(name: str) -> str:
    if not (0 < len(name) <= 64 and name.isprintable()) or re.search(r"[@,]|-\d+$|^\s|\s$", name):
        raise key_error(
            "",
            "a name has 1 to 64 printable characters, with no '@' or ',' and no space at its "
            "ends. It cannot end like a snapshot's, in '-' and digits.",
        )
    return name


def split_table(table: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Split a table such as `[agent]` into the plugin's name and its options."""
    return str(table["name"]), {key: value for key, value in table.items() if key != "name"}


def find_key(table: dict[str, Any], key: str) -> str:
    """Return a key as the table writes it, in whatever letter case, or unchanged if absent."""
    alike = (own for own in table if normal_key(own) == normal_key(key))
    return key if key in table else next(alike, key)


def key_error(key: str, problem: str) -> PydanticCustomError:
    """Return a validation error about one key of the table that is being read."""
    return PydanticCustomError("key_error", "{problem}", {"key": key, "problem": problem})


Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Rounds: TypeAlias = Annotated[int, Field(ge=1, le=1 << 31)]
# A plugin's name and its options.
PluginTable: TypeAlias = Annotated[dict[str, Any], BeforeValidator(_plugin_table)]
AnyCase = BeforeValidator(_normal_word)
Weight: TypeAlias = Annotated[tuple[float, float], BeforeValidator(_schedule)]
Weights: TypeAlias = Annotated[dict[str, Weight], BeforeValidator(_plugin_table)]  # by reward term


class Table(BaseModel):
    """A TOML table whose keys may be in any letter case, and must all be known."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        table = _normal_keys(given)
        for key in table:
            if key not in cls.model_fields:
                raise key_error(key, f"unknown key. {suggest(key, cls.model_fields)}")
        return cls.complete(table)

    @classmethod
    def complete(cls, table: dict[str, Any]) -> dict[str, Any]:
        """Fill in the defaults that depend on other keys."""
        return table


class SnapshotRule(Table):
    """When a learner is frozen into a snapshot.

    That is after `min_rounds` if it beats every target by `score`, or else after `max_rounds`.
    """

    min_rounds: Rounds = 2
    max_rounds: Rounds = 4
    score: Share = 0.7


class ResetRule(Table):
    """The `chance` that a learner starts again after a snapshot, and the weights it goes `to`."""

    chance: Share
    to: Annotated[Literal["first", "target"], AnyCase] = "first"


class Imitation(Table):
    """The games that a learner's first weights are fitted to, by behaviour cloning."""

    replays: str = ""
    player: str = ""  # whose moves to copy; by default everyone's
    games: Annotated[int, Field(ge=0, le=100_000)] = 0  # that `player` plays, instead of replays

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.replays) == bool(self.games) or not (self.replays or self.player):
            raise key_error("replays", "name their folder, or a `player` and a number of `games`.")
        return self


class Stage(Table):
    """One step of a curriculum. The learner moves on once a round meets any condition given."""

    options: Annotated[dict[str, Any], BeforeValidator(_plugin_table)] = {}  # tunables of the game
    opponents: list[str] = []  # met equally often; by default the matchmaker chooses
    score: Share | None = None
    mean_return: float | None = None
    max_rounds: Rounds | None = None

    @classmethod
    def complete(cls, table: dict[str, Any]) -> dict[str, Any]:
        return table if table.keys() & {"mean_return", "max_rounds"} else {"score": 0.7} | table


Curriculum: TypeAlias = Annotated[list[Stage], Field(max_length=MAX_STAGES)]


class MemberPlan(Table):
    """One entry under `[members]`. An anchor has a `player`; the other kinds learn."""

    kind: Annotated[
        Literal["main", "main_exploiter", "league_exploiter", "partner", "anchor"], AnyCase
    ]
    player: str = ""
    count: Annotated[int, Field(ge=1, le=MAX_MEMBERS)] = 1
    steps: Annotated[int, Field(ge=0, le=1 << 40)] = 0  # in each round; 0: to suit the game
    boost: Annotated[float, Field(ge=1, le=1024)] = 1.0  # an exploiter's most steps, over `steps`
    collectors: Annotated[int, Field(ge=0, le=1024)] = 0  # jobs that play its games for it
    roles: list[str] = []  # that it plays; empty for all
    targets: list[str] = []
    agent: PluginTable = {}
    matchmaker: PluginTable = {}
    snapshot: SnapshotRule = SnapshotRule()
    reset: ResetRule = ResetRule(chance=0)
    imitate: Imitation | None = None
    # RUN, RUN@MEMBER or a snapshot file: a learner's first weights, or an anchor's only ones.
    init: Annotated[str, Field(min_length=1, max_length=4096)] | None = None
    rewards: Weights = {}
    curriculum: Curriculum | None = None

    @classmethod
    def complete(cls, table: dict[str, Any]) -> dict[str, Any]:
        if isinstance(table.get("init"), os.PathLike):
            table["init"] = os.fspath(table["init"])
        kind = str(_normal_word(table.get("kind")))
        if kind == "anchor":
            for key in sorted(table.keys() - ANCHOR_KEYS):
                raise key_error(
                    key, "an anchor does not learn; it takes only `player` or `init`, and `roles`."
                )
            if table.get("player") and table.get("init"):
                raise key_error("init", "an anchor has a `player` or an `init`, not both.")
            if not (table.get("player") or table.get("init")):
                raise key_error("player", 'an anchor needs one, such as "greedy".')
        elif kind in KIND_DEFAULTS:
            if "player" in table:
                raise key_error("player", "only an anchor has one. A learner has an `agent`.")
            if table.get("init") and table.get("imitate"):
                raise key_error("init", "first weights come from `init` or `imitate`, not both.")
            defaults = KIND_DEFAULTS[kind]
            for key in ("reset", "snapshot"):
                if isinstance(table.get(key), dict):
                    table[key] = defaults.get(key, {}) | _normal_keys(table[key])
            if isinstance(table.get("imitate"), str):
                table["imitate"] = {"replays": table["imitate"]}
            return defaults | table
        return table

    @model_validator(mode="after")
    def _check_exploiter_keys(self) -> Self:
        for key, given in (("boost", self.boost != 1), ("reset.to", self.reset.to != "first")):
            if given and not self.exploits:
                raise key_error(key, "only an exploiter may set this.")
        return self

    @property
    def exploits(self) -> bool:
        """Whether it is an exploiter of either kind."""
        return self.kind in ("main_exploiter", "league_exploiter")

    def copy_names(self, name: str) -> list[str]:
        """Return the names of the members that the entry of this name stands for."""
        return [name] if self.count == 1 else [f"{name}_{copy + 1}" for copy in range(self.count)]


class Evaluation(Table):
    """The games that ratings are fitted to. Their number a round does not grow with the pool."""

    games: Annotated[int, Field(ge=0, le=1 << 24)] = 0  # for each pairing; 0: to suit the game
    opponents: Annotated[int, Field(ge=1, le=64)] = 3  # for each new or changed member
    rematches: Annotated[int, Field(ge=0, le=256)] = 2  # pairings among older members
    replays: Annotated[int, Field(ge=0, le=64)] = 2  # games of the best that are kept each round
    exploitability: bool = True  # of the best, in each round, if the game is small enough


class Retention(Table):
    """The limits that bound a run's size on disk."""

    snapshots: Annotated[int, Field(ge=1)] = 1000  # how many keep their weights
    rounds: Rounds = 200  # how many keep their replays and training games


class Population(Table):
    """Population-based training among the mains that play the same roles."""

    every: Rounds = 4  # rounds between selections
    share: Annotated[float, Field(gt=0, le=0.5)] = 0.3  # counted as strongest, and as weakest
    # The Elo by which a donor must lead. By default, the lead's 95% interval must lie above 0.
    gap: Annotated[float, Field(ge=0)] | None = None
    mutate: list[Annotated[str, AnyCase]] = ["learning_rate"]  # settings of their agent
    chance: Share = 0.5  # that each of those settings mutates


class Tasks(Table):
    """The tasks that the mains train on, and the teacher that chooses among them."""

    space: Annotated[dict[str, tuple[float, float]], Field(min_length=1, max_length=64)]
    teacher: PluginTable = {"name": "uniform"}
    earlier: Annotated[list[str], Field(max_length=256)] = []  # runs whose curricula it may reuse


class Scenario(Table):
    """A whole league."""

    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    game: str
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] = 0
    minutes: Annotated[float, Field(gt=0, le=1e7)] | None = None
    rounds: Rounds | None = None
    steps: Annotated[int, Field(ge=1, le=1 << 60)] | None = None  # of all the learners together
    schedule_rounds: Rounds = 100  # how long schedules run when `rounds` is the budget
    threads: Annotated[int, Field(ge=0, le=1024)] = 0  # 0: one a core, up to eight
    gpus: Annotated[float, Field(ge=0, le=1)] = 0.0  # for each job on Ray
    points: Annotated[Literal["result", "margin"], AnyCase] = "result"
    best: (
        Annotated[Literal["rating", "latest", "average", "late_average", "nash", "return"], AnyCase]
        | None
    ) = None
    opponents_per_round: Annotated[int, Field(ge=1, le=64)] = 8
    agent: PluginTable = {}  # what the members' own `agent` tables build on
    rewards: Weights = {}  # what the members' own `rewards` build on
    curriculum: Curriculum = []  # of the mains that have none of their own
    tasks: Tasks | None = None
    evaluation: Evaluation = Evaluation()
    retention: Retention = Retention()
    population: Population | None = None
    members: dict[Annotated[str, AfterValidator(_member_name)], MemberPlan]

    @classmethod
    def complete(cls, table: dict[str, Any]) -> dict[str, Any]:
        defaults: dict[str, Any] = {}
        if "rounds" in table:
            defaults["schedule_rounds"] = table["rounds"]
        elif "steps" not in table:
            defaults["minutes"] = 2.0
        return defaults | table

    @property
    def learners(self) -> dict[str, MemberPlan]:
        """Return the members that train, by name."""
        return {name: plan for name, plan in self.members.items() if plan.kind != "anchor"}

    def is_resolved(self) -> bool:
        """Return whether every default is filled in, as it is in a run's own file."""
        learners = self.learners.values()
        parts = self.threads, self.best, self.evaluation.games, RANDOM in self.members, learners
        return all(parts) and all(
            plan.steps and "name" in plan.agent and "name" in plan.matchmaker for plan in learners
        )

    def as_table(self) -> dict[str, Any]:
        """Return plain data that reads back as this scenario."""
        table = self.model_dump(exclude_none=True)
        for name, plan in self.members.items():
            unused = (
                {"player"} if name in self.learners else set(MemberPlan.model_fields) - ANCHOR_KEYS
            )
            table["members"][name] = plan.model_dump(exclude=unused, exclude_none=True)
        return table
