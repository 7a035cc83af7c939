"""New plugins, from the templates here."""
