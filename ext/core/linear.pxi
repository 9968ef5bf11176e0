# Small dense algebra that gives the same bits on any number of threads, which BLAS does not.

def product(const float[:, :] a, b):
    """a @ b in float32. `a` may have any strides, so a transpose costs nothing."""
    cdef Py_ssize_t rows = a.shape[0], inner = a.shape[1], columns = b.shape[1], start
    cdef Py_ssize_t stride = round_up(columns, PT_LANES), step = a.strides[1] // 4
    if b.shape[0] != inner:
        raise ValueError("the shapes do not match")
    padded, result = np.zeros((inner, stride), np.float32), np.zeros((rows, stride), np.float32)
    padded[:, :columns] = b
    cdef float[:, ::1] right = padded, out = result
    if rows and inner and columns:
        with nogil:
            for start in range(0, inner, 128):  # so that the part of b in use stays in the cache
                simd.product(&a[0, start], a.strides[0] // 4, step, rows, min(128, inner - start),
                             &right[start, 0], columns, stride, &out[0, 0])
    return result[:, :columns]


cdef bint decorrelate(double *matrix, Py_ssize_t d, double *slopes,
                      double *variances) noexcept nogil:
    """Regress each variable on those before it, given the upper triangle of their covariance.

    Writes the unit lower triangle `slopes`, which maps the variables to their residuals, and the
    residuals' variances. Overwrites `matrix`. False if that is not positive definite.
    """
    cdef Py_ssize_t i, j, l
    cdef double factor
    memset(slopes, 0, d * d * sizeof(double))
    for j in range(d):
        variances[j], slopes[j * d + j] = matrix[j * d + j], 1
    for j in range(d):
        if not matrix[j * d + j] > 1e-6 * variances[j]:
            return False
        variances[j] = matrix[j * d + j]
        for i in range(j + 1, d):
            factor = matrix[j * d + i] / variances[j]
            for l in range(i, d):
                matrix[i * d + l] -= factor * matrix[j * d + l]
            for l in range(j + 1):
                slopes[i * d + l] -= factor * slopes[j * d + l]
    return True


def whitener(covariance):
    """The lower triangle W for which W covariance W' is the identity."""
    cdef double[:, ::1] matrix = np.array(covariance, np.float64, order="C")
    cdef Py_ssize_t d = matrix.shape[0]
    slopes, variances = np.empty((d, d)), np.empty(d)
    if matrix.shape[1] != d or not decorrelate(&matrix[0, 0], d, doubles_of(slopes, d * d),
                                               doubles_of(variances, d)):
        raise ValueError("the covariance is not positive definite")
    return slopes / np.sqrt(variances)[:, None]
