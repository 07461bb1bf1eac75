"""Writes what is derived from the declarations of the options."""
