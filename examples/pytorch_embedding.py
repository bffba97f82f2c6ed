"""Starts a PyTorch Embedding from trained vectors. It needs `pip install torch`."""

from pydoc_data.topics import topics

import numpy as np
import torch

from fastvec import Model

sentences = [line.lower().split() for text in topics.values() for line in text.splitlines()]
wv = Model(sentences, vector_size=32).train().wv

# Row 0 is for padding and unknown words, so each word's row moves down by one.
weights = torch.from_numpy(np.pad(wv.vectors, [(1, 0), (0, 0)]))
embedding = torch.nn.Embedding.from_pretrained(weights, freeze=False, padding_idx=0)


def encode(text):
    return torch.tensor([wv.key_to_index.get(word, -1) + 1 for word in text.lower().split()])


texts = ["The function returns a value", "A kite"]
batch = embedding(torch.nn.utils.rnn.pad_sequence([*map(encode, texts)], batch_first=True))
print("Batch:", tuple(batch.shape))
print("Same vector for 'function':", np.array_equal(batch[0, 1].detach().numpy(), wv["function"]))
