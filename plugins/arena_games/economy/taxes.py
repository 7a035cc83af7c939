"""Tax, equality and utility."""

import numpy as np

from arena import Array, rule

BRACKETS = np.array([0, 9.7, 39.475, 84.2, 160.725, 204.1, 510.3])  # where each starts
US_RATES = 0.10, 0.12, 0.22, 0.24, 0.32, 0.35, 0.37
RATES = 21  # that the planner chooses from: 0%, 5% and so on
CURVATURE, LABOUR_COST = 0.77, 0.21


@rule
def tax_on(income: float, rates: Array) -> float:
    """Return the tax on an income, by marginal rates [brackets]."""
    tax = 0.0
    for bracket in range(len(BRACKETS) - 1, -1, -1):
        if income > BRACKETS[bracket]:
            tax, income = tax + rates[bracket] * (income - BRACKETS[bracket]), BRACKETS[bracket]
    return tax


@rule
def equality(coins: Array) -> float:
    """Return `1 - Gini * N / (N - 1)`: 1 if all have the same, and 0 if one has everything."""
    gaps = total = 0.0
    for first in range(len(coins)):
        total += coins[first]
        for second in range(first):
            gaps += abs(coins[first] - coins[second])
    return 1 - gaps / (total * (len(coins) - 1)) if total > 0 else 1.0


@rule
def welfare(coins: Array) -> float:
    """Return equality times productivity, which is here the coin of an average worker."""
    total = 0.0
    for worker in range(len(coins)):
        total += coins[worker]
    return equality(coins) * total / len(coins)


@rule
def utility(coin: float, labour: float) -> float:
    """Return the isoelastic utility of coin, less the cost of labour."""
    return float((max(coin, 0.0) ** CURVATURE - 1) / CURVATURE - LABOUR_COST * labour)
