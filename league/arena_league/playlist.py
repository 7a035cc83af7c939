"""A run as a playlist for the viewer: its newest best plays its strongest rivals in turn."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from arena import AnyGame, ArenaError, Lineup, Spec, load_game
from arena.play.seatings import seatings
from arena.plugins.loading import starts_program
from arena.viewer.playlists import Contestants, Playlist
from arena_league.leaderboard import Standings, format_return
from arena_league.store.folder import RunFolder
from arena_league.worker import load_policy

RIVALS, TABLE_ROWS = 5, 8


def run_playlist(folder: RunFolder) -> Playlist:
    """Return a run's playlist. It rereads the run for each batch, so it follows live training."""
    name = folder.standings().game
    game = load_game(name)
    return Playlist(
        name=name,
        game=game,
        contestants=partial(_contestants, folder, game),
        table=partial(_side_table, folder),
    )


def progress_of(folder: RunFolder) -> dict[str, Any]:
    """Return a run's table, and a curve of each learner's rating over the rounds."""
    standings, curves = folder.standings(), defaultdict(list)
    by_elo = any(member.elo is not None for member in standings.members)
    for member in sorted(standings.members, key=lambda each: each.round or 0):
        rating = member.elo if by_elo else member.mean_return
        if member.kind != "anchor" and rating is not None:
            name = (member.parent or member.name) + f" as {member.role}" * bool(member.role)
            curves[name].append((member.round or 0, rating))
    heading, rows = _side_table(folder)
    unit = "Elo" if by_elo else "Mean return"
    return {
        "game": standings.game,
        "heading": heading,
        "rows": rows,
        "unit": unit,
        "curves": curves,
    }


def showcase_lineups(standings: Standings, spec: Spec, turn: int) -> list[Lineup]:
    """Return the lineups in which the best meets a rival. `turn` cycles through the rivals."""
    best = {role: [b["name"] for b in standings.best if b["role"] == role] for role in spec.roles}
    leaders = [(best[role] or ["random"])[0] for role in spec.role_of_team]
    if len(spec.roles) > 1 or spec.teams == 1:
        return [tuple(leaders[team] for team in spec.team_of_seat)]
    rivals = [m.name for m in standings.members if m.name != leaders[0] and not m.retired][:RIVALS]
    return seatings(spec, [leaders[0], (rivals or leaders)[turn % max(len(rivals), 1)]])


def elo_by_name(standings: Standings) -> dict[str, float]:
    """Return the Elo of each member that has one."""
    return {member.name: member.elo for member in standings.members if member.elo is not None}


def _contestants(folder: RunFolder, game: AnyGame, batch: int, tries: int = 3) -> Contestants:
    standings, members = folder.standings(), folder.database.members()
    safe = [m for m in standings.members if not starts_program(members[m.name].player.bot or "")]
    lineups = showcase_lineups(replace(standings, members=safe), game.spec, batch // 2)
    try:
        policies = {
            n: load_policy(game, n, members[n].player, folder.blobs.get) for n in set(lineups[0])
        }
    except ArenaError:
        if not tries:
            raise
        # Training may have replaced a file meanwhile.
        return _contestants(folder, game, batch, tries - 1)
    return Contestants(policies, elo_by_name(standings), lineups)


def _side_table(folder: RunFolder) -> tuple[str, list[tuple[str, str]]]:
    standings = folder.standings()
    rows = [
        (member.name, format_return(member) if member.elo is None else f"{member.elo:.0f}")
        for member in standings.members[:TABLE_ROWS]
    ]
    return f"Round {standings.rounds}, {standings.steps:,} steps", rows
