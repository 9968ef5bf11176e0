# Leaving Lloyd's local optimum: move a centre from where it helps least to where error is highest.
#
# A centre's use is judged by the cost of merging its cluster with another, and a cluster's need
# by the gain from splitting it. A move is tried on the rows of the clusters around its two ends
# alone, and kept if their error falls, so the total error falls too.

cdef enum:
    NEIGHBOURS = 6  # around each end of a move
    MOST_TOUCHED = 2 * (NEIGHBOURS + 1)
    SPLIT_STEPS = 3
    HOPE = 12  # a move is dropped once this many steps like the last would not make it pay


cdef struct Cluster:
    Py_ssize_t first  # its rows form a list through `following`
    double mass, error, merge_cost, split_gain
    Py_ssize_t partner  # the cheapest to merge with
    int spared, unsplit  # failed moves from and to it, since it last changed
    bint touched


@cython.final
cdef class Relocation(Owner):
    """Improves `centers`, given the `labels` of the rows nearest to them."""

    cdef readonly object centers
    cdef Rows rows
    cdef Grid grid
    cdef object pool
    cdef Py_ssize_t k, d, max_iter
    cdef bint spherical
    cdef uint64_t state
    cdef double *data
    cdef Cluster *clusters
    cdef Py_ssize_t *following
    cdef double *halves  # (k, 2, d): each cluster's proposed split
    cdef Py_ssize_t *members  # the rows at hand
    cdef double *errors  # theirs, weighted

    def __init__(self, Rows rows not None, Grid grid not None, centers, labels, uint64_t seed,
                 Py_ssize_t max_iter, bint spherical, pool=None):
        cdef Py_ssize_t i, n = rows.n, k = len(centers)
        cdef const int32_t *label = labels_of(labels, n, k)
        self.rows, self.grid, self.k, self.d, self.pool = rows, grid, k, rows.d, pool
        self.state, self.max_iter, self.spherical = mix(~seed), max_iter, spherical
        self.centers = np.array(centers, np.float64, order="C")
        self.data = doubles_of(self.centers, k * self.d)
        self.clusters = <Cluster *>self.zeros(k * sizeof(Cluster))
        self.following = <Py_ssize_t *>self.take(n * sizeof(Py_ssize_t))
        self.halves = <double *>self.take(16 * k * self.d)
        self.members = <Py_ssize_t *>self.take(n * sizeof(Py_ssize_t))
        self.errors = <double *>self.take(8 * n)
        for i in range(k):
            self.clusters[i].first, self.clusters[i].touched = -1, True
        for i in range(n):
            if label[i] >= 0:
                self.enlist(i, label[i])
        self.renew()

    def improve(self, Py_ssize_t patience, double notable):
        """Try moves until `patience` in a row gain under `notable` times a cluster's mean error."""
        cdef Py_ssize_t label, failures = 0, tries = 0
        cdef double total
        # Structureless data offers small gains without end, so the tries are limited too.
        while self.k > 1 and failures < patience and tries < 4 * (self.k + patience):
            total = 0
            for label in range(self.k):
                total += self.clusters[label].error
            if total == 0:
                break
            failures = 0 if self.try_move() > notable * total / self.k else failures + 1
            tries += 1

    def exchanged(self, int sweeps):
        """The centres after some sweeps of Hartigan's moves."""
        labels = np.full(self.rows.n, -1, np.int32)
        cdef int32_t *label = labels_of(labels, self.rows.n, self.k)
        cdef Py_ssize_t cluster, slot
        for cluster in range(self.k):
            for slot in range(self.list_members(cluster, 0)):
                label[self.members[slot]] = <int32_t>cluster
        return exchange_rows(self.rows, self.grid, labels, self.k, sweeps)

    def split_neediest(self):
        """The centres with one more: the cluster that gains most from it is split in two."""
        cdef Py_ssize_t target = self.neediest()
        halves = np.empty((2, self.d))
        memcpy(doubles_of(halves, 2 * self.d), self.halves + 2 * target * self.d, 16 * self.d)
        return np.concatenate([self.centers[:target], self.centers[target + 1:], halves])

    cdef double try_move(self) except -1:
        """Returns by how much the error fell."""
        cdef Py_ssize_t target = self.neediest(), victim = self.idlest(target), d = self.d
        cdef Py_ssize_t touched[MOST_TOUCHED]
        cdef Py_ssize_t label, slot, count = 0, n_touched = 0
        cdef const double *center
        cdef double before = 0
        if not self.is_plausible(victim, target):
            return self.fail(victim, target)
        self.touch_around(target)
        self.touch_around(victim)
        for label in range(self.k):
            if self.clusters[label].touched or self.k <= MOST_TOUCHED:
                self.clusters[label].touched = False
                touched[n_touched] = label
                n_touched += 1
                before += self.clusters[label].error
                count = self.list_members(label, count)
        cdef Lloyd lloyd = self.local(count, n_touched)
        for slot in range(n_touched):
            label = touched[slot]
            center = self.data + label * d
            if label == target or label == victim:
                center = self.halves + (2 * target + (label == victim)) * d
            memcpy(lloyd.data + slot * d, center, 8 * d)
        cdef double after = self.descend(lloyd, before, self.data + target * d)
        if not after < before * (1 - 1e-9):
            self.propose_at_random(target)
            return self.fail(victim, target)
        for slot in range(n_touched):
            memcpy(self.data + touched[slot] * d, lloyd.data + slot * d, 8 * d)
            self.clusters[touched[slot]].first, self.clusters[touched[slot]].touched = -1, True
        for slot in range(count):
            self.enlist(self.members[slot], touched[(<Partition>lloyd.assignment).current[slot]])
        self.renew()
        return before - after

    cdef bint is_plausible(self, Py_ssize_t victim, Py_ssize_t target) noexcept nogil:
        """Whether a merge that costs this much more than the split gains could still pay.

        Neighbours take up the slack, the more so the fewer dimensions the rows span. The share of
        its error that a split removes tells how many that is: about 1/3 for two, where merging
        two cells of an even layout costs 10 splits, and 2/(3d) for many, where it costs 2 or 3.
        """
        cdef double gain = self.clusters[target].split_gain, error = self.clusters[target].error
        return self.clusters[victim].merge_cost * error < gain * (4 * error + 60 * gain)

    cdef double fail(self, Py_ssize_t victim, Py_ssize_t target) noexcept nogil:
        self.clusters[victim].spared += 1
        self.clusters[target].unsplit += 1
        return 0

    cdef double descend(self, Lloyd lloyd, double to_beat, const double *pivot) except -1:
        """Iterate while there is hope, and return the error; infinity if it cannot be lower."""
        cdef Py_ssize_t step
        cdef double gain
        lloyd.step()
        cdef double error = local_error(lloyd), saved = saving(lloyd, pivot)
        for step in range(1, self.max_iter):
            lloyd.step()
            gain = saving(lloyd, pivot) - saved
            saved += gain
            error -= gain
            if gain <= 1e-6 * to_beat or HOPE * gain < error - to_beat:
                break
        return local_error(lloyd) if error < to_beat * (1 - 1e-10) else INFINITY

    cdef Lloyd local(self, Py_ssize_t count, Py_ssize_t k):
        """Iterations on the first `count` members, with k centres still to be filled in."""
        partition = Partition(self.rows.subset(self.members, count), k, self.grid, self.pool)
        return Lloyd(partition, np.empty((k, self.d)), False, self.spherical)

    cdef Py_ssize_t neediest(self) noexcept nogil:
        cdef Py_ssize_t label, best = 0
        cdef double need, most = -1
        for label in range(self.k):
            need = self.clusters[label].split_gain / (1 + self.clusters[label].unsplit)
            if need > most:
                most, best = need, label
        return best

    cdef Py_ssize_t idlest(self, Py_ssize_t target) noexcept nogil:
        cdef Py_ssize_t label, best = target == 0
        cdef double use, least = INFINITY
        for label in range(self.k):
            use = self.clusters[label].merge_cost * (1 + self.clusters[label].spared)
            use *= 1 + uniform(&self.state)  # partners tie, and both deserve a turn
            if use < least and label != target:
                least, best = use, label
        return best

    cdef inline double apart(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        return simd.exact(self.data + a * self.d, 1, self.data + b * self.d, self.d)

    cdef void touch_around(self, Py_ssize_t label) noexcept nogil:
        cdef int32_t nearest[NEIGHBOURS + 1]
        cdef double distances[NEIGHBOURS + 1]
        cdef Py_ssize_t other, place
        for place in range(NEIGHBOURS + 1):
            nearest[place], distances[place] = <int32_t>label, INFINITY
        for other in range(self.k):
            insert(nearest, distances, NEIGHBOURS + 1, other,
                   -1 if other == label else self.apart(label, other))
        for place in range(NEIGHBOURS + 1):
            self.clusters[nearest[place]].touched = True

    cdef inline void enlist(self, Py_ssize_t i, Py_ssize_t label) noexcept nogil:
        self.following[i] = self.clusters[label].first
        self.clusters[label].first = i

    cdef Py_ssize_t list_members(self, Py_ssize_t label, Py_ssize_t count) noexcept nogil:
        """Append a cluster's rows to the first `count` members; return the new count."""
        cdef Py_ssize_t i = self.clusters[label].first
        while i >= 0:
            self.members[count] = i
            count += 1
            i = self.following[i]
        return count

    cdef renew(self):
        """Judge the touched clusters afresh, and those that would have merged with them."""
        cdef Py_ssize_t label
        cdef Cluster *cluster
        for label in range(self.k):
            if self.clusters[label].touched:
                self.judge_split(label)
        for label in range(self.k):
            cluster = self.clusters + label
            if cluster.touched or self.clusters[cluster.partner].touched:
                self.judge_merge(label)
                PyErr_CheckSignals()
        for label in range(self.k):
            self.clusters[label].touched = False

    cdef void judge_merge(self, Py_ssize_t label) noexcept nogil:
        cdef Cluster *cluster = self.clusters + label
        cdef Py_ssize_t other
        cdef double cost
        cluster.merge_cost = INFINITY
        for other in range(self.k):
            cost = self.clusters[other].mass * cluster.mass
            if cost > 0:
                cost *= self.apart(label, other) / (self.clusters[other].mass + cluster.mass)
            if cost < cluster.merge_cost and other != label and self.clusters[other].mass > 0:
                cluster.merge_cost, cluster.partner = cost, other

    cdef Py_ssize_t survey(self, Py_ssize_t label) noexcept nogil:
        """Make a cluster's rows the members, with their errors; return how many there are."""
        cdef Cluster *cluster = self.clusters + label
        cdef Py_ssize_t slot, i, count = self.list_members(label, 0)
        cdef const double *center = self.data + label * self.d
        cluster.mass = cluster.error = 0
        for slot in range(count):
            i = self.members[slot]
            self.errors[slot] = self.rows.weight(i) * self.rows.squared(i, center)
            cluster.mass += self.rows.weight(i)
            cluster.error += self.errors[slot]
        return count

    cdef void propose(self, Py_ssize_t label, double first, double second,
                      Py_ssize_t slot) noexcept nogil:
        """Put the halves these shares of the way from the centre to one of the members."""
        cdef const double *center = self.data + label * self.d
        cdef double *halves = self.halves + 2 * label * self.d
        cdef Py_ssize_t j
        cdef double offset
        for j in range(self.d):
            offset = 0 if slot < 0 else self.rows.value(self.members[slot], j) - center[j]
            halves[j], halves[self.d + j] = center[j] + first * offset, center[j] + second * offset

    cdef void propose_at_random(self, Py_ssize_t label) noexcept nogil:
        cdef Py_ssize_t count = self.survey(label), slot = draw(self.errors, count, &self.state)
        if self.clusters[label].unsplit % 2 == 0:
            self.propose(label, 0, 1, slot)
        else:
            self.propose(label, -0.1, 0.1, slot)

    cdef judge_split(self, Py_ssize_t label):
        """Try a cut through the centre, and a centre on a far row; propose the better."""
        cdef Cluster *cluster = self.clusters + label
        cdef Py_ssize_t i, step, d = self.d, count = self.survey(label)
        cdef Py_ssize_t slot, far = draw(self.errors, count, &self.state)
        cdef double *halves = self.halves + 2 * label * d
        cluster.spared = cluster.unsplit = 0
        cluster.split_gain = 0
        self.propose(label, 0, 1, far)
        if far < 0:
            return
        for slot in range(count):
            i = self.members[slot]
            cluster.split_gain += max(
                0.0, self.errors[slot] - self.rows.weight(i) * self.rows.squared(i, halves + d)
            )
        cdef Lloyd lloyd = self.local(count, 2)
        for i in range(d):
            lloyd.data[i], lloyd.data[d + i] = 2 * halves[i] - halves[d + i], halves[d + i]
        for step in range(SPLIT_STEPS):
            lloyd.step()
        cdef double gain = saving(lloyd, self.data + label * d)
        if gain > cluster.split_gain:
            cluster.split_gain = gain
            memcpy(halves, lloyd.data, 16 * d)


cdef double saving(Lloyd lloyd, const double *pivot) noexcept:
    """How much less error the rows have at their centres than they would all have at `pivot`."""
    cdef Sums sums = lloyd.assignment.sums
    cdef Py_ssize_t label, j
    cdef double mass, center, total = 0
    for label in range(sums.k):
        mass = sums.mass(label)
        for j in range(sums.d):
            center = lloyd.data[label * sums.d + j]
            total += (center - pivot[j]) * (2 * sums.total(label, j) - mass * (center + pivot[j]))
    return total


cdef double local_error(Lloyd lloyd) noexcept:
    cdef Partition partition = <Partition>lloyd.assignment
    cdef Rows rows = partition.rows
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(rows.n):
        total += rows.weight(i) * rows.squared(i, lloyd.data + partition.current[i] * rows.d)
    return total
