"""A real OpenStack control plane on loopback, with no hypervisor and no data plane. See docs/development/lab.md."""
