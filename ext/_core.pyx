"""Nearest centres, what k-means builds on them, and the mixture.

One extension, so that its parts inline into each other. Each file below uses only those above
it. Arguments are trusted as far as their values go, but every shape and index is checked here.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, frexp, ldexp, log, logf, sqrt, sqrtf
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset, strstr

cimport cython

import numpy as np

include "core/simd.pxi"
include "core/memory.pxi"
include "core/jobs.pxi"
include "core/random.pxi"
include "core/rows.pxi"
include "core/sums.pxi"
include "core/screen.pxi"
include "core/screen_floats.pxi"
include "core/screen_bytes.pxi"
include "core/screen_tree.pxi"
include "core/partition.pxi"
include "core/lloyd.pxi"
include "core/seeding.pxi"
include "core/hartigan.pxi"
include "core/relocation.pxi"
include "core/pairs.pxi"
include "core/linear.pxi"
include "core/components.pxi"
include "core/em.pxi"
