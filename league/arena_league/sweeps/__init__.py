"""Sweeps: one scenario over many settings and seeds.

grid.py     the settings to try, as the user writes them
folder.py   what a sweep's folder holds
runs.py     one run of a sweep and its scores, as a task for any worker
running.py  the sweep itself, and Optuna's search
results.py  its table and curves
"""
