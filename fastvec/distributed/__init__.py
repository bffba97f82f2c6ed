"""Training on a cluster: `Word2Vec(files, engine=Ray(nodes=4)).train()`."""

import lazy_loader

# Only the engine itself needs Ray to be installed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
