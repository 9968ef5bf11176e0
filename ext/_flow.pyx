"""The cheapest assignment of rows to clusters whose sizes are limited, as a minimum-cost flow.

Successive shortest paths (Ahuja, Magnanti and Orlin, Network Flows, 9.7) on a graph of the
clusters alone, plus a sink that takes between the least and the most rows from each. The arc from
one cluster to another is the row that it costs least to move that way. The nodes' potentials are
prices: each row is always where its cost plus the price is lowest.
"""

from libc.math cimport INFINITY
from libc.stdlib cimport free, realloc
from libc.string cimport memset

cimport cython

import numpy as np

from cpython.exc cimport PyErr_CheckSignals

include "core/simd.pxi"
include "core/memory.pxi"


cdef struct Move:  # a node of a pairing heap; 0 is no node
    double cost
    int32_t row, slot, child, sibling


cdef struct Arc:
    int32_t target, heap


cdef struct Node:
    Arc *arcs
    Py_ssize_t n_arcs, room
    Py_ssize_t flow, excess  # what the sink takes, and the rows beyond that
    bint listed  # its rows are in the heaps of its arcs
    Py_ssize_t reached, settled  # the search that last did so
    double distance
    int32_t source, move  # the last step of its path; move 0 for one by the sink


cdef struct Entry:
    double distance
    Py_ssize_t node


cdef void *grown(void *data, Py_ssize_t count, Py_ssize_t *room, Py_ssize_t size) except NULL:
    """Memory for one more than `count` items."""
    if count < room[0]:
        return data
    data = realloc(data, (2 * count + 16) * size) if count < 1 << 30 else NULL
    if data == NULL:
        raise MemoryError
    room[0] = 2 * count + 16
    return data


@cython.final
cdef class Flow(Owner):
    cdef Py_ssize_t n, k, m, low, high, searches
    cdef const int32_t *candidates
    cdef const double *costs
    cdef double *prices  # the sink's is last
    cdef int32_t *labels
    cdef int32_t *slots  # which of its candidates each row is in
    cdef Py_ssize_t *starts  # of each cluster's first rows, in `members`
    cdef Py_ssize_t *members
    cdef Py_ssize_t *arc_to  # for the cluster at hand
    cdef Py_ssize_t *visited
    cdef Node *nodes
    cdef Move *moves
    cdef Entry *queue
    cdef Py_ssize_t n_moves, move_room, n_queued, queue_room

    def __dealloc__(self):
        cdef Py_ssize_t label
        for label in range(self.k if self.nodes != NULL else 0):
            free(self.nodes[label].arcs)
        free(self.moves)
        free(self.queue)

    cdef start(self):
        cdef Py_ssize_t i, slot, label, size, k = self.k
        cdef double score, lowest
        for i in range(self.n):
            lowest = INFINITY
            for slot in range(self.m):
                label = self.candidates[i * self.m + slot]
                score = self.costs[i * self.m + slot] + self.prices[label]
                if score < lowest or not slot:
                    lowest, self.labels[i], self.slots[i] = score, <int32_t>label, <int32_t>slot
        self.starts = self.group(self.labels, 1, self.n, k, &self.members)
        self.nodes[k].excess, self.n_moves = -self.n, 1
        for label in range(k):
            size = self.starts[label + 1] - self.starts[label]
            self.nodes[label].flow = (
                self.high if self.prices[label] > 0 else self.low if self.prices[label] < 0
                else max(self.low, min(self.high, size))
            )
            self.nodes[label].excess = size - self.nodes[label].flow
            self.nodes[k].excess += self.nodes[label].flow

    cdef inline int32_t meld(self, int32_t a, int32_t b) noexcept:
        if not a or not b:
            return a | b
        if self.moves[b].cost < self.moves[a].cost:
            a, b = b, a
        self.moves[b].sibling, self.moves[a].child = self.moves[a].child, b
        return a

    cdef int32_t popped(self, int32_t top) noexcept:
        """The heap without its top: meld the children in pairs, and then the pairs."""
        cdef int32_t a = self.moves[top].child, b, rest, pairs = 0
        while a:
            b = self.moves[a].sibling
            rest = self.moves[b].sibling if b else 0
            a = self.meld(a, b)
            self.moves[a].sibling, pairs = pairs, a
            a = rest
        while pairs:
            rest = self.moves[pairs].sibling
            a, pairs = self.meld(a, pairs), rest
        return a

    cdef int offer(self, Py_ssize_t i) except -1:
        """List the moves of a row from its cluster."""
        cdef Node *node = self.nodes + self.labels[i]
        cdef Py_ssize_t slot, place, target
        for slot in range(self.m):
            target = self.candidates[i * self.m + slot]
            if target == self.labels[i]:
                continue
            place = self.arc_to[target]
            if place >= node.n_arcs or node.arcs[place].target != target:
                place = 0
                while place < node.n_arcs and node.arcs[place].target != target:
                    place += 1
                self.arc_to[target] = place
            if place == node.n_arcs:
                node.arcs = <Arc *>grown(node.arcs, place, &node.room, sizeof(Arc))
                node.arcs[place], node.n_arcs = Arc(<int32_t>target, 0), place + 1
            self.moves = <Move *>grown(self.moves, self.n_moves, &self.move_room, sizeof(Move))
            self.moves[self.n_moves] = Move(
                self.costs[i * self.m + slot] - self.costs[i * self.m + self.slots[i]],
                <int32_t>i, <int32_t>slot, 0, 0,
            )
            node.arcs[place].heap = self.meld(node.arcs[place].heap, <int32_t>self.n_moves)
            self.n_moves += 1
        return 0

    cdef int relax(self, Py_ssize_t source, Py_ssize_t target, double cost, int32_t move) except -1:
        cdef Node *node = self.nodes + target
        cdef Py_ssize_t place = self.n_queued
        cdef double distance = self.nodes[source].distance + max(
            cost + self.prices[target] - self.prices[source], 0
        )
        if node.reached == self.searches and node.distance <= distance:
            return 0
        node.reached, node.distance = self.searches, distance
        node.source, node.move = <int32_t>source, move
        self.queue = <Entry *>grown(self.queue, place, &self.queue_room, sizeof(Entry))
        while place and self.queue[(place - 1) // 2].distance > distance:
            self.queue[place], place = self.queue[(place - 1) // 2], (place - 1) // 2
        self.queue[place] = Entry(distance, target)
        self.n_queued += 1
        return 0

    cdef Py_ssize_t dequeue(self) noexcept:
        cdef Py_ssize_t top = self.queue[0].node, place = 0, child = 1
        self.n_queued -= 1
        cdef Entry last = self.queue[self.n_queued]
        while child < self.n_queued:
            child += self.queue[child + 1].distance < self.queue[child].distance
            if self.queue[child].distance >= last.distance:
                break
            self.queue[place], place, child = self.queue[child], child, 2 * child + 1
        self.queue[place] = last
        return top

    cdef int expand(self, Py_ssize_t label) except -1:
        cdef Node *node = self.nodes + label
        cdef Py_ssize_t place
        cdef Arc *arc
        if label == self.k:
            for place in range(self.k):
                if self.nodes[place].flow > self.low:
                    self.relax(label, place, 0, 0)
            return 0
        if node.flow < self.high:
            self.relax(label, self.k, 0, 0)
        if not node.listed:
            node.listed = True
            for place in range(self.starts[label], self.starts[label + 1]):
                self.offer(self.members[place])
        for place in range(node.n_arcs):
            arc = node.arcs + place
            if self.nodes[arc.target].settled == self.searches:
                continue
            while arc.heap and self.labels[self.moves[arc.heap].row] != label:
                arc.heap = self.popped(arc.heap)
            if arc.heap:
                self.relax(label, arc.target, self.moves[arc.heap].cost, arc.heap)
        return 0

    cdef int augment(self, Py_ssize_t start) except -1:
        """Send one row's worth from a node with excess to the nearest that lacks some."""
        cdef Py_ssize_t place, source, at = start, count = 0
        cdef Move move
        self.searches, self.n_queued = self.searches + 1, 0
        self.nodes[start].reached, self.nodes[start].distance = self.searches, 0
        while self.nodes[at].excess >= 0:
            if self.nodes[at].settled != self.searches:
                self.nodes[at].settled, self.visited[count] = self.searches, at
                count += 1
                self.expand(at)
            if not self.n_queued:
                raise ValueError("the candidates hold no assignment within the limits")
            at = self.dequeue()
        for place in range(count):
            source = self.visited[place]
            self.prices[source] += self.nodes[at].distance - self.nodes[source].distance
        self.nodes[start].excess -= 1
        self.nodes[at].excess += 1
        while at != start:
            source = self.nodes[at].source
            if at == self.k:
                self.nodes[source].flow += 1
            elif source == self.k:
                self.nodes[at].flow -= 1
            else:
                move = self.moves[self.nodes[at].move]
                self.labels[move.row], self.slots[move.row] = <int32_t>at, move.slot
                self.offer(move.row)
            at = source
        return 0


def assign_within(candidates, costs, prices, Py_ssize_t low, Py_ssize_t high):
    """Which of its m `candidates` each row takes, so that each cluster has `low` to `high` rows
    at the least total of `costs`. The nearer `prices` are to those returned, the quicker.
    """
    cdef Flow flow = Flow.__new__(Flow)
    cdef Py_ssize_t label, n = len(candidates), m = candidates.shape[1], k = len(prices)
    if not (m and n < 1 << 31 and 0 <= low <= high and np.min(candidates, initial=0) >= 0):
        raise ValueError("every row needs candidates, and the limits must be in order")
    prices, slots = np.append(prices, 0.0), np.empty(n, np.int32)
    flow.n, flow.k, flow.m, flow.low, flow.high = n, k, m, low, high
    flow.candidates, flow.costs = labels_of(candidates, n * m, k), doubles_of(costs, n * m)
    flow.prices, flow.slots = doubles_of(prices, k + 1), <int32_t *>address(slots, 4, b"il", n)
    flow.labels = <int32_t *>flow.take(4 * n)
    flow.arc_to = <Py_ssize_t *>flow.zeros(k * sizeof(Py_ssize_t))
    flow.visited = <Py_ssize_t *>flow.take((k + 1) * sizeof(Py_ssize_t))
    flow.nodes = <Node *>flow.zeros((k + 1) * sizeof(Node))
    flow.start()
    for label in range(k + 1):
        while flow.nodes[label].excess > 0:
            flow.augment(label)
            PyErr_CheckSignals()
    prices = prices[:k] - prices[k]
    for label in range(k):  # exactly, whatever was lost in rounding
        if low < flow.nodes[label].flow < high:
            prices[label] = 0
    return slots, prices
