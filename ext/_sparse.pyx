"""k-means on compressed sparse rows. Centres are dense, and are read in panels of a few at a time,
laid out by column, so that each entry of a row meets all of a panel in one or two cache lines.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy, memset

cimport cython

import numpy as np

from partita.kernels._core import kernel_address

include "core/simd.pxi"
include "core/memory.pxi"
include "core/jobs.pxi"
include "core/random.pxi"
include "core/insertion.pxi"
include "core/exchange_cost.pxi"
include "sparse/rows.pxi"
include "sparse/passes.pxi"
include "sparse/exchange.pxi"
