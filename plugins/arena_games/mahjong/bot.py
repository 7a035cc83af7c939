"""The scripted player of mahjong."""

import numpy as np

from arena import AnyGame, Decision, Policy, Request
from arena_games.mahjong import observations as o
from arena_games.mahjong.rules import CALL_PON, KITA, PASS, RIICHI, WIN
from arena_games.mahjong.tiles import HONOURS, KINDS, ORPHANS

# Among equal discards, honours go first and then terminals.
EDGES = np.array([(ORPHANS >> kind & 1) + (HONOURS >> kind & 1) for kind in range(KINDS)])


def scripted(game: AnyGame) -> Policy:
    """Discards for the lowest shanten and then the most useful draws, and never defends.

    It wins, sets Norths aside and declares riichi whenever it can. It calls pon only where that
    helps and its hand has a yaku from a set of value tiles.
    """
    return Greedy()


class Greedy(Policy):
    """Ranks the legal actions by what its observation has worked out."""

    deterministic = True

    def act(self, request: Request) -> Decision:
        kinds, flags = request.observation["kinds"], request.observation["flags"]
        ranks = np.full(request.mask.shape, -10)
        ranks[:, :KINDS] = (
            20 * kinds[:, o.KEEPS] + 10 * kinds[:, o.BEST] + EDGES - 3 * kinds[:, o.IS_DORA]
        )
        has_yaku = flags[:, o.CALL_IS_VALUE] | flags[:, o.HAS_VALUE_SET]
        ranks[:, CALL_PON] = np.where(flags[:, o.CALL_HELPS] & has_yaku, 1, -1)
        ranks[:, [PASS, RIICHI, KITA, WIN]] = 0, 40, 50, 60
        return Decision(action=np.where(request.mask, ranks, -100).argmax(axis=1))
