"""Trying every move and every reply at a new node, which costs far less than a network does."""

from collections.abc import Callable

from arena.contracts.game import Game, rule
from arena.engine.layout import Record
from arena.search.growing import is_lost, is_provable, settle
from arena.search.positions import moves_of
from arena.search.trees import NONE, PROVEN, ROOT, Tree

FEW_MOVES = 12  # replies are tried only up to here, since their number grows with the square


def tactics_of(game: Game) -> Callable[[Tree, int], bool]:
    """A rule `(tree, new node)` that proves what it can, and says if that leaves no choice."""
    copy, mover, list_legal, play = moves_of(game)
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    worst_score, best_score = map(float, game.spec.score_range)
    provable = is_provable(game)

    @rule
    def prove(edge: Record, ending: Record) -> None:
        edge.status = PROVEN
        for seat in range(seats):
            edge.values[seat] = ending.scores[seat]

    @rule
    def try_replies(head: Record, edge: Record) -> None:
        moved, answered = head.trials[0], head.trials[1]
        replier = mover(moved)
        list_legal(moved, replier)
        for action in range(action_count):
            if moved.mask[action]:
                copy(answered, moved)
                answered.actions[replier], draws = action, head.rng.count
                over = play(answered, head.rng)
                if over and head.rng.count == draws and answered.scores[replier] >= best_score:
                    prove(edge, answered)
                    return

    @rule
    def leaves_no_choice(tree: Tree, index: int) -> bool:
        if not provable:
            return False
        head, node, moved = tree.head, tree.nodes[index], tree.head.trials[0]
        choices = 0
        for place in range(node.first, node.end):
            edge = tree.edges[place]
            copy(moved, head.now)
            moved.actions[node.seat], draws = edge.action, head.rng.count
            over = play(moved, head.rng)
            if head.rng.count == draws:
                if over:
                    prove(edge, moved)
                elif node.end - node.first <= FEW_MOVES:
                    try_replies(head, edge)
            choices += not is_lost(edge, node.seat, worst_score)
        settle(tree, node, best_score)
        return index != ROOT and (node.proof != NONE or choices == 1)

    return leaves_no_choice
