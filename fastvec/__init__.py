"""Static embeddings with gensim's API, trained many times faster."""
