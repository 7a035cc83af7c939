"""Plain classes as games: the protocol, what is derived, chance, searches and the commands."""

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import arena
import arena_league
from arena import ArenaError, load_game, make_env
from arena.checks.traces import first_difference, play_randomly
from arena.cli.root import main
from arena.engine.rng import STREAM
from arena_classes.chance import Chance
from arena_classes.moves import completed, warn_once
from tests import plain
from tests.support import ROOT, ask, essence, random_actions

FILE = ROOT / "tests" / "plain.py"
TINY = {"members.main.steps": 1024, "agent.num_envs": 16, "agent.rollout": 256}
TINY |= {f"members.{kind}_exploiter.steps": 256 for kind in ("main", "league")}
TINY |= {"evaluation.games": 8}


@pytest.fixture(autouse=True)
def _warn_again():
    warn_once.cache_clear()


def played(game, *names, seed=0, slots=1):
    """Return an environment after these moves, which are given by name."""
    env = make_env(game, slots)
    env.reset(seed, numbers=np.arange(slots))
    for name in names:
        env.step(np.full(env.acting.shape, game.action_names.index(name)))
    return env


class Counter:
    """Counts to 8. It is the base of the classes that each break one thing."""

    def __init__(self):
        self.current, self.count, self.winner = 0, 0, None

    def legal_moves(self):
        return [1, 2]

    def play(self, move):
        self.count += move
        self.winner = self.current if self.count >= 8 else None
        self.current = 1 - self.current

    def is_over(self):
        return self.winner is not None


# The protocol


def test_a_class_plays_the_same_games_as_the_compiled_game_of_its_rules():
    envs = [make_env(load_game(game), 32) for game in (plain.Noughts, "tictactoe")]
    generator, ended = np.random.default_rng(0), 0
    for env in envs:
        env.reset(0)
    for _ in range(40):
        actions = random_actions(envs[1], generator)
        for env in envs:
            env.step(actions)
        own, other = envs
        for name in ("acting", "rewards", "over", "terminated"):
            assert np.array_equal(getattr(own, name), getattr(other, name))
        assert np.array_equal(own.masks[own.acting], other.masks[own.acting])
        assert np.array_equal(own.outcomes[own.over], other.outcomes[own.over])
        ended += own.over.sum()
    assert ended > 100


def test_all_that_is_missing_is_named_at_once_with_examples():
    class Sketch:
        def play(self, move):
            pass

    with pytest.raises(ArenaError) as refusal:
        load_game(Sketch)
    lacking = [line.split("`")[1] for line in str(refusal.value).splitlines()[1:]]
    assert lacking == ["is_over", "current", "legal_moves", "winner"]
    assert "def legal_moves(self):" in str(refusal.value)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"legal_moves": lambda self: [[1]]}, r"must be hashable, and \[1\] is not"),
        ({"legal_moves": lambda self: []}, "gave no move, though the game is not over"),
        ({"winners": property(lambda self: [7])}, r"names 7, but its seats are \[0, 1\]"),
        ({"is_over": lambda self: True}, "is already over"),
        ({"view": lambda self: 0}, "must take a seat"),
        ({"observation": lambda self, seat: {}}, "must give an array or a list of numbers"),
        ({"play": lambda self, move: 1 / 0}, r"ZeroDivisionError.*test_classes.py:\d+"),
    ],
)
def test_a_mistake_is_named(members, message):
    with pytest.raises(ArenaError, match=message):
        load_game(type("Faulty", (Counter,), members))


def test_winners_share_the_losers_stakes_and_teams_win_together():
    class Four(Counter):
        players = 4

        def is_over(self):
            self.winners = [0, 2]
            return self.count > 0

    class Pairs(Four):
        teams = (0, 1, 1, 0)

        def is_over(self):
            self.winners = [2]
            return self.count > 0

    assert played(load_game(Four), "1").outcomes[0] * 3 == pytest.approx([1, -1, 1, -1])
    assert played(load_game(Pairs), "1").outcomes[0].tolist() == [-1, 1, 1, -1]


def test_options_go_to_the_constructor_and_a_step_limit_cuts_a_game():
    assert len(load_game(f"{FILE}:Tricks,players=3").spec.seats) == 3
    with pytest.raises(ArenaError, match="Did you mean 'players'"):
        load_game(plain.Tricks, playrs=3)
    with pytest.raises(ArenaError, match=r"has no class 'Trick'\. Did you mean 'Tricks'"):
        load_game(f"{FILE}:Trick")
    env = played(load_game(Counter, step_limit=2), "1", "1")
    assert (env.truncated.all(), env.terminated.any(), env.outcomes.any()) == (True, False, False)


def test_a_simultaneous_game_gets_its_actions_in_its_own_form():
    class Gears(plain.Darts):
        actions = {"x": [-1, 1], "y": (0.0, 1.0)}  # noqa: RUF012

    stick, gears = load_game(plain.Darts), load_game(Gears)
    assert (stick.spec.actions, gears.spec.actions.counts) == (arena.Continuous(2), (2, 11))
    for game, actions, thrown in (
        (stick, [[0.5, -7.0], [-1.0, 0.0]], [(1.0, 0.0), (-2.0, 0.5)]),
        (gears, [[1, 3], [0, 10]], [(1, 0.3), (-1, 1.0)]),
    ):
        (env := played(game)).step(np.array([actions]))
        assert env.state(0).throws == thrown


# What is derived


def test_what_is_derived_never_changes_since_snapshots_rely_on_it():
    kinds = plain.Noughts, plain.Crossing, plain.Tricks, plain.Darts
    versions = [load_game(each).spec.version for each in kinds]
    assert versions == [1267864893, 403910466, 100295887, 111180393]


def test_a_grid_becomes_planes_and_the_other_fields_features():
    game = load_game(plain.Noughts)
    seen = played(game, "0,2", "1,1").observations[0, 0]
    assert np.argwhere(seen["planes"]).tolist() == [[0, 1, 1], [1, 0, 2]]  # O, and then X
    #                                    seat  current  winner
    assert seen["features"].tolist() == [1, 0, 0, 1, 0, 1, 0, 0, 0]


def test_positions_that_differ_in_any_field_are_observed_differently():
    @dataclass
    class Unit:
        kind: plain.Suit
        health: float

    class Army(Counter):
        def __init__(self):
            super().__init__()
            self.units, self.owners, self.last, self.marks = [], {}, None, np.zeros((3, 3), int)

        def legal_moves(self):
            return [1, 2, 3]

        def play(self, move):
            self.units.append(Unit(random.choice(list(plain.Suit)), random.random()))
            self.owners[move, self.current] = self.count
            self.last = (move, self.count) if move > 1 else None
            self.marks[move - 1, self.count % 3] = 1 + self.current
            super().play(move)

    game, seen = load_game(Army), {}
    env = make_env(game, 64)
    for traced in play_randomly(env, 4):
        for slot, seat in np.argwhere(traced.acting):
            fields = repr(vars(env.state(slot)))
            assert seen.setdefault(traced.observations[slot, seat].tobytes(), fields) == fields
    assert len(seen) > 150


def test_named_tuples_that_are_equal_are_still_two_moves():
    env = played(load_game(plain.Crossing), "Block(1,1)", "Step(3,1)")
    assert (env.state(0).blocked, env.state(0).pawns[1]) == ({(1, 1)}, (3, 1))


def test_gaps_between_the_moves_that_were_met_are_filled():
    assert completed({"a,10", "a,8", "b,1,1", "b,900,900"}) == [
        *("a,8", "a,9", "a,10", "b,1,1", "b,900,900")
    ]


class Rare(Counter):
    """Only a test can set `late`, so no survey meets what follows from it."""

    late = False

    def legal_moves(self):
        return [1, 2, *[8] * (Rare.late and self.count > 0)]

    def play(self, move):
        super().play(move)
        if Rare.late:
            self.extra = 1


def test_an_unseen_move_is_an_error_unless_there_is_a_spare_action(monkeypatch, caplog):
    class Wide(Rare):
        def legal_moves(self):
            return [*super().legal_moves(), *[-0.5 - n / 100 for n in range(70)] * (not self.count)]

    narrow, wide = load_game(Rare), load_game(Wide)
    monkeypatch.setattr(Rare, "late", True)
    with pytest.raises(ArenaError, match=r"offers the move 8, .* in `all_moves`"):
        played(narrow, "1")
    assert played(wide, "1", "other1").outcomes[0].tolist() == [-1, 1]
    assert "offers the move 8" in caplog.text


def test_an_unseen_field_gets_a_warning_and_the_author_can_supply_both(monkeypatch, caplog):
    class Declared(Rare):
        all_moves = (8, 1, 2)

    class Given(Declared):
        def observation(self, seat):
            return [[self.count, seat]]

    declared, given = load_game(Declared), load_game(Given)
    monkeypatch.setattr(Rare, "late", True)
    assert played(given, "2").observations[0, 1].tolist() == [[2, 1]]
    assert (declared.action_names, caplog.text) == (("8", "1", "2"), "")
    played(declared, "2")
    assert "shows the field `extra`" in caplog.text


def test_a_shuffled_deck_with_no_view_gets_a_warning(caplog):
    class Open(Counter):
        def __init__(self):
            super().__init__()
            self.deck = random.sample(range(9), 9)

    load_game(Open)
    assert "every player sees all its fields" in caplog.text


# Chance


def test_the_stream_is_that_of_compiled_games():
    chance, stream = Chance(Counter), np.rec.array(np.zeros(1, STREAM))[0]
    stream.key, cards, same = 77, list(range(20)), list(range(20))
    with chance.installed(), np.errstate(over="ignore"):
        chance.resume(77)
        assert random.randint(1, 6) == 1 + arena.draw(stream, 6)
        assert random.random() == arena.uniform(stream)
        assert random.choice("abcdefg") == arena.choice(stream, "abcdefg")
        random.shuffle(cards)
        arena.shuffle(stream, same)
    assert cards == same != sorted(cards)


OWN = random.Random()
GENERATOR = np.random.default_rng()
SOURCES = {
    "module": lambda game: random.gauss(0, 1),
    "global": lambda game: OWN.random(),
    "field": lambda game: game.own.random(),
    "numpy": lambda game: np.random.normal(),
    "numpy's global": lambda game: GENERATOR.random(),
    "numpy's field": lambda game: game.generator.random(),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_game_is_seeded_whatever_the_batch_and_the_programs_own_chance_is_kept(source):
    class Noisy(Counter):
        def __init__(self):
            super().__init__()
            self.own, self.generator, self.noise = random.Random(), np.random.default_rng(), 0.0

        def play(self, move):
            super().play(move)
            self.noise = SOURCES[source](self)

    before, game = (random.getstate(), np.random.get_state()[1].tolist()), load_game(Noisy)
    many, few = (list(play_randomly(make_env(game, slots), 9)) for slots in (6, 2))
    assert first_difference(many, few, slots=2) is None
    assert len({played(game, "1", seed=seed).state(0).noise for seed in range(5)}) == 5
    assert game.spec.chance
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


def test_workers_play_the_same_games_and_a_local_class_needs_none():
    traces = [
        list(play_randomly(make_env(load_game(f"{FILE}:Tricks", workers=count), 8), 9))
        for count in (0, 2)
    ]
    assert first_difference(*traces, slots=8) is None
    with pytest.raises(ArenaError, match="must be at the top of a file"):
        make_env(load_game(type("<local>", (Counter,), {}), workers=2), 8)


# Searches


@pytest.mark.slow
@pytest.mark.parametrize("name", [f"{FILE}:Noughts,workers=2", "openspiel:tic_tac_toe"])
def test_minimax_on_copies_finds_what_it_finds_in_the_compiled_game(name):
    decisions = []
    for game in map(load_game, (name, "tictactoe")):
        env = make_env(game, 2)
        env.reset(0)
        for action in (0, 1, 8, 4):
            env.step(np.full((2, 2), action))
        decisions.append(ask(arena.load_player(game, "minimax,depth=5"), env))
        assert env.steps.tolist() == [4, 4]
    assert decisions[0].action.tolist() == decisions[1].action.tolist() == [7, 7]
    assert decisions[0].value == pytest.approx(decisions[1].value)


@pytest.mark.slow
def test_a_search_cannot_foresee_a_games_own_generator():
    game = load_game(plain.Call)
    chosen = ask(arena.load_player(game, "mcts,simulations=600"), played(game, slots=8)).action
    assert {game.action_names[action] for action in chosen} == {"settle"}


def test_a_view_that_hides_something_is_found_and_not_searched():
    class Flipped(plain.Noughts):
        def view(self, seat):
            return self.board[:: 1 if seat == "X" else -1]

    class Blind(plain.Noughts):
        def view(self, seat):
            return [[cell == seat for cell in row] for row in self.board]

    hidden = [load_game(each).spec.hidden_information for each in (Flipped, Blind, plain.Tricks)]
    assert hidden == [False, True, True]
    with pytest.raises(ArenaError, match=r"would cheat.*`resample\(seat\)`"):
        arena.load_player(load_game(plain.Tricks), "mcts")


@pytest.mark.slow
def test_copies_are_dealt_anew_and_an_error_in_a_search_names_its_line(cli, monkeypatch):
    game = load_game(plain.FairTricks)
    env, same = played(game), np.zeros(64, int)
    copies = env.fork(same, arena.child_keys(0, np.arange(64)), same)
    copies.step(np.full((64, 2), env.masks[0, 0].argmax()))
    assert len({mask.tobytes() for mask in copies.masks[:, 1]}) > 20  # the other's hands
    assert cli.json("plugin", "check", f"{FILE}:FairTricks")["passed"]
    monkeypatch.setattr(plain.FairTricks, "resample", lambda self, seat: [][0])
    with pytest.raises(ArenaError, match=r"IndexError.*test_classes.py:\d+"):
        env.fork(same, arena.child_keys(0, np.arange(64)), same)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["alphazero", "value"])
def test_the_learners_that_search_train_on_a_class(agent):
    small = {"name": agent, "num_envs": 8, "rollout": 64, "simulations": 4, "minibatch": 32}
    settings = {"method": "self_play", "agent": small, "members.main.steps": 128}
    settings |= {"evaluation.games": 2, "agent.league_simulations": 2}
    table = arena_league.run(f"{FILE}:Noughts,workers=2", out="run", rounds=1, settings=settings)
    assert table.steps >= 128


@pytest.mark.slow
def test_openspiel_games_are_dealt_anew_or_refused():
    game, same = load_game("openspiel:kuhn_poker"), np.zeros(32, int)
    (env := make_env(game, 1)).reset(0)
    copies = env.fork(same, arena.child_keys(0, np.arange(32)), same)
    assert len({each.tobytes() for each in copies.observations[:, 0]}) == 1
    copies.step(np.zeros((32, 2), int))
    assert len({each.tobytes() for each in copies.observations[:, 1]}) == 2  # the other cards
    with pytest.raises(ArenaError, match="would cheat"):
        arena.load_player("openspiel:liars_dice", "mcts")


# Commands


@pytest.mark.slow
def test_a_league_trains_resumes_and_refuses_a_class_whose_numbers_have_moved(cli):
    shutil.copy(FILE, "cards.py")
    name = "cards.py:Tricks,players=3"
    whole = arena_league.run(name, out="whole", rounds=2, settings=TINY)
    arena_league.run(name, out="run", rounds=1, settings=TINY)
    assert essence(arena_league.resume("run", rounds=2)) == essence(whole)
    derived = cli.json("info", name)["environment"]["derived"]
    assert json.loads(Path("run/derived.json").read_text()) == derived
    assert derived["actions"][0].startswith("BLACK,1 BLACK,2")
    assert cli.json("exploit", name, "run", "--steps", 1024)["score"] > 0

    replay = next(Path("run/replays").iterdir())
    assert "If you trust that code" in cli.error("replay", replay, "--text")
    assert "all hands" in cli("replay", replay, "--text", "--game", name).stdout
    Path("cards.py").write_text(FILE.read_text().replace('RED = "red"', 'AMBER = "red"'))
    assert "derived.json" in cli.error("league", "resume", "run", "--rounds", 3)
    assert "version" in cli.error("match", name, "run", "random", "random")


def test_a_person_sees_their_view_and_never_the_secrets_in_str(cli):
    words = ["play", f"{FILE}:Tricks", "random", "--text", "--seed", "0"]
    shown = CliRunner().invoke(main, words, input="nonsense\nq\n").stdout
    assert "hand: {Card(" in shown
    assert "all hands" not in shown
    assert "all hands" in cli("watch", f"{FILE}:Tricks", "random", "random", "--text").stdout
    assert "Name the game's class too" in cli.error("match", FILE, "random", "random")
