"""Bugs of the collection that the simulation has found and that are not fixed yet.

Each of these cases is expected to fail, and fails the suite once it passes. SIM_KNOWN=fail runs them like any other.
"""

# By a glob of the test's name.
KNOWN_BUGS = {}
