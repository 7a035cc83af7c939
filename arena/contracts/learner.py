"""The contract of an agent plugin: something that trains, and the policies that it leaves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from arena.aliases import aliased_extras
from arena.arrays import Array, Device
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.contracts.policy import Policy
from arena.contracts.spec import Spec
from arena.errors import ArenaError

NO_ROW = -1


@dataclass(frozen=True, kw_only=True)
class Rollout:
    """Holds the experience of some steps of every slot, aligned in time across all seats.

    The arrays from `observation` to `extras` have a row for each of the learner's decisions. The
    others cover every seat, the opponents' too, and `row` links the two. On a GPU there are also
    rows that `row` never names.

    Time 0 is not a step. It holds each seat's last decision of the previous rollout, if its game
    went on, with the rewards since. So every decision meets its next state in exactly one rollout.
    A learner may shape `rewards` in place; what is carried over is then shaped too.

    Attributes:
        observation: [rows, ...].
        mask: [rows, actions] bool, True where legal.
        action: [rows] of `spec.actions.dtype`.
        extras: Arrays [rows, ...] by name, as the learner's policy gave them in its `Decision`.
        row: [time, slots, seats] int32: the row of the learner's decision there, or -1.
        played: [time, slots, seats, ...]: the action played, or a negative number if none was.
        values: [time, slots, seats] float32: the acting policy's value, or NaN if there is none.
        rewards: [time, slots, seats] float32.
        ended: [time, slots, seats] bool: the seat's game terminated or was truncated. In a compiled
            game, a seat that is eliminated ends with the others, so that later rewards reach it.
            If seats respawn, a life also ends when the seat's next one begins.
        final_values: [time, slots, seats] float32: the value to bootstrap from where the learner's
            game was truncated, and otherwise 0.
        outcomes: [time, slots, seats] float32: the scores where a game ended, and otherwise NaN.
        terms: [time, slots, seats, reward terms] float32: what each step added to each term, if the
            learner's policy `uses_terms`. Time 0 has zeros.
    """

    observation: Array
    mask: Array
    action: Array
    extras: Mapping[str, Array]
    row: Array
    played: Array
    values: Array
    rewards: Array
    ended: Array
    final_values: Array
    outcomes: Array
    terms: Array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", aliased_extras(self.extras))


@dataclass(frozen=True, kw_only=True)
class Demonstrations:
    """Holds decisions from recorded games, a row each, for a learner to imitate.

    Attributes:
        observation: [rows, ...].
        mask: [rows, actions] bool, True where legal.
        action: [rows] of `spec.actions.dtype`.
        seat: [rows] int: the seat that decided.
        scores: [rows, seats]: the final scores of the decision's game.
    """

    observation: Array
    mask: Array
    action: Array
    seat: Array
    scores: Array


class Context(ABC):
    """Gives a learner its games and its budget during one training job.

    Attributes:
        seed: The job's seed, from which all the learner's randomness should come.
        device: The `Device` that holds the rollouts. It is a GPU only if the agent takes `tensors`.
        opponents: The policies of the members that it meets, by name.
    """

    seed: int
    device: Device
    opponents: Mapping[str, Policy]

    @property
    @abstractmethod
    def progress(self) -> float:
        """How much of the whole run has passed, from 0 to 1. Schedules follow it."""

    @abstractmethod
    def has_budget(self) -> bool:
        """Return whether to go on training."""

    @abstractmethod
    def collect(self, steps: int) -> Rollout:
        """Play about `steps` steps, summed over slots, with the learner's current policy."""

    @abstractmethod
    def make_env(self, slots: int) -> Environment:
        """Return an environment of the learner's own.

        Its steps count towards the budget only if the learner neither collects nor spends any.
        """

    def spend(self, steps: int) -> None:  # noqa: B027
        """Count steps that the learner played by its own means towards the budget."""

    def evaluate(self, policies: Sequence[Policy], games: int, seed: int) -> Array:
        """Return the mean return [policies] of each policy as one of the learner's teams.

        All get the same `games` deals and the same opponents, which follow from the seed. Where
        the learner meets itself, its own `policy` is the opponent. The steps count towards the
        budget, and every game is played to its end.
        """
        raise ArenaError("a learner that evaluates policies cannot have `collectors`.")


class Learner(ABC):
    """Trains a policy. An `Agent` makes one for each member of a league that learns.

    What it saves is plain data: dicts, lists, numbers, text and arrays.

    Attributes:
        slots: How many games it plays at once.
        rollout: Optional. The steps that it asks `collect` for, so that collectors can play them in
            other processes.
        step_limit: Optional. Its games are truncated after this many steps, if they are compiled.
        action_repeat: Optional. The `Environment.action_repeat` of its games, for all their seats.
        stagger: Optional. Whether its first games start part of the way through random play, so
            that games of one length do not all end together. Only compiled games can.
        policy: How it plays while it trains, always with its current weights.
    """

    slots: int
    rollout: int = 0
    step_limit: int = 0
    action_repeat: int = 1
    stagger: bool = False
    policy: Policy

    @abstractmethod
    def train(self, context: Context) -> Mapping[str, float]:
        """Learn while the context has budget, and return metrics to log."""

    @abstractmethod
    def weights(self) -> dict[str, Any]:
        """Return what `Agent.player` needs to play as the learner now stands."""

    @abstractmethod
    def save(self) -> dict[str, Any]:
        """Return all that `restore` needs to carry on as if there had been no break."""

    @abstractmethod
    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""

    def save_for_play(self) -> dict[str, Any]:
        """Return a smaller `save` for collectors, who use only the `policy`. Optional."""
        return self.save()

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        """Learn to play like these decisions, before any other training. Optional."""
        raise ArenaError("this agent cannot start from replays.")


class Agent(ABC):
    """Defines a training method. The keyword arguments of its constructor are its settings.

    Attributes:
        tensors: Whether its learners can train on a GPU, where rollouts are torch tensors.
        off_policy: Whether its learners correct for rollouts that older weights played. Collectors
            then play the next round's while the learner trains, and neither waits for the other.
        resizable_settings: The names of the settings that decide how much memory it takes. They may
            change in the middle of a run.
        network_settings: The names of the settings that decide the shapes of its weights. A learner
            that starts from trained weights inherits them, or all settings if none is named.
    """

    tensors: ClassVar[bool] = False
    off_policy: ClassVar[bool] = False
    resizable_settings: ClassVar[tuple[str, ...]] = ()
    network_settings: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        """Return the settings that suit this game better than the usual defaults do."""
        return {}

    @classmethod
    def defaults_beside(
        cls, game: AnyGame, given: Mapping[str, Any], *, shaped: bool
    ) -> dict[str, Any]:
        """Return `defaults_for(game)`, unless others go better with the settings `given`.

        `shaped` says whether the scenario weights any of the game's reward terms.
        """
        return cls.defaults_for(game)

    @property
    def league_options(self) -> dict[str, Any]:
        """The options of its players when a league rates them or trains against them."""
        return {}

    @property
    def training_options(self) -> dict[str, Any]:
        """The options with which its players act as its learner does. Exploiters play with them."""
        return {}

    @abstractmethod
    def learner(self, game: AnyGame, seed: int) -> Learner:
        """Return a new learner, whose first weights depend on the seed alone."""

    @abstractmethod
    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        """Return a factory `(game, *, options...)` of policies with these weights."""

    def distil(self, game: AnyGame, context: Context, weights: dict[str, Any]) -> dict[str, Any]:
        """Return these weights, trained to play as a teacher does. Optional.

        The context's rollouts are the teacher's, with its probabilities in `extras["probs"]`.
        """
        raise ArenaError("This agent cannot distil a mixture into one network. Export RUN@MEMBER.")

    def distil_for_onnx(
        self, load_game: Callable[[], AnyGame], weights: dict[str, Any]
    ) -> tuple["Agent", dict[str, Any]]:
        """Return the agent and weights to export as ONNX: these, unless they hold no policy."""
        return self, weights

    def to_onnx(self, spec: Spec, weights: dict[str, Any]) -> bytes:
        """Return the policy as an ONNX model. Optional."""
        raise ArenaError("This player's agent cannot be exported to ONNX.")
