"""The base class of the built-in agents, which turns stored weights into a player or into ONNX."""

from collections.abc import Callable
from typing import Any, ClassVar

from arena import Agent, AnyGame, Context, Policy, Spec
from arena_agents.config import NetworkConfig, is_image

MINIBATCH_NUMBERS = 1 << 23  # the most features in a default minibatch, which torch holds as floats


class NetworkAgent(NetworkConfig, Agent):
    """An agent whose snapshots are the weights of a policy-and-value network.

    Its methods import torch only when they are called, so that commands start quickly.
    """

    tensors: ClassVar[bool] = True
    network_settings: ClassVar[tuple[str, ...]] = (
        "network",
        "width",
        "depth",
        "scale_inputs",
        "action_layout",
    )

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        if game.spec.entities:
            return {"network": "attention"}
        has_image = any(map(is_image, game.spec.observed.values()))
        return {"network": "cnn", "depth": 1} if has_image else {}

    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        from arena_agents.policies import frozen_player

        return frozen_player(self, weights)

    def distil(self, game: AnyGame, context: Context, weights: dict[str, Any]) -> dict[str, Any]:
        from arena_agents.distillation import distil

        return distil(self, game, context, weights)

    def to_onnx(self, spec: Spec, weights: dict[str, Any]) -> bytes:
        from arena_agents.onnx_export import to_onnx

        return to_onnx(spec, self, weights)


def rows_that_fit(game: AnyGame, wanted: int) -> int:
    """Return the size of a default minibatch: `wanted`, or fewer if observations are large."""
    return min(wanted, max(16, MINIBATCH_NUMBERS // game.spec.features))


def batches_that_fit(agent: Any, game: AnyGame) -> dict[str, int]:
    """Return an agent's sizes, shrunk alike where its observations would take too much memory."""
    excess = agent.num_envs // rows_that_fit(game, agent.num_envs)
    sizes = ("num_envs", "rollout", "minibatch") if excess > 1 else ()
    return {key: max(8, getattr(agent, key) // excess) for key in sizes}
