"""The built-in games, one folder each."""

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_environments(register: Register) -> None:
    for name, summary in {
        "air_hockey": "Air hockey in real time, with analogue sticks",
        "backgammon": "Backgammon, without the cube",
        "battle": "Two armies of up to 1,000 soldiers on a grid, as in MAgent2",
        "chess": "Chess, complete, with AlphaZero's 4,672 actions",
        "coin_game": "A social dilemma on a grid: taking the other's coins costs them",
        "colorgrid": "A follower infers which colour its leader is collecting",
        "connect4": "Connect Four on six rows and seven columns",
        "dark_hex": "Hex in which the other seat's stones are hidden",
        "dungeon": "A roguelike of generated rooms, for teachers to choose tasks in",
        "economy": "Workers gather, trade and build, and a planner taxes them",
        "fighter": "A 2D fighting game in real time, with two characters",
        "football": "2D football from 1v1 to 11v11, in which each player is an agent",
        "go": "Go with area scoring and positional superko",
        "goofspiel": "Simultaneous bids for prize cards",
        "hanabi": "Hanabi for two to five, who see every hand but their own",
        "hearts": "Hearts for four, with passing and shooting the moon",
        "hex": "Hex, with an optional swap rule",
        "ipd": "The iterated prisoner's dilemma",
        "kuhn": "Kuhn poker: three cards, one bet",
        "leduc": "Leduc poker: six cards, two betting rounds",
        "liars_dice": "Liar's Dice for two: rising bids on hidden dice",
        "mahjong": "A round of riichi mahjong for three",
        "minigames": "Seven small tasks of real-time strategy, after SC2LE",
        "negotiation": "Deal or No Deal: two players divide books, hats and balls",
        "othello": "Othello on eight by eight",
        "overcooked": "Two cooks make soup, in five kitchens or your own",
        "phantom_ttt": "Tic-tac-toe in which the other seat's marks are hidden",
        "rps": "Repeated rock, paper, scissors, played simultaneously",
        "shogi": "Shogi, complete, and minishogi on five by five",
        "skirmish": "Two squads of marines, stalkers and zealots, as in SMAX",
        "survival": "Up to 1,024 agents forage, fight and are born, as in Neural MMO",
        "tictactoe": "Tic-tac-toe",
    }.items():
        register(name, f"arena_games.{name}.rules:{name}", summary)


@hookimpl
def register_opponents(register: Register) -> None:
    register("uci", "arena_games.chess.uci:Uci", "A chess engine, such as Stockfish")
    register("usi", "arena_games.shogi.usi:Usi", "A shogi engine, such as Fairy-Stockfish")
    register("gtp", "arena_games.go.gtp:Gtp", "A Go engine, such as GNU Go")
    for name, summary in {
        "always_cooperate": "never defects",
        "always_defect": "never cooperates",
        "tit_for_tat": "repeats the other's last move",
        "grim": "defects for good once the other has",
        "pavlov": "cooperates when the last moves were alike",
    }.items():
        register(name, f"arena_games.ipd.bots:{name}", f"For ipd: {summary}")
