"""From a project as it is, to the declaration whose adoption writes nothing but marks."""
