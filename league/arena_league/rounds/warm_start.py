"""Warm starts: the weights that `init` names, and a learner's first checkpoint made from them."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from arena import Agent, AnyGame, ArenaError, Learner, Spec, explain
from arena.aliases import usual_name
from arena.formats.packing import is_finite, pack, unpack
from arena.formats.snapshot import Part, Snapshot, identify, outline, shape_difference
from arena.plugins.loading import build, calibrated
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena_league.scenario.model import MemberPlan, split_table
from arena_league.state import MemberState, PolicyRef
from arena_league.store.folder import BlobStore, RunFolder
from arena_league.store.names import split_member


@dataclass(frozen=True)
class Source:
    """Trained weights to start from: a snapshot file, a run's best, or one of its members."""

    name: str  # as `init` gives it
    snapshot: Snapshot
    run: RunFolder | None = field(default=None, compare=False)

    @classmethod
    def find(cls, name: str) -> "Source":
        """Return what `RUN`, `RUN@MEMBER` or a file's path stands for."""
        folder, member = split_member(name)
        if folder and not os.path.isfile(name):
            run = RunFolder(folder)
            return cls(name, run.snapshot(member), run)
        found = registry().hook.resolve_name(kind="opponent", name=name)
        if not isinstance(found, Snapshot):
            raise ArenaError(f"there is no run, RUN@MEMBER or snapshot file '{name}'.")
        return cls(name, found)

    def part(self, roles: list[str]) -> Part:
        """Return the one policy or, of a mixture, the one with most weight in these roles."""
        return max(
            self.snapshot.parts,
            key=lambda part: sum(part.shares.get(role, 0) for role in roles or part.shares),
        )

    def check_shapes(self, spec: Spec) -> None:
        """Refuse a game whose observations or actions have other shapes. Its version may differ."""
        if difference := shape_difference(self.snapshot.spec(), spec):
            raise ArenaError(f"the weights of {self.name} do not fit '{spec.name}': {difference}.")

    def as_anchor(self, spec: Spec) -> tuple[Snapshot, dict[str, Any]]:
        """Return a snapshot that plays this version of the game, and a league's options for it."""
        self.check_shapes(spec)
        snapshot = replace(self.snapshot, game=identify(spec), interface=outline(spec))
        if self.run and (member := split_member(self.name)[1]):
            return snapshot, self.run.database.members()[member].player.options
        first, *others = (
            build("agent", part.agent, part.settings, Agent).league_options
            for part in snapshot.parts
        )
        return snapshot, {k: v for k, v in first.items() if all(k in each for each in others)}


def anchor_member(name: str, plan: MemberPlan, game: AnyGame, blobs: BlobStore) -> MemberState:
    """Return a new anchor. A trained one is copied in, so that the run stands alone."""
    (bot, options), spec = split_options(plan.player), game.spec
    if plan.init:
        source, options = Source.find(plan.init).as_anchor(spec)
    else:
        source = registry().find("opponent", bot)
        options = calibrated(bot, source, options, game)
    if stored_as := getattr(source, "stored_as", None):  # an ONNX model
        part = Part(agent=stored_as[0], settings={}, weights=stored_as[1])
        source = Snapshot(game=identify(spec), interface=outline(spec), parts=[part])
    player = PolicyRef(bot=bot, options=options)
    if isinstance(source, Snapshot):
        player = PolicyRef(snapshot=blobs.put("snapshot", source.to_bytes()), options=options)
    return MemberState(name=name, kind="anchor", roles=tuple(plan.roles), round=0, player=player)


def first_checkpoint(
    game: AnyGame, agent: dict[str, Any], seed: int, source: Source, roles: list[str]
) -> bytes:
    """Return the checkpoint of a new learner that has the source's weights.

    A learner can only be restored from what it saves. So the weights are put in the place of a new
    learner's own there. If its `save` has no such place, the old run's checkpoint serves.
    """
    source.check_shapes(game.spec)
    part = source.part(roles)
    if not is_finite(part.weights):
        raise ArenaError(f"{source.name} holds weights that are NaN or infinite.")
    learner = build("agent", *split_table(agent), Agent).learner(game, seed)
    own = learner.weights()
    if not _shapes_agree(own, part.weights):
        raise _mismatch(source, part, agent)
    try:
        candidates = [_with_weights(learner.save(), own, part.weights)]
        if _restores(learner, candidates, part) or _restores(learner, _saved_states(source), part):
            return pack("checkpoint", {"learner": learner.save(), "unfinished": None})
    except Exception as error:
        raise _mismatch(source, part, agent, f" ({explain(error)})") from error
    if part.agent != agent["name"]:
        raise _mismatch(source, part, agent)
    raise ArenaError(
        f"the agent '{part.agent}' cannot start from the weights of {source.name}, as what its "
        "learner's `save` returns does not hold them as `weights` does. Make it do so, or start "
        "from a learner's newest weights, as RUN@LEARNER."
    )


def _restores(learner: Learner, candidates: list[Any], part: Part) -> bool:
    """Restore the learner from each candidate in turn, until it has the part's weights."""
    for saved in candidates:
        learner.restore(unpack("checkpoint", pack("checkpoint", saved), "A checkpoint"))
        if _equal(learner.weights(), part.weights):
            return True
    return False


def _saved_states(source: Source) -> list[Any]:
    """Return what the source's learner saved last, if its run still has that."""
    if not (run := source.run):
        return []
    state = run.database.load()
    named = split_member(source.name)[1]
    names = [named] if named else [each["name"] for each in run.standings().best]
    learners = dict.fromkeys(state.members[name].parent or name for name in names)
    owners = [state.learners[name] for name in learners if name in state.learners]
    digests = [digest for each in owners for digest in (each.checkpoint, each.previous) if digest]
    return [
        unpack("checkpoint", run.blobs.get("checkpoint", digest), digest)["learner"]
        for digest in digests
        if not run.blobs.faults("checkpoint", [digest])
    ]


def _with_weights(saved: Any, own: dict[str, Any], weights: dict[str, Any]) -> Any:
    """Return saved data with `weights` wherever it holds `own`, as in a copy of the network."""
    if isinstance(saved, list | tuple):
        return [_with_weights(each, own, weights) for each in saved]
    if not isinstance(saved, dict):
        return saved
    if own and all(key in saved and _equal(saved[key], value) for key, value in own.items()):
        return {key: value for key, value in saved.items() if key not in own} | weights
    return {key: _with_weights(value, own, weights) for key, value in saved.items()}


def _equal(first: Any, second: Any) -> bool:
    return pack("weights", first) == pack("weights", second)


def _shapes_agree(own: Any, given: Any) -> bool:
    """Return whether weights have the same arrays. A table that starts empty may have grown."""
    if isinstance(own, dict) and isinstance(given, dict):
        return all(key in given and _shapes_agree(own[key], given[key]) for key in own)
    if isinstance(own, list | tuple) and isinstance(given, list | tuple):
        return all(map(_shapes_agree, own, given))
    return not isinstance(own, np.ndarray) or not own.size or own.shape == np.shape(given)


def _mismatch(source: Source, part: Part, agent: dict[str, Any], cause: str = "") -> ArenaError:
    name, settings = split_table(agent)
    shaping = build("agent", name, settings, Agent).network_settings or settings
    keys = [k for k in shaping if k in part.settings and not _equal(settings[k], part.settings[k])]

    def described(owner: str, values: dict[str, Any]) -> str:
        return ",".join([owner, *(f"{usual_name(owner, key)}={values[key]}" for key in keys)])

    return ArenaError(
        f"the weights of {source.name} are those of '{described(part.agent, part.settings)}', and "
        f"do not fit '{described(name, settings)}'{cause}. Give the learner the same agent and "
        "network, or leave them out of the scenario."
    )
