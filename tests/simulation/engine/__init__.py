"""Runs the collection's code one thread at a time, on a clock that only jumps."""
