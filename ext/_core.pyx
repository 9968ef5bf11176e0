"""Nearest centres, what k-means builds on them, and the mixture.

One extension, so that its parts inline into each other. Each file below uses only those above
it. Arguments are trusted as far as their values go, but every shape and index is checked here.
"""

from libc.math cimport INFINITY, fabs, fabsf, frexp, ldexp, log, logf, sqrt, sqrtf
from libc.stdint cimport INT32_MAX, uint16_t
from libc.string cimport memcmp, memcpy, memset

cimport cython

import numpy as np

include "core/simd.pxi"
include "core/dispatch.pxi"
include "core/memory.pxi"
include "core/jobs.pxi"
include "core/random.pxi"
include "core/rows.pxi"
include "core/conversion.pxi"
include "core/sums.pxi"
include "core/screen.pxi"
include "core/screen_floats.pxi"
include "core/byte_centers.pxi"
include "core/screen_bytes.pxi"
include "core/screen_tree.pxi"
include "core/partition.pxi"
include "core/lloyd.pxi"
include "core/insertion.pxi"
include "core/ranking.pxi"
include "core/exchange_cost.pxi"
include "core/minibatch.pxi"
include "core/seeding.pxi"
include "core/hartigan.pxi"
include "core/relocation.pxi"
include "core/pairs.pxi"
include "core/linear.pxi"
include "core/bisection.pxi"
include "core/components.pxi"
include "core/em.pxi"
