"""A two-ply look-ahead at each new node, which proves wins and losses before any evaluation.

Playing every move and every reply costs far less than one call of a network does. It
proves little where games end only late, as Go's do, so a search can switch it off.
"""

from collections.abc import Callable

from arena.contracts.game import Game, rule
from arena.engine.layout import Record
from arena.search.positions import position_rules
from arena.search.rewards import objective_of
from arena.search.tree import NONE, PROVEN, ROOT, Tree, is_lost, is_solvable, solve_node

FEW_MOVES = 12  # replies are tried only up to here, since their number grows with the square


def lookahead_of(game: Game, rewards: bool) -> Callable[[Tree, int], bool]:
    """Return a rule `(tree, new node)` that proves edges, and says if no choice is left."""
    copy, first_to_act, fill_mask, _ = position_rules(game)
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    worst_score, best_score, play, *_ = objective_of(game, rewards)
    solvable, few_moves = is_solvable(game), 0 if rewards else FEW_MOVES  # no return is a sure win

    @rule
    def prove(edge: Record, ending: Record) -> None:
        edge.status = PROVEN
        for seat in range(seats):
            edge.values[seat] = ending.rewards[seat] if rewards else ending.scores[seat]

    @rule
    def try_replies(header: Record, edge: Record) -> None:
        moved, answered = header.lookahead[0], header.lookahead[1]
        replier = first_to_act(moved)
        fill_mask(moved, replier)
        for action in range(action_count):
            if moved.mask[action]:
                copy(answered, moved)
                answered.actions[replier], draws = action, header.rng.count
                over = play(answered, header)
                if over and header.rng.count == draws and answered.scores[replier] >= best_score:
                    prove(edge, answered)
                    return

    @rule
    def leaves_no_choice(tree: Tree, index: int) -> bool:
        if not (solvable and tree.header.config.lookahead):
            return False
        header, node, moved = tree.header, tree.nodes[index], tree.header.lookahead[0]
        choices = 0
        for edge_index in range(node.first, node.end):
            edge = tree.edges[edge_index]
            copy(moved, header.current)
            moved.actions[node.seat], draws = edge.action, header.rng.count
            over = play(moved, header)
            if header.rng.count == draws:
                if over:
                    prove(edge, moved)
                elif node.end - node.first <= few_moves:
                    try_replies(header, edge)
            choices += not is_lost(edge, node.seat, worst_score)
        solve_node(tree, node, best_score)
        return index != ROOT and (node.proof != NONE or choices == 1)

    return leaves_no_choice
