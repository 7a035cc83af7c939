"""Arrays on the CPU or on a GPU, behind one small interface."""
