"""The round of a league, as the driver runs it. Start with loop.py, which calls the rest.

loop.py: plays rounds until the budget is spent, and commits each one.
budget.py: the run's minutes and rounds, and the time that each part of a round may take.
population.py: population-based training, as a round starts.
matchmaking.py: what a learner's matchmaker sees, and the scores that it goes by.
training.py: plans training jobs, and applies the snapshot, reset and curriculum rules.
exploiters.py: measures what exploiters find, and whether the mains close those holes.
evaluation.py: plays the evaluation games and fits the ratings.
standings.py: chooses the best members and builds the run's table.
warnings.py: says how the run went, if it went badly.
maintenance.py: retires old snapshots, and recovers from damaged files.
inheritance.py: before the first round, what a scenario takes from `--from` and `init`.
warm_start.py: makes first checkpoints and anchors from those trained weights.
"""
