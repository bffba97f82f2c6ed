"""Vector files, to and from keys and arrays."""
