"""What integration tests and benchmarks use to drive the lab. See docs/development/lab.md."""
