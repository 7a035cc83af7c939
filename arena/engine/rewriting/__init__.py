"""Rewrites a rule into the Python that Numba compiles without allocating, for the CPU and CUDA.

source       finds a function's syntax tree
constants    turns lists, sets, dicts and enums into tuples, arrays and numbers
library      the rules that stand in for the methods of lists
loops        writes the helper rules for comprehensions and for expressions over arrays
expressions  rewrites expressions, `calls` adds calls, and `rewriter` adds statements

Interpreted rules are never rewritten, so `arena plugin check` compares the result with Python's.
"""
