# The best m of a row's centres, as they are measured one by one.

cdef inline void insert(int32_t *labels, double *scores, Py_ssize_t m, Py_ssize_t label,
                        double score) noexcept nogil:
    """Put a centre into a list sorted by score and then label, unless it belongs past the end."""
    cdef Py_ssize_t place = m
    while place and (
        score < scores[place - 1] or score == scores[place - 1] and label < labels[place - 1]
    ):
        place -= 1
        if place + 1 < m:
            labels[place + 1], scores[place + 1] = labels[place], scores[place]
    if place < m:
        labels[place], scores[place] = <int32_t>label, score
