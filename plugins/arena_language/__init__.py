"""Language models as players, and as the authors of evaluators."""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_opponents(register: Register) -> None:
    register("llm", "arena_language.player:LanguagePlayer", "A language model behind a chat API")
    register("evaluator", "arena_language.evaluator:Evaluator", "Looks a step ahead, by a formula")


@hookimpl
def register_commands(register: Register) -> None:
    summary = "Let a language model improve a formula that plays a game."
    register("strategist", "arena_language.strategist:strategist", summary)
