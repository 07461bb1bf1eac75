"""What the simulation imitates, held against the lab. See docs/development/simulation.md."""
