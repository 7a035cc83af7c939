"""Turns plain Python rules into batched kernels."""
