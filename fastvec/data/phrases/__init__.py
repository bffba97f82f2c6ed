"""Finds the words that belong together, such as "new york", and joins them into one token."""

from ..._core.phrases import npmi_scorer, original_scorer
from .frozen import FrozenPhrases, Phraser
from .learning import Phrases
from .settings import ENGLISH_CONNECTOR_WORDS

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]
