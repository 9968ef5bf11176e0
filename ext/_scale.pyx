"""Clip, fill, take logarithms of, centre and stretch a table's numbers in one pass."""

from libc.float cimport DBL_MAX
from libc.math cimport log

ctypedef fused source:
    float
    double

ctypedef fused target:
    float
    double

# The rows of the settings: the fields of table.encode.scaling.Scaling.
cdef enum:
    LOW, HIGH, CENTER, STRETCH, FILL, LEAST, MOST, ORIGIN


cdef inline double clipped(double x, const double* settings, Py_ssize_t d) noexcept nogil:
    # Plain selections, which the compiler turns into vector code. NaN fails the first one.
    cdef double low = settings[LOW * d], high = settings[HIGH * d], fill = settings[FILL * d]
    x = x if x >= settings[LEAST * d] else fill
    x = x if x <= settings[MOST * d] else fill
    x = low if x < low else x
    return high if x > high else x


cdef inline double plain(double x, const double* settings, Py_ssize_t d) noexcept nogil:
    return (clipped(x, settings, d) - settings[CENTER * d]) * settings[STRETCH * d]


cdef inline double logged(double x, const double* settings, Py_ssize_t d) noexcept nogil:
    x = log(clipped(x, settings, d) - settings[ORIGIN * d])
    return (x - settings[CENTER * d]) * settings[STRETCH * d]


# Both kernels read values and settings (8, d), write out, and work in float64. A result that is
# too large for out becomes infinite, and a fill of NaN stays. The caller has checked the shapes.
def scale_rows(const source[:, ::1] values, const double[:, ::1] settings, target[:, ::1] out):
    cdef Py_ssize_t d = values.shape[1], i, j
    cdef const double* first = &settings[0, 0]
    with nogil:
        for i in range(values.shape[0]):
            for j in range(d):
                out[i, j] = <target>plain(values[i, j], first + j, d)
        for j in range(d):
            if settings[ORIGIN, j] > -DBL_MAX:
                for i in range(values.shape[0]):
                    out[i, j] = <target>logged(values[i, j], first + j, d)


def scale_column(const source[:] values, const double[::1] settings, target[:] out):
    cdef Py_ssize_t i
    with nogil:
        if settings[ORIGIN] > -DBL_MAX:
            for i in range(values.shape[0]):
                out[i] = <target>logged(values[i], &settings[0], 1)
        else:
            for i in range(values.shape[0]):
                out[i] = <target>plain(values[i], &settings[0], 1)
