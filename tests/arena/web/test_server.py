"""The server, as a page talks to it."""

import asyncio
import json
import socket
import sys
from dataclasses import replace

import aiohttp
import pytest

import arena
from arena.web import server
from arena.web.tables import Club, Request, Table
from tests import plain
from tests.arena.web.browsing import serving
from tests.league.runs import in_namespaces
from tests.support import ROOT


def talk(conversation):
    async def main():
        async with aiohttp.ClientSession() as session:
            return await conversation(session)

    return asyncio.run(main())


async def ask(connection, **request):
    await connection.send_json(request)
    return await connection.receive_json(timeout=100)


@pytest.fixture(scope="module")
def url():
    with serving("tictactoe", "minimax,depth=9", "random") as address:
        yield address


def test_twenty_people_play_their_own_games_and_hints_never_lose(url):
    async def play(session, team):
        async with session.ws_connect(f"{url}table") as connection:
            frame, marks = await ask(connection, type="new", team=team), 0
            while not frame["scores"]:
                hint = (
                    [(await ask(connection, type="hint"))["pointed"]] if frame["choices"] else None
                )
                frame, marks = await ask(connection, type="step", parts=hint), marks + 1
            return frame["names"].index("You"), marks, frame["scores"], frame["ending"]

    found = talk(lambda session: asyncio.gather(*(play(session, n % 2) for n in range(20))))
    assert found == [(n % 2, 9, [0, 0], "the board is full") for n in range(20)]


def test_a_bad_request_is_refused_and_the_game_goes_on(url):
    async def conversation(session):
        async with session.ws_connect(f"{url}table") as connection:
            answers = [
                await ask(connection, type="step"),
                await ask(connection, type="new", team=2),
            ]
            answers.append(await ask(connection, type="new", opponent=2))
            first = await ask(connection, type="new", team=0)
            for request in (
                {"parts": [9]},
                {"parts": [0, 1]},
                {},
                {"parts": [-1]},
                {"type": "run"},
            ):
                answers.append(await ask(connection, **{"type": "step"} | request))
            await connection.send_bytes(b"\xff[")
            answers.append(await connection.receive_json())
            assert await ask(connection, type="look", pointed=77, part=0) == first
            await connection.send_str(" " * 5000)
            assert (await connection.receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
            return [each["error"] for each in answers]

    unknown = "That is not a request that this server knows."
    assert talk(conversation) == [
        *("No game has been started.", "There is no team 2.", "There is no agent number 2."),
        *["That move is not legal."] * 3,
        *(unknown, "The run cannot be read now.", unknown),
    ]


def test_only_its_own_page_is_answered(url):
    port = url.split(":")[2].strip("/")
    cases = [
        ({}, 200),
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": f"rebound.example:{port}"}, 403),
        ({"Host": f"127.0.0.1.example:{port}"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]

    async def conversation(session):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await session.ws_connect(f"{url}table", origin="http://other.example")
        return [(await session.get(url, headers=headers)).status for headers, _ in cases]

    assert talk(conversation) == [status for _, status in cases]


def test_tables_are_bounded_and_come_free(url, monkeypatch):
    monkeypatch.setattr(server, "MAX_TABLES", 1)

    async def conversation(session):
        async with session.ws_connect(f"{url}table") as first:
            await ask(first, type="new")
            async with session.ws_connect(f"{url}table") as second:
                refusal = (await second.receive()).extra
        async with session.ws_connect(f"{url}table") as third:
            return refusal, (await ask(third, type="new"))["acting"]

    assert talk(conversation) == ("Every table is taken. Try later.", [0])


BEYOND_LOOPBACK = """
import fcntl, socket, urllib.error, urllib.request
from tests.arena.web.browsing import serving

def status(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status
    except urllib.error.HTTPError as error:
        return error.code

fcntl.ioctl(socket.socket(), 0x8914, b"lo".ljust(16, bytes(1)) + b"A".ljust(24, bytes(1)))  # up
with serving("tictactoe", "random", host="0.0.0.0") as link:
    base, token = ("http://127.0.0.1:" + link.split(":")[2]).split("?token=")
    paths = "", "table", "?token=%C3%A9", "?token=" + token[:-1], "?token=" + token
    print(len(token), *(status(base + path) for path in paths))
"""


@pytest.mark.slow
def test_beyond_loopback_the_link_needs_its_token():
    script = 'cd "$1"; "$2" -c "$3"'
    if not (done := in_namespaces("n", script, ROOT, sys.executable, BEYOND_LOOPBACK)):
        pytest.skip("needs a network namespace")
    assert done.stdout.split() == ["22", "403", "403", "403", "403", "200"], done.stderr


def frames_of(club, seed, monkeypatch):
    """Return all that the second seat is sent until it must move, and the state by then."""
    monkeypatch.setattr("secrets.randbits", lambda _: seed)
    frames = [(table := Table(club)).answer(Request(type="new", team=1))]
    while not (frames[-1]["choices"] or frames[-1]["scores"]):
        frames.append(table.answer(Request(type="step")))
    return json.dumps(frames, default=lambda each: each.tolist()), table._env


@pytest.mark.parametrize("name", ["kuhn", "leduc", "phantom_ttt", "kuhn without a view"])
def test_what_a_seat_is_sent_depends_only_on_what_it_sees(name, monkeypatch):
    game = arena.load_game(name.split()[0])
    club, sent, states = (
        Club(replace(game, view=None) if " " in name else game, ["random"]),
        {},
        set(),
    )
    for seed in range(60):
        frames, env = frames_of(club, seed, monkeypatch)
        if env.acting.any():
            assert sent.setdefault(env.observations[0, 1].tobytes(), frames) == frames
            states.add(repr(env.state(0)))
    assert len(states) > len(sent)


def test_a_held_key_whose_move_is_not_legal_now_plays_the_first_that_is(monkeypatch):
    club = Club(arena.load_game("tictactoe"), ["random"])
    monkeypatch.setattr(club.view, "pace", 10)
    monkeypatch.setattr(club.view, "held", lambda keys, scene: 4)
    (table := Table(club)).answer(Request(type="new", team=0))
    frames = [table.answer(Request(type="step", keys={"k"})) for _ in range(3)]
    assert [frames[0]["last"], frames[2]["last"]] == [[(0, "4")], [(0, frames[1]["choices"][0][1])]]


def test_a_class_is_played_through_its_own_text():
    table = Table(Club(arena.load_game(plain.Noughts), ["random"]))
    frame = table.answer(Request(type="new", team=0))
    assert len(frame["choices"]) == 9
    assert len(table.answer(Request(type="step", parts=[4]))["picture"][1]) > 9


def test_a_game_without_a_view_is_clicked_on_its_board():
    table = Table(Club(replace(arena.load_game("connect4"), view=None), ["random"]))
    columns = dict(table.answer(Request(type="new", team=0))["picture"][2])
    assert columns == {column: [(column + 0.2, 0.2, 1, 6)] for column in range(7)}
    calls = table.answer(Request(type="step", parts=[2]))["picture"][1]
    assert [call[2] for call in calls if call[0] == "circle"] == [pytest.approx((2.7, 5.7))]


def test_on_a_plain_board_a_side_keeps_its_colour():
    table = Table(Club(replace(arena.load_game("connect4"), view=None), ["random"]))
    table.answer(Request(type="new", team=1))
    calls = table.answer(Request(type="step"))["picture"][1]
    assert [call[1] for call in calls if call[0] == "circle"] == [arena.Palette.seat(0)]


def test_mistakes(cli):
    assert "Name a GAME and one or more players" in cli.error("serve", "tictactoe")
    assert "Did you mean 'random'" in cli.error("serve", "tictactoe", "randon", "--port", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Address already in use" in cli.error("serve", "rps", "random", "--port", port)
