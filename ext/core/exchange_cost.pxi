# Hartigan's rule. A row pulls its own centre towards it, so it can be nearest to that centre and
# still cost less elsewhere. Lloyd's iterations miss this.

cdef inline double exchange_cost(double squared, double mass, double weight,
                                 bint spherical) noexcept nogil:
    """The error, for each unit of weight, that a row brings to a cluster or, if `weight` is
    negative, takes away. `squared` is its squared distance from the centre.

    On the sphere, a cluster's error is twice its weight less twice the length of its rows' sum,
    and `mass` is that length.
    """
    cdef double cosine = 1 - squared / 2
    if weight > 0:
        mass = max(mass, weight)  # or a whole batch would rush into an empty cluster
    if not spherical:
        return squared * mass / (mass + weight) if mass + weight > 1e-6 * mass else 0
    return 2 - 2 * (2 * mass * cosine + weight) / (
        mass + sqrt(max(mass * (mass + 2 * weight * cosine) + weight * weight, 1e-300))
    )
