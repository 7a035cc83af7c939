from pathlib import Path

import pytest

OFFER = "import arena\n@arena.hookimpl\ndef {hook}({argument}):\n    {body}\n"
LAZY = "register('{}', 'arena_opponents.bots:Random')"
PLUGINS = {
    "good": LAZY.format("fine"),
    "unimportable": "pass\nimport missing_dependency",
    "halfway": LAZY.format("half") + "; raise RuntimeError('ran out of ideas')",
    "a_copycat": LAZY.format("random"),
    "hollow": "register('hollow', 'missing_module:Bot')",
}


@pytest.fixture
def installed(monkeypatch, tmp_path):
    """The plugins above, with the metadata that pip would leave."""
    for name, body in PLUGINS.items():
        source = OFFER.format(hook="register_opponents", argument="register", body=body)
        Path(f"{name}.py").write_text(source)
    Path("extras-1.dist-info").mkdir()
    Path("extras-1.dist-info/METADATA").write_text("Name: extras\nVersion: 1\n")
    points = "".join(f"{name} = {name}\n" for name in PLUGINS)
    Path("extras-1.dist-info/entry_points.txt").write_text(f"[arena]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)


def test_broken_plugins_are_reported_and_stop_no_other(installed, cli):
    listing = cli.json("list")
    offered = {entry["name"]: entry["plugin"] for entry in listing["opponents"]}
    assert (offered["fine"], offered["random"]) == ("good", "arena_opponents")
    assert "half" not in offered
    assert "halfway.py:4)" in listing["failures"]["halfway"]
    assert {k: v.partition(" (/")[0] for k, v in listing["failures"].items()} == {
        "a_copycat": "plugin 'arena_opponents' already has a player 'random'.",
        "halfway": "RuntimeError: ran out of ideas",
        "unimportable": "ModuleNotFoundError: No module named 'missing_dependency'",
    }
    assert cli.json("match", "kuhn", "fine", "random", "--games", 4)["games"] == 4
    assert "ran out of ideas" in cli("list", "--strict", status=2).stderr
    assert "ran out of ideas" in cli.error("match", "kuhn", "half", "random")
    assert "Plugin 'hollow' cannot load" in cli.error("match", "kuhn", "hollow", "random")


@pytest.mark.parametrize(
    ("hook", "argument", "body", "message"),
    [
        ("register_oponents", "register", "pass", "Did you mean 'register_opponents'?"),
        ("register_opponents", "registry", "pass", "registry"),
        ("register_opponents", "register", "register('a,b', 1)", "'a,b' is not a name"),
        ("register_opponents", "register", "1 +", "SyntaxError"),
    ],
)
def test_a_broken_plugin_file_is_an_error(cli, hook, argument, body, message):
    Path("mine.py").write_text(OFFER.format(hook=hook, argument=argument, body=body))
    error = cli.error("--plugin", "mine.py", "list")
    assert "mine.py cannot be loaded" in error
    assert message in error


def test_a_plugin_file_adds_commands_and_resolves_names(cli):
    Path("mine.py").write_text(
        "import arena, click\nfrom arena_games.rps.rules import rps\n"
        "@arena.hookimpl\ndef register_commands(register):\n"
        "    register('wave', click.command()(lambda: print('hello')))\n"
        "@arena.hookimpl\ndef resolve_name(kind, name):\n"
        "    return rps if (kind, name) == ('environment', 'mine:hands') else None\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    assert cli("--plugin", "mine.py", "wave").stdout == "hello\n"
    played = cli.json("--plugin", "mine.py", "match", "mine:hands,rounds=1", "random", "random")
    assert played["games"] == 1000
