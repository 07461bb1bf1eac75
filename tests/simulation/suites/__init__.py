"""The cases that the referee judges."""
