"""Random legal steps a second: Arena, pgx and OpenSpiel in turn, three times over."""

from statistics import median

from benchmarks import peers
from benchmarks.common import arena_json

SECONDS = 2

if __name__ == "__main__":
    for game in ("connect4", "leduc"):
        trials = [
            (
                arena_json("bench", game, "--seconds", SECONDS)["steps_per_second"],
                max(peers.pgx(game, SECONDS, batch) for batch in (1024, 4096)),
                peers.openspiel(game, SECONDS),
            )
            for _ in range(3)
        ]
        ours, pgx, openspiel = map(median, zip(*trials, strict=True))
        print(
            f"{game}: Arena {ours:,.0f}, pgx {pgx:,.0f}, OpenSpiel {openspiel:,.0f}; "
            f"{ours / max(pgx, openspiel):.1f}x the faster"
        )
