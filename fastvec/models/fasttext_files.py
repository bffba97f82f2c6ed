"""A FastText model from fastText's .bin, and back."""

import codecs

import numpy as np

from .._core import checks
from ..data.formats import facebook, native
from ..data.formats.facebook import Kind, Loss
from ..data.formats.files import File, reading
from ..data.subwords import Ngrams, NgramTable
from ..data.vocabulary import Vocabulary
from ..training.core import State
from ..vectors.subword import FastTextKeyedVectors, load_facebook_vectors, require_text
from .fasttext import FastText

__all__ = ["load_facebook_model", "load_facebook_vectors", "save_facebook_model"]

NS_EXPONENT = 0.5  # fastText's, which its file does not state
MAX_SETTING = 2**31 - 1


def load_facebook_model(path: File, encoding: str = "utf-8") -> FastText:
    """The model in fastText's .bin, ready for `train(corpus, epochs=n)`."""
    with reading(path) as source:
        file = facebook.read(source, encoding, whole=True)
    saved, outputs = file.settings, file.outputs
    assert outputs is not None
    with native.checking(source.name):
        model = FastText(
            vector_size=saved.dim,
            window=saved.ws,
            epochs=saved.epoch,
            min_count=saved.min_count,
            sample=saved.t,
            sg=saved.model == Kind.SKIPGRAM,
            hs=saved.loss == Loss.HIERARCHICAL,
            softmax=saved.loss == Loss.SOFTMAX,
            negative=0 if saved.loss == Loss.HIERARCHICAL else max(saved.neg, 1),
            ns_exponent=NS_EXPONENT,
            min_n=saved.minn,
            max_n=saved.maxn if saved.maxn >= saved.minn else 0,
            bucket=saved.bucket,
            encoding=encoding,
        )
        model._wv = FastTextKeyedVectors._from_parts(
            file.words, file.counts, file.word_matrix, file.table
        )
    model.vocab = Vocabulary(list(file.words), np.maximum(file.counts, 0))
    model._set_matrices({"syn1": _other_way_up(outputs)} if model.hs else {"syn1neg": outputs})
    model._state = State.FINISHED
    return model


def save_facebook_model(
    model: FastText,
    path: File,
    encoding: str | None = None,
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Writes fastText's .bin, whole or not at all. It has a row for every bucket, used or not.

    The format has one output matrix, so of a model with `hs` and `negative` it keeps the second.
    """
    if not isinstance(model, FastText):
        raise TypeError(f"give a FastText model, not a {type(model).__name__}")
    wv = model.wv
    model._check_settings()
    if not len(model.vocab):
        raise ValueError("the model has no vocabulary: give it a corpus before saving it")
    table = wv._table
    if encoding and codecs.lookup(encoding).name != table.ngrams.encoding:
        raise ValueError(
            f"this model's n-grams are hashed as {table.ngrams.encoding}, so with {encoding} keys "
            "fastText would find other vectors. Nothing was written: leave encoding= out"
        )
    if not table.ngrams:  # fastText divides by `bucket` unless max_n is 0
        none = Ngrams(min(wv.min_n, 1), 0, 0, table.ngrams.encoding)
        table = NgramTable.empty(none, wv.vector_size)
    loss = Loss.SOFTMAX if model.softmax else Loss.NEGATIVE if model.negative else Loss.HIERARCHICAL
    outputs = np.zeros((len(wv), wv.vector_size), np.float32)
    trained = model._matrices().get("syn1" if loss == Loss.HIERARCHICAL else "syn1neg")
    if trained is not None:
        outputs[: len(trained)] = _other_way_up(trained) if loss == Loss.HIERARCHICAL else trained
    settings = facebook.Settings(
        dim=wv.vector_size,
        ws=model.window or checks.MAX_WINDOW,
        epoch=min(model.epochs, MAX_SETTING),
        min_count=min(model.min_count, MAX_SETTING),
        neg=model.negative,
        word_ngrams=checks.whole("word_ngrams", word_ngrams, 1, MAX_SETTING),
        loss=loss,
        model=Kind.SKIPGRAM if model.sg else Kind.CBOW,
        bucket=table.ngrams.bucket,
        minn=table.ngrams.min_n,
        maxn=table.ngrams.max_n,
        lr_update_rate=checks.whole("lr_update_rate", lr_update_rate, 1, MAX_SETTING),
        t=model.sample,
    )
    words, counts = require_text(wv._saved_keys()), wv.expandos["count"]
    facebook.write(
        path, facebook.Contents(settings, words, counts, wv._word_rows(), table, outputs)
    )


def _other_way_up(nodes: native.Array) -> native.Array:
    """The same Huffman tree has its root first here and last in fastText. The last row is spare."""
    return np.concatenate([nodes[:-1][::-1], nodes[-1:]])
