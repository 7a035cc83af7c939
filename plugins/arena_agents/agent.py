"""The base class of the built-in agents, which turns stored weights into a player or into ONNX."""

from collections.abc import Callable
from typing import Any, ClassVar

from arena import Agent, AnyGame, Context, Policy, Spec
from arena_agents.config import NetworkConfig, is_image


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
