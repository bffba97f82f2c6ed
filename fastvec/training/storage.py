"""A model as the contents of a native file, and back. The corpus is never among them."""

import json
import zlib
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.machine import usable_cores
from ..data.cooccurrence import Cooccurrence
from ..data.corpus import Corpus
from ..data.formats.native import Contents
from ..data.vocabulary import Vocabulary
from ..vectors.keyed import MODEL, KeyedVectors
from .schedule import Epoch, Schedule

if TYPE_CHECKING:
    from .model import BaseModel


def fingerprint(corpus: Corpus | Cooccurrence) -> list[int]:
    """Tells whether a schedule's position refers to this corpus. It is part of the format."""
    if isinstance(corpus, Cooccurrence):
        size, checksum, keys = corpus.nnz, corpus.checksum(), corpus.keys
    else:
        size, checksum, keys = len(corpus.ids), zlib.crc32(corpus.ids.data), corpus.tokens
    return [size, checksum, zlib.crc32(json.dumps(keys, separators=(",", ":")).encode())]


def unfinished_corpus(model: "BaseModel") -> list[int] | None:
    """The fingerprint of the corpus that the model's schedule has still to finish, if any."""
    if model._schedule is None or model._schedule.finished:
        return None
    return model._awaited_corpus if model._corpus is None else fingerprint(model._corpus)


def to_contents(model: "BaseModel", state: str) -> Contents:
    settings = {field.name: getattr(model, field.name) for field in fields(model)}
    functions = {name for name, value in settings.items() if callable(value)}
    missing = {name for name in model._lost_functions if settings[name] is None}
    contents = model._wv._to_contents()
    contents.kind = "model"
    contents.metadata["model"] = {
        "class": model._saved_as,
        "settings": {name: settings[name] for name in settings if name not in functions},
        "functions": sorted(functions | missing),
        "state": state,
        "history": [asdict(epoch) for epoch in model.history],
        "schedule": model._schedule and asdict(model._schedule),
        "corpus": unfinished_corpus(model),
    }
    if model.vocab.keys != contents.lists["keys"]:  # the user has added keys to wv
        contents.lists[f"{MODEL}keys"] = model.vocab.keys
    arrays: dict[str, Any] = {"counts": model.vocab.counts, **model._matrices()}
    contents.arrays |= {MODEL + name: array for name, array in arrays.items()}
    return contents


def restore(model: "BaseModel", contents: Contents) -> None:
    """Fills a new model that has the saved settings. What the kernels will trust is checked."""
    about = contents.metadata["model"]
    arrays = {
        name.removeprefix(MODEL): array
        for name, array in contents.arrays.items()
        if name.startswith(MODEL)
    }
    model._wv = KeyedVectors._from_contents(contents)
    keys = list(contents.lists.get(f"{MODEL}keys", model._wv.index_to_key))
    counts = np.array(arrays.pop("counts"), np.int64)
    if counts.shape != (len(keys),) or (counts < 0).any():
        raise ValueError(f"the counts do not fit the {len(keys):,} keys")
    model.vocab = Vocabulary(keys, counts)
    model._set_matrices(arrays)
    model.history = [Epoch(**epoch) for epoch in about["history"]]
    if saved := about["schedule"]:
        schedule = model._schedule = Schedule(**saved | {"current": Epoch(**saved["current"])})
        if not (0 <= schedule.epochs_done <= schedule.epochs and schedule.position >= 0):
            raise ValueError(f"the schedule is {saved}")
    model.workers = min(model.workers, usable_cores())  # it may come from a larger machine
    model._lost_functions = tuple(about["functions"])
    model._awaited_corpus = about["corpus"]
