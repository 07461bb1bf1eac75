"""`make demo`: one deployment's life on the lab, through the real playbooks."""
