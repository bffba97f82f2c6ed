"""Fine-tunes general vectors on a small corpus, and shows which words it moved most."""

import inspect
import logging.handlers
from pydoc_data.topics import topics

from fastvec import Model, align

# Python's language reference stands in for published vectors: KeyedVectors.load("glove.txt").
reference = [line.split() for text in topics.values() for line in text.splitlines()]
general = Model(reference, preprocess="words", vector_size=32, epochs=10).train().wv

# The special subject is the source of the logging modules, which is mostly prose.
special = inspect.getsource(logging) + inspect.getsource(logging.handlers)
model = Model(map(str.split, special.splitlines()), preprocess="words", vector_size=32, epochs=10)

coverage = model.start_from(general)  # with freeze=True, only the new words would learn
print(f"The general vectors cover {coverage.token_share:.0%} of the tokens")
print("New words:", ", ".join(coverage.missing[:5]))

tuned = model.train(start_alpha=0.025).wv
print("Near 'logger':", ", ".join(word for word, _ in tuned.most_similar("logger", topn=5)))
print("Moved most:", ", ".join(word for word, _ in align(general, tuned).most_moved(5)))
