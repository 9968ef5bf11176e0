# Hartigan's moves of one row at a time, which matter most in small clusters.

cdef exchange_rows(Rows rows, Grid grid, labels, Py_ssize_t k, int sweeps):
    """Move single rows while that lowers the error, and return the means. O(n k d) a sweep."""
    cdef Sums sums = Sums(grid, k, rows.d)
    sums.add_rows(rows, labels)
    means, masses = sums.means()
    cdef double *mean = doubles_of(means, k * rows.d)
    cdef double *mass = doubles_of(masses, k)
    cdef int32_t *label = labels_of(labels, rows.n, k)
    cdef Py_ssize_t i, j, own, other, best, d = rows.d
    cdef double weight, cost, lowest, value
    cdef bint moved = True
    with nogil:
        while moved and sweeps > 0:
            moved, sweeps = False, sweeps - 1
            for i in range(rows.n):
                own, best, weight = label[i], label[i], rows.weight(i)
                if own < 0 or not 0 < weight < mass[own] * (1 - 1e-6):
                    continue
                lowest = rows.squared(i, mean + own * d) * mass[own] / (mass[own] - weight)
                lowest *= 1 - 1e-9
                for other in range(k):
                    cost = rows.squared(i, mean + other * d) * mass[other]
                    if cost < lowest * (mass[other] + weight) and other != own:
                        lowest, best = cost / (mass[other] + weight), other
                if best != own:
                    moved, label[i] = True, <int32_t>best
                    mass[own] -= weight
                    mass[best] += weight
                    for j in range(d):
                        value = rows.value(i, j)
                        mean[own * d + j] -= (value - mean[own * d + j]) * weight / mass[own]
                        mean[best * d + j] += (value - mean[best * d + j]) * weight / mass[best]
    return means
