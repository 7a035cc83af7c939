"""Learners and their networks."""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_agents(register: Register) -> None:
    register("ppo", "arena_agents.ppo.agent:PPO", "Proximal policy optimisation with masks")
    register("alphazero", "arena_agents.alphazero.agent:AlphaZero", "Learns from its own searches")
    register("loqa", "arena_agents.loqa.agent:LOQA", "PPO that steers its opponent to cooperate")
