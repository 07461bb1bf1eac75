"""Judges runs by what happened in the cloud, against docs/promises.md. It shares no code with the collection."""
