"""How often each key occurs near each other key."""

from .matrix import Cooccurrence

__all__ = ["Cooccurrence"]
