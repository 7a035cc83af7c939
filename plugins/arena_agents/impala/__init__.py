"""IMPALA (Espeholt et al., 2018): an actor-critic whose games may be played by older weights."""
