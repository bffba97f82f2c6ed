"""`Model`, which picks a model's class by the name of its method."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .data.corpus import Source
from .models.fasttext import FastText
from .models.glove import GloVe
from .models.word2vec import Word2Vec
from .training.model import BaseModel

METHODS: dict[str, Callable[..., BaseModel]] = {
    "skipgram": partial(Word2Vec, sg=1),
    "cbow": partial(Word2Vec, sg=0),
    "glove": GloVe,
    "fasttext": partial(FastText, sg=1),
}


class Model:
    """`Model(corpus).train()` trains skip-gram. Other keywords go to the method's class.

    Args:
        method: "skipgram" for `Word2Vec(sg=1)`, "cbow" for `Word2Vec(sg=0)`, "fasttext" for
            `FastText(sg=1)`, or "glove".
    """

    load = BaseModel.load

    def __new__(  # type: ignore[misc]
        cls, corpus: "Source | None" = None, method: str = "skipgram", **settings: Any
    ) -> BaseModel:
        if method not in METHODS:
            raise ValueError(f"method={method!r}: choose one of {', '.join(METHODS)}")
        if "sg" in settings and method in ("skipgram", "cbow"):
            raise TypeError('Model takes method="skipgram" or method="cbow"; sg= is for Word2Vec')
        return METHODS[method](corpus, **settings)
