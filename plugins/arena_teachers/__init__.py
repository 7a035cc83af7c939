"""The built-in teachers, which choose a learner's tasks."""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_teachers(register: Register) -> None:
    for name, target, summary in (
        ("uniform", "fixed:Uniform", "Every task equally often"),
        ("sequence", "fixed:Sequence", "The parts of the space in turn, with replay of the past"),
        ("alp_gmm", "alp_gmm:AlpGmm", "Tasks on which the learner's score is changing"),
        ("plr", "plr:LevelReplay", "Replays the tasks on which its values are most wrong"),
        ("xland", "xland:TaskFilter", "Tasks that it does better on than chance, but not well"),
    ):
        register(name, f"arena_teachers.{target}", summary)
