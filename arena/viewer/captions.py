"""What is said of a game, in a window or in a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from arena.contracts.game import AnyGame
from arena.play.results import Result, points
from arena.viewer.playlists import Frame, GameFrames
from arena.viewer.views import action_name


def last_move(game: AnyGame, reel: GameFrames, frame: Frame) -> str:
    """A player is not told the others' actions where these may be secret."""
    viewer, spec = frame.scene.viewer, game.spec
    secret = viewer is not None and spec.hidden_information and frame.scores is None
    told = {
        seat: action for seat, action in frame.scene.last.items() if seat == viewer or not secret
    }
    return ", ".join(f"{reel.players[s]} played {action_name(game, s, a)}" for s, a in told.items())


def verdict(game: AnyGame, reel: GameFrames, frame: Frame) -> str:
    """Who won, or whose turn it is."""
    if frame.scores is None:
        return f"{', '.join(dict.fromkeys(reel.players[s] for s in frame.scene.acting))} to move"
    teams = _teams(game, reel, frame.scores)
    best = max(score for _, score in teams)
    winners = [name for name, score in teams if score == best]
    if len(teams) == 1:
        return f"Score {best:.4g}"
    margin = f" ({best:+.4g})" * (game.spec.score_range not in ((-1, 1), (0, 1)))
    return "Draw" if len(winners) > 1 else f"{winners[0]} wins{margin}"


def tally(game: AnyGame, reels: Iterable[GameFrames]) -> Counter[str]:
    """Each player's points in these finished games."""
    earned: dict[str, float] = defaultdict(float)
    for reel in reels:
        teams = _teams(game, reel, reel.frames[-1].scores or ())
        for place, (name, own) in enumerate(teams):
            others = [score for other, (_, score) in enumerate(teams) if other != place]
            earned[name] += min((points(own, other) for other in others), default=0)
    return Counter(earned)


def _teams(game: AnyGame, reel: GameFrames, scores: tuple[float, ...]) -> list[tuple[str, float]]:
    return Result(lineup=reel.players, scores=scores, returns=scores, games=1).by_team(game.spec)
