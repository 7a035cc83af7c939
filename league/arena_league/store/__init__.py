"""The run store: a run's folder, and the database in it."""
