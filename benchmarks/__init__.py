"""The published figures. Run each module with `python -m benchmarks.NAME` on an idle machine."""
