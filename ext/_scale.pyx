"""Clip, fill, centre and stretch a table's numbers in one pass."""

ctypedef fused source:
    float
    double

ctypedef fused target:
    float
    double

# The rows of the settings: the fields of table.scaling.Scaling.
cdef enum:
    LOW, HIGH, CENTER, STRETCH, FILL, LEAST, MOST


cdef inline double scaled(double x, const double* settings, Py_ssize_t d) noexcept nogil:
    # Plain selections, which the compiler turns into vector code. NaN fails the first one.
    cdef double low = settings[LOW * d], high = settings[HIGH * d], fill = settings[FILL * d]
    x = x if x >= settings[LEAST * d] else fill
    x = x if x <= settings[MOST * d] else fill
    x = x if x > low else low
    x = x if x < high else high
    return (x - settings[CENTER * d]) * settings[STRETCH * d]


# Both kernels read values and settings (7, d), write out, and work in float64. A result that is
# too large for out becomes infinite. The caller has checked the shapes.
def scale_rows(const source[:, ::1] values, const double[:, ::1] settings, target[:, ::1] out):
    cdef Py_ssize_t d = values.shape[1], i, j
    cdef const double* first = &settings[0, 0]
    with nogil:
        for i in range(values.shape[0]):
            for j in range(d):
                out[i, j] = <target>scaled(values[i, j], first + j, d)


def scale_column(const source[:] values, const double[::1] settings, target[:] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            out[i] = <target>scaled(values[i], &settings[0], 1)
