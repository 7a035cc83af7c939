import csv
from pathlib import Path

import pytest

from arena_league import result_files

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
        (as_pgn(GAMES, moves="1. e4 {never closed"), {}),
    ],
    ids=range(10),
)
def test_files_read_the_same_however_they_were_saved(cli, monkeypatch, text, how):
    monkeypatch.setattr(result_files, "CHUNK", 37)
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


def test_unfinished_games_are_counted_out_loud(cli):
    board = rated(cli, as_pgn([*GAMES, ("Bo", "Zoë", "*"), ("?", "?", "1-0")]))
    assert board["members"] == rated(cli, table())["members"]
    assert ": 2 of the games" in board["warnings"][-1]["message"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n" + table() + "\na,b,2-0\n", "line 11: '2-0' is not a result"),
        (table() + 'a,"b\nc",\n', "line 9: '' is not a result"),
        (table() + "a,b,01-Jan\n", "line 9: '01-Jan' is not a result"),
        (table() + ",b,1\n", "line 9: each player needs a name"),
        (table() + "Ng, Al,b,1\n", "line 9: it has more cells"),
        (table() + "a,A,1\n", "line 9: 'a' plays against itself"),
        (table() + "a," + "b" * 200_000 + ",1\n", "line 9: field larger"),
        ("first,white,second,result\n", "two columns mean the same"),
        ("first,second,result\n", "holds no finished game"),
        ("home,away,score\na,b,1\n", "needs a header with the columns first, second and result"),
        (as_pgn(GAMES[:1]) + '[White "a"]\n[Result "1-0"]\n', "at line 9: it has no Black tag"),
        ("PK\x03\x04", "a workbook or an archive"),
        (table(games=[(n, n + 1, 1) for n in range(5000)]), "more than 5,000 players"),
    ],
    ids=range(13),
)
def test_a_mistake_is_located(cli, text, message):
    Path("bad").write_text(text)
    assert message in cli.error("rate", "bad")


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
