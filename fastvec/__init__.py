"""Static embeddings with gensim's API, trained many times faster."""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, so the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
