"""Games on a screen. Only this package imports pygame, and only once something is drawn."""
