"""Raw text to analogies: python examples/analogies.py [FILE_OR_FOLDER]

Without an argument, it reads the docstrings of Python, NumPy and SciPy.
"""

import sys

from fastvec import Model, demo

QUESTIONS = [
    ("man", "king", "woman"),
    ("row", "rows", "column"),
    ("file", "files", "array"),
    ("left", "right", "lower"),
    ("read", "reading", "write"),
]

source = sys.argv[1:] or (paragraph.split() for paragraph in demo.paragraphs())
wv = Model(source, preprocess="words", epochs=10).train().wv  # lower case, without punctuation

for a, b, c in QUESTIONS:
    if all(word in wv for word in (a, b, c)):
        answers = wv.most_similar(positive=[b, c], negative=[a], topn=3)
        print(f"{a} is to {b} as {c} is to: {', '.join(word for word, _ in answers)}")
