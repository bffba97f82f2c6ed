from .kernel_blas import *  # noqa: F403
