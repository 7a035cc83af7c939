"""The scripted workers and planners of `economy`."""

from typing import Literal

import numpy as np

from arena import AnyGame, Array, Decision, Policy, Request, sample
from arena_games.economy import one_step
from arena_games.economy import rules as r
from arena_games.economy.taxes import BRACKETS, CURVATURE, LABOUR_COST, RATES, US_RATES

HOUSE_LABOUR = 20.0  # about what a house takes, with the walk for its wood and stone
ELASTICITY = 1.0  # of income to what is left after tax, as Saez's formula assumes it here


def scripted(game: AnyGame, *, tax: Literal["none", "us", "saez"] = "us") -> Policy:
    """A worker builds while that pays after tax, and never trades. A planner sets this `tax`.

    In the one-step economy, a worker plays its best response, and `us` is a flat 25%.
    """
    return (Builder if game.spec.observation.names else BestResponse)(tax, len(game.spec.seats) - 1)


def saez_rates(incomes: Array) -> Array:
    """Return Saez's `(1 - G) / (1 - G + a * e)` [rows, brackets], from incomes [rows, workers].

    G is the mean welfare weight of those above a bracket's middle, where weights go as 1 / income
    and average 1. The Pareto parameter `a` follows from their mean income. A bracket that nobody
    reaches has the rate of the one below.
    """
    incomes = np.maximum(incomes, 1.0)
    middles = (BRACKETS + np.append(BRACKETS[1:], BRACKETS[-1])) / 2
    weights = 1 / incomes / (1 / incomes).mean(axis=1, keepdims=True)
    rates = np.zeros((len(incomes), len(BRACKETS)))
    for bracket, middle in enumerate(middles):
        above = incomes > middle
        count = np.maximum(above.sum(axis=1), 1)
        loss = 1 - (weights * above).sum(axis=1) / count
        mean = (incomes * above).sum(axis=1) / count
        rate = loss / (loss + ELASTICITY * mean / np.maximum(mean - middle, 1e-9) + 1e-9)
        rates[:, bracket] = np.where(above.any(axis=1), rate, rates[:, bracket - 1])
    return rates.clip(0, 1)


class Builder(Policy):
    """Plays either role of the full economy."""

    def __init__(self, tax: str, workers: int) -> None:
        self._tax, self._workers = tax, workers

    def act(self, request: Request) -> Decision:
        own, logits = request.observation["own"], np.full(request.mask.shape, -100.0)
        plans = own[:, r.IS_PLANNER] > 0
        logits[plans, :RATES] = -100 * np.abs(
            np.arange(RATES) - self._rate(own[plans])[:, None].round()
        )
        logits[~plans, : r.TRADE] = self._work(own[~plans])
        logits[~plans, r.TRADE :] = -1000
        return Decision(action=sample(logits, request.mask, request.key).action)

    def _rate(self, own: Array) -> Array:
        """Return the rate [rows] for the bracket that is to be set, in steps of 5%."""
        rates = np.broadcast_to(np.multiply(US_RATES, self._tax == "us"), (len(own), len(BRACKETS)))
        if self._tax == "saez":
            rates = saez_rates(100 * own[:, r.INCOMES :][:, : self._workers])
        chosen: Array = (RATES - 1) * (rates * own[:, r.BRACKET : r.INCOMES]).sum(axis=1)
        return chosen

    def _work(self, own: Array) -> Array:
        """Return logits [rows, TRADE] for waiting, the moves and building."""
        coin, pay = 100 * own[:, r.COIN].clip(0), r.HOUSE_PAY * own[:, r.SKILL]
        pay *= 1 - own[:, r.MARGINAL_RATE] * (1 - 1 / self._workers)  # its own share comes back
        gain = ((coin + pay) ** CURVATURE - coin**CURVATURE) / CURVATURE
        stocks, ways = own[:, r.STOCKS :][:, :2], own[:, r.WAYS :].reshape(-1, 2, 4)
        towards = (ways * (stocks <= stocks.min(axis=1, keepdims=True))[..., None]).max(axis=1)
        # With nothing in sight it drifts north and west, where the goods grow.
        moves = 5 * towards + 0.5 * np.array([1, 0, 0, 1])
        rests = np.where(gain > LABOUR_COST * HOUSE_LABOUR, -20, 100)
        return np.column_stack([rests, moves, np.full(len(own), 20)])


class BestResponse(Policy):
    """Plays either role of the one-step economy."""

    deterministic = True

    def __init__(self, tax: str, workers: int) -> None:
        self._rate, self._workers = {"none": 0, "us": 5, "saez": 10}[tax], workers

    def act(self, request: Request) -> Decision:
        plans, skill, rate = request.observation.T
        hours = np.rint((1 - rate * (1 - 1 / self._workers)) * skill / (2 * one_step.COST))
        return Decision(action=np.where(plans, self._rate, hours).astype(int))
