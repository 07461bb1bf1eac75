"""The modules on an in-memory cloud, in simulated time. See docs/development/simulation.md."""
