"""The built-in games, one folder each."""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_environments(register: Register) -> None:
    for name, summary in {
        "connect4": "Connect Four on six rows and seven columns",
        "kuhn": "Kuhn poker: three cards, one bet",
        "leduc": "Leduc poker: six cards, two betting rounds",
        "rps": "Repeated rock, paper, scissors, played simultaneously",
        "tictactoe": "Tic-tac-toe",
    }.items():
        register(name, f"arena_games.{name}.rules:{name}", summary)
