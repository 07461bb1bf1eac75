"""The lab's `cloud`, `proxy` and `run_module`, on the simulation."""
