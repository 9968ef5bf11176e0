"""The Python face of the compiled kernels: nearest centres, exact sums, threads."""

from partita.kernels._core import (
    Grid,
    Lloyd,
    Partition,
    Relocation,
    Rows,
    Source,
    Sums,
    available_kernels,
    cluster_distances,
    kernel_name,
    seed_rows,
)
from partita.kernels.dispatch import honour_environment, use_kernel
from partita.kernels.matrix import Extent, as_matrix, as_weights, refuse_values
from partita.kernels.passes import (
    distances,
    group_means,
    hash_order,
    nearest,
    row_hashes,
    sample_rows,
    squared_errors,
)
from partita.kernels.pool import BlockPool

__all__ = [
    "BlockPool",
    "Extent",
    "Grid",
    "Lloyd",
    "Partition",
    "Relocation",
    "Rows",
    "Source",
    "Sums",
    "as_matrix",
    "as_weights",
    "available_kernels",
    "cluster_distances",
    "distances",
    "group_means",
    "hash_order",
    "kernel_name",
    "nearest",
    "refuse_values",
    "row_hashes",
    "sample_rows",
    "seed_rows",
    "squared_errors",
    "use_kernel",
]

honour_environment()
