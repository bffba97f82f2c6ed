"""The interface of every kernel target."""
