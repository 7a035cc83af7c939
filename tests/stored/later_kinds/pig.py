import random


class Pig:
    def __init__(self, goal=30):
        self.goal, self.banked, self.at_risk = goal, [0, 0], 0
        self.current, self.winner = 0, None

    def legal_moves(self):
        return ["roll", "hold"] if self.at_risk else ["roll"]

    def play(self, move):
        die = random.randint(1, 6) if move == "roll" else 0
        self.at_risk = 0 if die == 1 else self.at_risk + die
        if die > 1 and self.banked[self.current] + self.at_risk < self.goal:
            return
        self.banked[self.current] += self.at_risk
        if self.banked[self.current] >= self.goal:
            self.winner = self.current
        self.at_risk, self.current = 0, 1 - self.current

    def is_over(self):
        return self.winner is not None

    def __str__(self):
        return f"banked {self.banked}, at risk {self.at_risk}"
