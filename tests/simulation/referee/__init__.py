"""Judges runs by what happened in the cloud, against docs/guarantees.md. It shares no code with the collection."""
