"""A scikit-learn transformer from documents to features. It needs the extra `sklearn`."""

import copy
import os
import reprlib
from collections.abc import Iterable, Mapping, Set
from functools import cache
from typing import Any, Literal, Self

import numpy as np

from ._core.arrays import Floats
from .data.objects import as_list
from .data.preprocess import Preprocess, splitter
from .picker import Model
from .vectors.derived import checked
from .vectors.keyed import KeyedVectors

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "fastvec.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn"
    ) from error

__all__ = ["DocumentVectorizer"]


class DocumentVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Trains word vectors on documents, and turns each document into the mean of its words'.

    A document is a text or a list of tokens. `wv_` holds the word vectors after `fit`.

    Args:
        vectors: `KeyedVectors` or a file of them, to use in place of training.
        method: "skipgram", "cbow", "glove" or "fasttext".
        window, epochs: "auto" is the method's own default.
        workers: threads. With one, a seed always gives the same features.
        settings: any other keywords of the method's class, such as `{"negative": 10}`.
        preprocess: how a text is read, as in `Corpus`. A list of tokens is taken as it is.
        weighting: "mean" or "sif", as in `KeyedVectors.embed`.
        normalize: whether each document's row has length 1.
    """

    def __init__(
        self,
        vectors: KeyedVectors | str | os.PathLike[str] | None = None,
        *,
        method: str = "skipgram",
        vector_size: int = 100,
        window: int | Literal["auto"] | None = "auto",
        min_count: int = 5,
        epochs: int | Literal["auto"] = "auto",
        seed: int = 1,
        workers: int = 1,
        settings: Mapping[str, Any] | None = None,
        preprocess: Preprocess = "words",
        weighting: Literal["mean", "sif"] = "mean",
        normalize: bool = True,
    ) -> None:
        self.vectors = vectors
        self.method = method
        self.vector_size = vector_size
        self.window = window
        self.min_count = min_count
        self.epochs = epochs
        self.seed = seed
        self.workers = workers
        self.settings = settings
        self.preprocess = preprocess
        self.weighting = weighting
        self.normalize = normalize

    def fit(self, X: Iterable[Any], y: object = None) -> Self:
        """Trains on the documents, unless `vectors` is given. `y` is ignored."""
        self._fit(self._tokens(X))
        return self

    def transform(self, X: Iterable[Any]) -> Floats:
        """A float32 row for each document: zeros if none of its words has a vector."""
        check_is_fitted(self)
        return self._embed(self.wv_, self._tokens(X))

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Floats:
        """`fit` and `transform`, reading the documents once."""
        self._fit(documents := self._tokens(X))
        return self._embed(self.wv_, documents)

    def _fit(self, documents: list[list[Any]]) -> None:
        self._embed(KeyedVectors(1), [])  # a bad setting is refused before the training
        if self.vectors is None:
            names = ["vector_size", "window", "min_count", "epochs", "seed", "workers"]
            if twice := sorted({*names, "method", "preprocess"} & set(self.settings or {})):
                raise ValueError(f"settings holds {twice[0]!r}: give it as {twice[0]}= instead")
            own = {name: value for name in names if (value := getattr(self, name)) != "auto"}
            options = {"progress": False, **own, **(self.settings or {})}
            model: Any = Model(documents, self.method, **options)
            wv = model.wv
        else:
            is_path = isinstance(self.vectors, str | os.PathLike)
            given: Any = self.vectors
            wv = KeyedVectors.load(given) if is_path else checked("vectors", given)
            tokens = (token for document in documents for token in document)
            if any(documents) and not any(
                token in (wv if isinstance(token, str) else wv.key_to_index) for token in tokens
            ):
                sample = next(filter(None, documents))[:3]
                raise ValueError(
                    f"no token has a vector. The tokens are like {sample}, "
                    f"and the keys like {wv.index_to_key[:3]}: check preprocess="
                )
        self.wv_: KeyedVectors = wv
        self._n_features_out = wv.vector_size

    def _embed(self, wv: KeyedVectors, documents: list[list[Any]]) -> Floats:
        return wv.embed(documents, self.weighting, post_normalize=self.normalize)

    def _tokens(self, documents: Any) -> list[list[Any]]:
        if hasattr(documents, "columns") or getattr(documents, "ndim", 1) == 2:
            table = np.asarray(documents)
            if table.ndim == 2 and table.dtype.kind in "iu":  # a row of ids for each document
                documents = table
            elif table.shape[1:] == (1,):
                documents = table[:, 0]
            else:
                raise ValueError(
                    f"the documents have the shape {documents.shape}: give one column of texts"
                )
        if isinstance(documents, str | bytes | os.PathLike | Mapping | Set):
            raise TypeError(f"give a list of documents, not {reprlib.repr(documents)}")
        split = cache(splitter(self.preprocess) or str.split)
        return [
            [word for token in document.replace("\ufeff", "").split() for word in split(token)]
            if isinstance(document, str)
            else as_list(document, place)
            for place, document in enumerate(documents)
        ]

    def __sklearn_clone__(self) -> Self:
        """Shares `vectors`, which nothing here changes: a search would copy them for each fit."""
        bare = copy.copy(self)
        bare.vectors = None
        twin: Self = BaseEstimator.__sklearn_clone__(bare)
        twin.vectors = self.vectors
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
