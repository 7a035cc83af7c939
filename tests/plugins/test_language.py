"""Language models as players, against a server on loopback; formulas; regret; and negotiation."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Barrier, Thread

import numpy as np
import pytest

import arena
import arena_league
from arena import ArenaError
from arena.formats.replay import Replay
from arena_games.negotiation import rules as negotiation
from arena_language.evaluator import parse
from arena_language.player import move_named_in
from arena_league.assessment.regret import hedge, regret_curve
from tests.support import position


def last_move(messages):
    return "I choose " + messages[1]["content"].split("\n")[-2].split(", ")[-1].split(": ")[-1]


@pytest.fixture
def server(monkeypatch):
    """A chat API whose `answer(messages)` is a text, or else a status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.asked.append((body["messages"], self.headers["Authorization"]))
            answer = served.answer(body["messages"])
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": answer}}]}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.answer, served.handle_error = [], last_move, lambda *_: None
        served.url = f"http://127.0.0.1:{served.server_port}/v1"
        served.player = f"llm,url={served.url},model=m"
        Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("reply", "index"),
    [
        ("**E2E4**.", 0),
        ("e2e4 or 1-0? Hmm.\nSo: 1-0", 2),
        ("<think>e2e4</think> 1-0-2", 3),
        ("e2e4 or 1-0", None),
        ("e2e45", None),
        ("", None),
    ],
)
def test_a_reply_must_name_one_move(reply, index):
    assert move_named_in(reply, ("e2e4", "e2", "1-0", "1-0-2")) == index


def test_a_model_sees_only_its_seat_and_its_replies_outlast_it(cli, server, monkeypatch):
    monkeypatch.setenv("ARENA_LLM_KEY", "s3cret")
    server.answer = lambda messages: f"s3cret. {last_move(messages)}"
    report = cli.json("match", "kuhn", server.player, "random", "--games", "30", "--save", "games")
    assert not [each for each in report["warnings"] if each["kind"] == "replaced"]
    assert {key for _, key in server.asked} == {"Bearer s3cret"}
    assert 6 <= len(server.asked) <= 12  # one for each information state, whatever the other holds
    assert "The game is kuhn" in server.asked[0][0][0]["content"]
    assert not any(b"s3cret" in path.read_bytes() for path in Path("games").iterdir())

    asked = len(server.asked)
    assert Replay.read(Path("games/game-1.replay")).replies[0][2] == "[key]. I choose bet"
    assert "I choose bet" in cli("replay", "games/game-1.replay", "--text").stderr
    assert len(server.asked) == asked


def test_an_unusable_reply_is_asked_for_again_then_replaced_and_counted(server):
    server.answer = lambda messages: "rock" if len(messages) > 2 else "Hello!"
    assert all(
        each["kind"] != "replaced"
        for each in arena.match("rps", [server.player, "random"], games=2).warnings
    )
    table = arena_league.tournament(
        "rps,rounds=3", [f"{server.player},retries=0", "random"], games=4
    )
    assert [each["moves"] for each in table.warnings if each["kind"] == "replaced"] == [12]


def test_requests_run_at_once_and_a_busy_server_is_tried_again(server):
    together, statuses = Barrier(4, timeout=20), [429, 500]
    server.answer = lambda _: statuses.pop() if statuses else f"{together.wait()} rock"
    arena.match("rps,rounds=1", [f"{server.player},temperature=1", "random"], games=4)
    assert len(server.asked) == 6


@pytest.mark.parametrize(
    ("options", "answer", "cause"),
    [
        ("calls=3,temperature=1", last_move, "its 3 calls"),
        ("attempts=1,timeout=0.05", lambda _: time.sleep(0.5), "timed out"),
        ("attempts=1", lambda _: 401, "401"),
    ],
)
def test_a_failure_names_its_cause(server, options, answer, cause):
    server.answer = answer
    with pytest.raises(ArenaError, match=cause):
        arena.match("rps", [f"{server.player},{options}", "random"], games=4)


def test_no_address_is_assumed_or_stored_with_a_key_or_contacted_unasked(cli, server):
    assert "`url`" in cli.error("match", "rps", "llm", "random")
    assert "ARENA_LLM_KEY" in cli.error(
        "match", "rps", server.player.replace("//", "//me:pw@"), "random"
    )
    Path("a.toml").write_text(
        'game = "rps"\nmembers.main.kind = "main"\n'
        f'members.m = {{ kind = "anchor", player = "{server.player}" }}'
    )
    assert "--allow-programs" in cli.error("league", "run", "a.toml")
    assert not server.asked


@pytest.mark.slow
def test_a_model_is_an_anchor_and_the_target_of_exploit(cli, server):
    # Always betting loses 1/3 to a best response in either seat.
    assert cli.json("exploit", "kuhn", server.player)["exploitability"] == pytest.approx(1 / 3)
    members = {
        "main": {"kind": "main", "steps": 64, "targets": ["m"], "matchmaker": "uniform"},
        "m": {"kind": "anchor", "player": server.player},
    }
    scenario = {
        "game": "kuhn",
        "threads": 1,
        "agent": {"name": "ppo", "num_envs": 16, "rollout": 64},
        "members": members,
    }
    table = arena_league.run(scenario, rounds=1, allow_programs=True)
    assert next(each.games for each in table.members if each.name == "m") > 0


def test_a_formula_is_arithmetic():
    rows = np.array([[3.0, 4], [1, 0]])
    assert parse("sqrt(a^2 + b**2) - -a / b", "ab")(rows).tolist() == [5.75, 0]
    assert parse("9**9**9**9", "ab")(rows).tolist() == [0, 0]


@pytest.mark.parametrize(
    "formula",
    [
        "open('x', 'w')",
        "a.real",
        "[a][0]",
        "lambda: 1",
        "c",
        "'a' * 9",
        "a +",
        "-" * 400,
        "abs(x=a)",
        "",
    ],
)
def test_anything_else_is_refused(formula):
    with pytest.raises(ArenaError):
        parse(formula, "ab")


@pytest.mark.slow
def test_the_strategist_keeps_a_helpful_formula_and_contains_a_broken_one(cli, server):
    proposals = ["-lead", "__import__('os').getcwd()", "Try this:\n```\nlead + 0.5 * hand\n```"]
    server.answer = lambda _: proposals.pop(0)
    found = cli.json(
        "strategist",
        "goofspiel",
        "--url",
        server.url,
        "--model",
        "m",
        "--rounds",
        "3",
        "--games",
        "60",
    )
    assert list(found["rounds"][-1]["table"]) == ["lead + 0.5 * hand", "0", "-lead"]
    assert "not arithmetic" in found["rounds"][1]["fault"]
    assert "not arithmetic" in server.asked[2][0][0]["content"]


def test_following_the_leader_has_linear_regret_where_hedge_does_not():
    rewards = -np.array([[0.5, 0], *[[0, 1], [1, 0]] * 200])[:, None]
    leaders = (rewards.cumsum(axis=0) - rewards).argmax(axis=2)
    earned = np.take_along_axis(rewards, leaders[..., None], axis=2)[..., 0]
    assert regret_curve(rewards, earned)[-1] == pytest.approx(200, abs=1)
    assert regret_curve(rewards, hedge(rewards))[-1] < np.sqrt(401 * np.log(2) / 2)


def test_a_cooperator_regrets_one_a_round_against_a_defector(cli):
    found = cli.json("regret", "ipd", "always_cooperate", "always_defect", "--games", "2")
    assert found["regret"] == list(range(1, 1 + len(found["regret"])))
    assert found["slope"] == pytest.approx(1)
    assert "no repeated game" in cli.error("regret", "tictactoe", "random")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sharing", "claims", "scores", "terms"),
    [
        (1, "1-2-0 0-0-3", [16, 16], [1, 1]),
        (0, "1-0-0 0-2-3", [8, 6], [1, 0]),
        (-1, "1-2-1 0-0-2", [6, -6], [1, 0]),
        (0, "1-2-0 0-1-3", [0, 0], [0, 0]),
    ],
)
def test_a_deal_pays_only_if_the_claims_add_up(sharing, claims, scores, terms):
    env = position(f"negotiation,sharing={sharing}", [])
    names = arena.load_game("negotiation").action_names
    state = env.records["game"]["state"][0]
    state["counts"], state["values"] = (1, 2, 3), [(8, 1, 0), (4, 0, 2)]
    for _ in range(negotiation.OFFERS):
        env.step(np.zeros((1, 2), int))
    env.step(np.array([list(map(names.index, claims.split()))]))
    assert (env.outcomes[0].tolist(), env.terms[0, 0].tolist()) == (scores, terms)


@pytest.mark.slow
def test_a_match_reports_the_rate_of_agreement():
    nothing, everything = (lambda _, mask, end=end: np.flatnonzero(mask)[end] for end in (0, -1))
    records = arena.match("negotiation", [nothing, everything], games=50, opening=0).players
    assert [(each.mean_return, each.terms["agreement"]) for each in records] == [(0, 1), (10, 1)]
