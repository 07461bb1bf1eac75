"""The modules on an in-memory cloud, in simulated time. See docs/simulation.md."""
