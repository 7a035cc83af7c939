import csv
import json
import math
import os
import random
import statistics
from pathlib import Path

import pytest
from click.testing import CliRunner

import arena_league
from arena import ArenaError
from arena.cli.root import main
from arena.formats import files
from arena_league.result_files import pgn

GAMES = [("Zoë", "Ng, Al", "1-0")] * 3 + [("Ng, Al", "Zoë", "1/2-1/2"), ("Bo", "Zoë", "0-1")]
GAMES += [("Ng, Al", "Bo", "0-1"), ("Bo", "Ng, Al", "1/2-1/2")]
POINTS = {"1-0": "1", "0-1": "0", "1/2-1/2": "0,5"}


def table(header="first,second,result", row='"{}","{}",{}', results=None, games=GAMES):
    rows = [row.format(a, b, (results or {}).get(result, result)) for a, b, result in games]
    return "\n".join([header, *rows, ""])


def as_pgn(games, moves='1. e4 {[%clk 0:01] a comment\n[Result "0-1"]} e5 ; [White "x"]\n'):
    game = '[Event "?"]\n[White "{}"]\n[Black "{}"]\n[Result "{}"]\n\n'
    return "".join(game.format(*each) + moves + "\n" for each in games)


def rated(cli, text, *options, **how):
    Path("results").write_text(text, **how)
    return cli.json("rate", "results", *options)


@pytest.mark.parametrize(
    ("text", "how"),
    [
        (
            table("White;BLACK;Result", "{};{};{}", POINTS),
            {"encoding": "cp1252", "newline": "\r\n"},
        ),
        (
            table("Club night\t\t\n\nFirst\tSecond\tResult", "{}\t{}\t{}\n\t\t"),
            {"encoding": "utf-16"},
        ),
        (table("sep=,\nresult , round,first,second", '"{2}",7,"{0}", "{1}"', POINTS), {}),
        (table(results=POINTS), {"encoding": "utf-8-sig", "newline": "\r"}),
        (table(results={"1-0": "1\u20130", "0-1": "0.0", "1/2-1/2": "½ - ½"}), {}),
        (table(games=GAMES[:5]) + table(games=GAMES[5:]).upper(), {}),
        (as_pgn(GAMES), {"encoding": "cp1252", "newline": "\r\n"}),
        (
            table(results={"1-0": "1E+00", "1/2-1/2": "5.0E-01"}).replace(
                'Al","Bo', 'Al","\uff22o\0'
            ),
            {},
        ),
        (as_pgn(GAMES, moves=""), {}),
        (as_pgn(GAMES, moves="1. e4 {a { within} e5 (1... c5 1-0) 2. O-O 0-0 $1\n% {"), {}),
        (as_pgn(GAMES, moves="1. e4").replace("\n", " "), {"encoding": "utf-32"}),
        (as_pgn(GAMES).replace('"]\n[', '"]\n\n['), {"encoding": "utf-16-le"}),
        (as_pgn(GAMES).replace("[Event", "\ufeff[Event"), {}),
        (as_pgn(GAMES).replace('"?"', '"The "Big" \\"One\\" [2]"'), {}),
        (as_pgn(GAMES).replace("[Black", '[Note "a"]\n[Note "b"]\n; {\n[ black '), {}),
        (table("first,second,result,pgn", '"{}","{}",{},"[Site ""?""]\n[Round ""1""]\n"'), {}),
        (table("first,second,result,note", '"{}","{}",{},long, and hard,'), {}),
        (table(games=GAMES[:3]) + table("Result;White;Black", "{2};{0};{1}", games=GAMES[3:]), {}),
    ],
    ids=range(18),
)
def test_files_read_the_same_however_they_were_saved(cli, monkeypatch, text, how):
    monkeypatch.setattr(files, "BLOCK", 128)
    monkeypatch.setattr(pgn, "LOOK_AHEAD", 64)
    clean = rated(cli, table())
    assert [(m["name"], m["games"]) for m in clean["members"]] == [
        ("Zoë", 5),
        ("Bo", 3),
        ("Ng, Al", 6),
    ]
    assert rated(cli, text, **how) == clean


def both_colours(first, second, wins, losses):
    won = [(first, second, "1-0"), (second, first, "0-1")] * (wins // 2)
    return won + [(first, second, "0-1"), (second, first, "1-0")] * (losses // 2)


def test_known_gaps_and_a_separate_group(cli):
    games = both_colours("D", "E", 6, 4) + both_colours("A", "B", 7500, 2500)
    text = table(games=games + both_colours("B", "C", 7500, 2500))
    board = rated(cli, text)
    assert [m["elo"] for m in board["members"][:3]] == pytest.approx([191, 0, -191], abs=0.5)
    assert [m["group"] for m in board["members"]] == [0, 0, 0, 1, 1]
    assert [(w["kind"], w["members"]) for w in board["warnings"]] == [("disconnected", ["D", "E"])]
    assert rated(cli, text, "--anchor", "c")["members"][0]["elo"] == pytest.approx(382, abs=0.5)
    assert "has no player 'F'" in cli.error("rate", "results", "--anchor", "F")


def game(white="Bo", black="Cy", result="1-0", moves="1. e4 1-0", more=""):
    return f'{more}[White "{white}"]\n[Black "{black}"]\n[Result "{result}"]\n\n{moves}\n\n'


BEFORE, AFTER = (
    "".join(game(*each, f"1. e4 {each[2]}") for each in g) for g in (GAMES[:1], GAMES[1:])
)
HEADER = "first,second,result,note"


def among_rows(row):
    """The odd row is line 3."""
    lines = table(HEADER, "{};{};{};").replace(",s", ";s").replace(",r", ";r").replace(",n", ";n")
    header, first, *rest = lines.splitlines()
    return "\n".join([header, first, row, *rest])


def messages(board, kind):
    return " ".join(each["message"] for each in board["warnings"] if each["kind"] == kind)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (game(result="*", moves="*"), "unfinished: results, line 7 (Bo against Cy)"),
        (game(result="0-0", moves="0-0"), "forfeited or not played: results, line 7"),
        (game(result="+/-", moves=""), "forfeited or not played: results, line 7"),
        (game(result="2-0", moves=""), "line 7 ('2-0', Bo against Cy)"),
        (game("NN", "nn"), "the same name: results, line 7"),
        (game("?"), "not named: results, line 7"),
        (game(black="BYE"), "not named: results, line 7"),
        (game("x" * 300), "over 200 characters: results, line 7"),
        (game().replace('Cy"', "Cy"), "unbalanced quote: results, line 8"),
        (game().replace('[Black "Cy"]\n', ""), "no Black tag: results, line 7"),
        (game(more='[Result "0-1"]\n'), "twice, with two values: results, line 10"),
        ('[White "Cy"]\n[Black "Di"]\n\n', "no Result tag: results, line 7 (Cy against Di)"),
        ('[Black "Di"]\n[Result "0-1"]\n\n', "no White tag: results, line 7"),
        ("1. d4 d5 0-1\n\n", "no tags that can be read: results, line 7"),
        (game().replace('"', "'"), "no tags that can be read: results, line 11"),
    ],
    ids=range(15),
)
def test_an_odd_game_is_left_out_and_named(cli, odd, message):
    board = rated(cli, BEFORE + odd + AFTER)
    assert board["members"] == rated(cli, table())["members"]
    assert "Left out: 1 of the games" in messages(board, "skipped")
    assert message in messages(board, "skipped")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a;b;2-0;", "line 3 ('2-0', a against b)"),
        ("a;b;01-Jan", "line 3 ('01-Jan', a against b)"),
        ("a;b;;to be played", "unfinished: results, line 3"),
        (";b;1", "not named: results, line 3"),
        ("a;A;1", "the same name: results, line 3"),
        (
            "Ng; Al;b;1;won",
            "more cells than the header, so a name may need quotes: results, line 3",
        ),
        ('a;"b;1;', "quote is never closed: results, line 3"),
        ('a;"' + "b" * 200_000 + '";1', "too long: results, line 3"),
    ],
    ids=range(8),
)
def test_an_odd_row_is_left_out_and_named(cli, row, message):
    board = rated(cli, among_rows(row))
    assert board["members"] == rated(cli, table())["members"]
    assert "Left out: 1 of the games" in messages(board, "skipped")
    assert message in messages(board, "skipped")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BEFORE + game(moves="1. e4 {oh 1-0") + AFTER, "with the game: results, line 11"),
        (BEFORE + game(moves="1. e4 oh} 1-0") + AFTER, "closes no comment: results, line 11"),
        (BEFORE + game(moves="1. e4 0-1") + AFTER, "tag counts: results, line 7 (1-0 and 0-1)"),
        (BEFORE + game(moves="1. e4 0-1 {1-0}") + AFTER, "line 7 (1-0 and 0-1)"),
        (BEFORE + game(more='[Site "Oslo]\n') + AFTER, "ignored: results, line 7"),
        (BEFORE + game().replace('[Result "1-0"]', "") + AFTER, "moves counts: results, line 7"),
        (BEFORE + game(moves=f"{{As in\n{game()}}} 1-0") + AFTER, "not rated: results, line 11"),
        (among_rows('Bo;Cy;1;"a fine game'), "ends with its line: results, line 3"),
        (among_rows('Bo;Cy;1;"a fine game') + '"so was this', "line 3; results, line 9"),
        (among_rows('Bo;Cy;1;"unlike\nBo;Cy;0;"'), "not rated: results, line 3 (1 of them)"),
    ],
    ids=range(10),
)
def test_damage_that_costs_no_game_is_reported_with_its_line(cli, text, message):
    board = rated(cli, text)
    clean = rated(cli, table(games=[GAMES[0], ("Bo", "Cy", "1-0"), *GAMES[1:]]))
    assert board["members"] == clean["members"]
    assert message in messages(board, "irregular")
    assert not messages(board, "skipped")


def test_quotes_that_every_line_opens_again_hide_no_game(cli):
    board = rated(cli, f"{HEADER}\n" + 'a,b,1,x","y\n' * 20_000)
    assert board["members"][0]["games"] == 20_000


def test_lines_are_right_across_blocks_and_the_list_is_short(cli, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 256)
    monkeypatch.setattr(pgn, "LOOK_AHEAD", 64)
    text = game() * 100 + game(result="*", moves="*") * 1000
    message = messages(rated(cli, text, newline="\r\n"), "skipped")
    assert "Left out: 1,000 of the games" in message
    assert message.endswith("results, line 625 (Bo against Cy); and 995 more.")


@pytest.mark.parametrize(
    ("row", "points"), [("0,5,", 0), ("0,5", 0), ("0,5,3", 0.5), ("0,5,5,", 0.5)]
)
def test_a_bare_decimal_comma_needs_a_cell_to_spare(cli, row, points):
    header = "first,second,result,round\nA,B,1,1\n"
    assert rated(cli, f"{header}A,B,{row}") == rated(cli, f"{header}A,B,{points},5")


@pytest.mark.parametrize("name", ["Hübner", "Åsa Löv", "Šolak", "O\u2019Kelly", "Lékó", "Ólafur"])
def test_joined_encodings_do_not_split_a_player(cli, name):
    newer = game(name, "Kovačič") + game("Bo", name)
    Path("joined").write_bytes(newer.encode() + game(name, "Bo").encode("cp1252"))
    found = {each["name"]: each["games"] for each in cli.json("rate", "joined")["members"]}
    assert found == {name: 3, "Bo": 2, "Kovačič": 1}


def test_several_files_pipes_and_empty_files(cli):
    whole = rated(cli, table())
    Path("a.pgn").write_text(BEFORE)
    Path("empty").touch()
    rest = table(games=GAMES[1:]).encode("utf-16")
    piped = CliRunner().invoke(main, ["rate", "a.pgn", "empty", "-", "--json"], rest)
    assert json.loads(piped.stdout)["members"] == whole["members"]
    assert messages(json.loads(piped.stdout), "irregular") == "A file holds no game: empty."

    reading, writing = os.pipe()
    os.write(writing, rest)
    os.close(writing)
    board = arena_league.rate(file=[Path("a.pgn"), f"/dev/fd/{reading}"])
    os.close(reading)
    assert board.to_json() == whole
    assert "given twice" in cli.error("rate", "a.pgn", "./a.pgn")
    assert "would overwrite" in cli.error("rate", "results", "a.pgn", "--csv", "a.pgn")
    with pytest.raises(ArenaError, match="`file` must be"):
        arena_league.rate(3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no finished game"),
        ("first,second,result\n", "holds no finished game"),
        ("first,second,result\na,b,2-0", "bad, line 2 ('2-0', a against b)"),
        ("first,white,second,result\n", "two columns mean the same"),
        ("home,away,score\na,b,1\n", "needs a header with the columns first, second and result"),
        ("PK\x03\x04", "a workbook or an archive"),
        (table(games=[(n, n + 1, 1) for n in range(5000)]), "more than 5,000 players"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_rated_says_why(cli, text, message):
    Path("bad").write_text(text)
    assert message in cli.error("rate", "bad")


# A's points with white, then with black. Most openings favour white.
PAIRS = [(1, 0)] * 120 + [(1, 0.5)] * 50 + [(0.5, 0)] * 30
RESULTS = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}


@pytest.mark.parametrize(
    "written",
    [
        lambda k, *g: game(*g, g[2], f'[Round "{k}"]\n'),
        lambda k, *g: game(*g, g[2], f'[Round "{k}.{g[0]}"]\n[Site "odd order"]\n'),
        lambda k, *g: game(*g, g[2]).replace("\n\n", f'\n[FEN "{k}"]\n\n', 1),
        lambda k, *g: game(*g, f"1. a{k} {{book}} {g[0]}5 {{+0.1/9 1s}} {g[2]}"),
        lambda k, *g: game(*g, f"1. a{k} {'e5 ' * 20}{g[0]}5 {g[2]}"),
        lambda k, *g: f"{k},{','.join(g)}\n",
    ],
    ids=range(6),
)
def test_an_opening_played_from_both_sides_is_one_sample(cli, written):
    games = [written(k, "A", "B", RESULTS[own]) for k, (own, _) in enumerate(PAIRS)]
    games += [written(k, "B", "A", RESULTS[1 - own]) for k, (_, own) in enumerate(PAIRS)]
    random.Random(0).shuffle(games)
    text = "opening,first,second,result\n" * ("[" not in games[0]) + "".join(games)
    board, singly = (rated(cli, text, "--anchor=B", *flag) for flag in ((), ("--no-pairs",)))
    assert "400 games are 200 openings" in messages(board, "paired")

    # The lead is half the difference between the logits of white's two mean scores.
    means = [statistics.fmean(side) for side in zip(*PAIRS, strict=True)]
    effects = [
        sum(x / (m * (1 - m)) for x, m in zip(pair, means, strict=True)) / 2 for pair in PAIRS
    ]
    reach = 1.96 * statistics.stdev(effects) / math.sqrt(len(PAIRS)) * 400 / math.log(10)
    paired, single = board["members"][0], singly["members"][0]
    assert (paired["elo"], paired["games"]) == (pytest.approx(single["elo"]), 400)
    assert paired["high"] - paired["elo"] == pytest.approx(reach, rel=0.04)
    assert single["high"] - single["elo"] != pytest.approx(reach, rel=0.04)


def test_games_of_different_openings_or_of_one_round_are_no_pairs(cli):
    sides = [("A", "B"), ("B", "A")] * 20
    for tags in ('[Round "1"]\n', '[Round "{0}"]\n', '[Round "{1}"]\n[FEN "{0}"]\n'):
        text = "".join(game(*s, more=tags.format(k, k // 2)) for k, s in enumerate(sides))
        assert rated(cli, text) == rated(cli, text, "--no-pairs")


def test_a_name_never_becomes_a_formula(cli):
    names = ["=cmd|' /C calc'!A0", "+1", "-1", "@SUM(A1)", "a;=1", "[red]b"]
    rated(cli, table(games=[(name, "plain", "1-0") for name in names]), "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert rows.keys() == {*(f"'{name}" for name in names[:4]), *names[4:], "plain"}
    assert float(rows["plain"]["elo"]) < 0
    assert '"a;=1"' in Path("out.csv").read_text()
    assert "[red]b" in cli("rate", "results").stdout
    assert "would overwrite" in cli.error("rate", "results", "--csv", "results")
