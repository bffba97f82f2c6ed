"""The models: their settings, and which rows feed the training step.

The package also has the names of `gensim.models`, under the same paths.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
