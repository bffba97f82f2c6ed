"""Vectors for a graph's nodes, from random walks (DeepWalk)."""

import numpy as np
from scipy import sparse

from fastvec import Word2Vec

# A made-up graph: 10 communities of 100 nodes, with most edges inside a community.
rng = np.random.default_rng(0)
community = np.arange(1000) // 100
edges = rng.random((1000, 1000)) < np.where(community[:, None] == community, 0.06, 0.001)
graph = sparse.csr_array(edges | edges.T)

# 10 walks from every node that has an edge. All of them take each step at once.
degree = np.diff(graph.indptr)
steps = [np.tile(np.flatnonzero(degree), 10)]
for _ in range(39):
    here = steps[-1]
    steps.append(graph.indices[graph.indptr[here] + rng.integers(degree[here])])
walks = np.column_stack(steps)

wv = Word2Vec(walks, sg=1, vector_size=32, min_count=1).train().wv

nodes = wv.index_to_key
nearest = [answers[0][0] for answers in wv.most_similar_batch(nodes, topn=1)]
print(f"Nearest node in the same community: {np.mean(community[nodes] == community[nearest]):.0%}")
