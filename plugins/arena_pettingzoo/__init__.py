"""Imports PettingZoo's and OpenSpiel's games, and exports Arena's to PettingZoo."""

import lazy_loader

# The public names are in `__init__.pyi`. Each is imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
