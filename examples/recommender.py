"""A recommender from shopping baskets: items that are bought together get close vectors."""

import numpy as np

from fastvec import Word2Vec

# Made-up baskets of item ids. Each shopper picks from one of 50 aisles of 20 items.
rng = np.random.default_rng(0)
baskets = [
    (20 * rng.integers(50) + rng.choice(20, size=rng.integers(3, 9), replace=False)).tolist()
    for _ in range(11_000)
]
past, future = baskets[:10_000], baskets[10_000:]

# A basket has no order, so the window is all of it.
wv = Word2Vec(past, sg=1, vector_size=32, window=None, min_count=1, epochs=10).train().wv
print("Bought with item 42:", [item for item, _ in wv.most_similar(42, topn=5)])

# Hide the last item of each new basket, and recommend from the rest.
suggestions = wv.most_similar_batch([basket[:-1] for basket in future], topn=10)
hits = [basket[-1] in dict(top) for basket, top in zip(future, suggestions, strict=True)]
print(f"Hidden item in the top 10: {np.mean(hits):.0%} (by chance, 1%)")
