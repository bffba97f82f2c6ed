"""The kernels for any CPU, over BLAS."""

include "rows_blas.pxi"
include "cosine_blas.pxi"
include "kernel.pxi"
