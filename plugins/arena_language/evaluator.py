"""Formulas over a game's reward terms, and a player that searches by one.

A formula may come from a model, so it is parsed and computed node by node, and never run as code.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Decision,
    Discrete,
    Game,
    Policy,
    Request,
    child_keys,
    sample_uniform,
    suggest,
)

MAX_LETTERS, DECIDED = 300, 1e12  # a finished game's score outweighs any formula
OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt, "tanh": np.tanh, "log": np.log}


def parse(formula: str, names: Sequence[str]) -> Callable[[Array], Array]:
    """Return a formula as a function of [rows, names]. Where it has no value, it is 0."""
    if len(formula) > MAX_LETTERS:
        raise ArenaError(f"A formula has up to {MAX_LETTERS} letters, not {len(formula):,}.")
    try:
        tree = ast.parse(formula.strip().replace("^", "**"), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise ArenaError(f"'{formula}' is no formula: {error.args[0]}.") from error

    def evaluate(features: Array) -> Array:
        with np.errstate(all="ignore"):
            value = _compute(tree, dict(zip(names, features.T.astype(float), strict=True)))
        return np.where(np.isfinite(value), value, np.zeros(len(features)))

    evaluate(np.zeros((1, len(names))))
    return evaluate


def _compute(node: ast.expr, columns: Mapping[str, Array]) -> Any:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return np.float64(number)
        case ast.Name(id=name):
            if name not in columns:
                raise ArenaError(f"The game has no term '{name}'. {suggest(name, columns)}")
            return columns[name]
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_compute(left, columns), _compute(right, columns))
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_compute(operand, columns))
        case ast.Call(ast.Name(id=name), [argument], []) if name in FUNCTIONS:
            return FUNCTIONS[name](_compute(argument, columns))
    raise ArenaError(
        f"'{ast.unparse(node)}' is not arithmetic. Use + - * / ** and {', '.join(FUNCTIONS)}."
    )


class Evaluator(Policy):
    """Plays the move after which `formula` is highest, over `samples` random moves of the others.

    The formula is arithmetic over the seat's totals of the game's reward terms.
    """

    searches = True

    def __init__(
        self,
        game: AnyGame,
        *,
        formula: str = "0",
        samples: Annotated[int, Field(ge=1, le=1024)] = 16,
    ) -> None:
        spec = game.spec
        if not (
            isinstance(game, Game) and spec.reward_terms and isinstance(spec.actions, Discrete)
        ):
            raise ArenaError("It needs a compiled game with reward terms and one discrete action.")
        self._spec, self._value, self._samples = spec, parse(formula, spec.reward_terms), samples

    def act(self, request: Request) -> Decision:
        assert request.simulator
        rows, moves = np.nonzero(request.mask)
        sources, tries = rows.repeat(self._samples), np.tile(np.arange(self._samples), len(rows))
        keys = child_keys(request.key[sources], tries)  # every move meets the same chance
        seats = request.seat[sources]
        env = request.simulator.fork(sources, keys, seats)
        actions, (slots, acting) = np.zeros(env.acting.shape, int), np.nonzero(env.acting)
        others = child_keys(~keys[slots], acting)
        actions[slots, acting] = sample_uniform(
            self._spec.actions, env.masks[slots, acting], others
        )
        own = np.arange(len(sources)), seats
        actions[own] = moves.repeat(self._samples)
        env.step(actions)
        values = np.where(
            env.over, DECIDED * env.outcomes[own], self._value(env.term_totals()[own])
        )
        means = np.full(request.mask.shape, -np.inf)
        means[rows, moves] = values.reshape(len(rows), -1).mean(axis=1)
        best = means == means.max(axis=1, keepdims=True)
        return Decision(action=sample_uniform(self._spec.actions, best, request.key))
