"""`train --checkpoint`: a run resumes only from what the same command would have saved."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fastvec

MACHINE = ("workers", "memory", "temp_dir", "engine")  # these may change when a run resumes
START_AGAIN = "To start again, delete it or name another checkpoint"


def can_resume(path: str, wanted: Any, names: Iterable[str]) -> bool:
    """Whether there is a checkpoint. It must have `wanted`'s method and these of its settings."""
    from ..training.storage import is_taken

    if not is_taken(path):
        return False
    saved: Any = fastvec.Model.load(path)
    if _method(saved) != _method(wanted):
        changes = [f"--method {_method(saved)} (now {_method(wanted)})"]
    else:
        # The encoding is left to the comparison of the corpora.
        fixed = [name for name in names if name not in (*MACHINE, "encoding")]
        values = {
            name: (getattr(saved, name, None), getattr(wanted, name, None))
            for name in fixed + ["workers"] * wanted.deterministic
        }
        changes = [f"{name}={old} (now {new})" for name, (old, new) in values.items() if old != new]
    if changes:
        raise ValueError(
            f"{path} was trained with {', '.join(changes)}. To resume, give the same settings. "
            f"{START_AGAIN}"
        )
    return True


def _method(model: Any) -> str:
    if isinstance(model, fastvec.GloVe):
        return "glove"
    if isinstance(model, fastvec.FastText):
        return "fasttext" if model.sg else "fasttext with sg=0"
    return "skipgram" if model.sg else "cbow"


def resume(path: str, wanted: Any, corpus: fastvec.Corpus) -> Any:
    from ..training.fingerprints import fingerprint

    model: Any = fastvec.Model.load(path)
    # A finished model keeps no fingerprint, so there the sizes and the counts have to tell.
    vocab = model._vocabulary(corpus, model._selection(None))
    if not (
        model._awaited_corpus in (None, fingerprint(corpus))
        and (model.corpus_count, model.corpus_total_words) == (len(corpus), corpus.total_words)
        and model.vocab.keys == vocab.keys
        and (model.vocab.counts == vocab.counts).all()
    ):
        raise ValueError(
            f"{path} was trained on other text, or with other phrases. To resume, give the same "
            f"input and the same --phrases. {START_AGAIN}"
        )
    model._corpus = corpus
    for name in MACHINE:
        setattr(model, name, getattr(wanted, name))
    model._all_cores = wanted._all_cores
    return model


def finish(model: Any, path: str | None) -> None:
    """Trains what is left of the schedule. Ctrl-C saves it as it stands, within the epoch."""
    from ..training.core import State

    if model._state is State.FINISHED:
        return
    try:
        model.train(checkpoint=path)
    except KeyboardInterrupt as stop:
        if path and model._state is not State.PENDING:  # saving a pending model would train it
            model.progress = None
            model.save(path)
            stop.add_note(f"Saved {path}: the same command resumes from it.")
        raise
