"""The releases that today's code has to stay compatible with."""
