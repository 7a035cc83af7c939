"""Eight papers, each as a small game and an experiment on the public API alone."""

from pathlib import Path

from arena import Register, hookimpl

__all__: list[str] = []

FINDINGS = {
    "debate": "Two debaters who reveal pixels raise a weak judge's accuracy",
    "shareable_arms": "Selfish bandit players reach the equilibrium, with logarithmic regret",
    "preferences": "Self-play on cyclic preferences finds the mixed optimum; a fitted reward "
    "collapses",
    "social_learning": "A learnt mix of copying and search beats the fixed heuristics",
    "signalling": "Supervision, then self-play, keeps a language that self-play alone loses",
    "surprise": "Adversarial Surprise visits more rooms than seeking or avoiding novelty",
    "car_soccer": "A combined reward and auxiliary heads learn faster than a plain sum",
    "swarm": "Attention over neighbours and replayed collisions cut a swarm's crashes",
}


@hookimpl
def register_environments(register: Register) -> None:
    for name in FINDINGS:
        register(name, f"arena_studies.{name}:{name}", f"The game of `arena study {name}`")


@hookimpl
def register_scenarios(register: Register) -> None:
    for name in FINDINGS:
        path = Path(__file__).with_name("scenarios") / f"{name}.toml"
        register(name, path, f"The league of `arena study {name}`")


@hookimpl
def register_commands(register: Register) -> None:
    register("study", "arena_studies.command:study", "Test a paper's finding, in a few minutes.")
