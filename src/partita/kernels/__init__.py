"""The Python face of the compiled kernels. Nothing else imports the extension modules."""

from partita.kernels import _bitsets as bitsets
from partita.kernels import _genetic as genetic
from partita.kernels import _scale as scaling
from partita.kernels import _splits as splits
from partita.kernels import _votes as votes
from partita.kernels._cells import Texts, quotes_are_paired, survey
from partita.kernels._core import (
    EM,
    Assignment,
    Grid,
    Lloyd,
    MiniBatch,
    MixedRows,
    Partition,
    Relocation,
    Rows,
    Scorer,
    Sums,
    TrainingRows,
    available_kernels,
    bisect,
    cluster_distances,
    kernel_name,
    product,
    rank_centers,
    seed_rows,
    whitener,
)
from partita.kernels._flow import assign_within
from partita.kernels._sparse import SparseClusters, SparseRows, move_centers
from partita.kernels.dispatch import honour_environment, use_kernel
from partita.kernels.matrix import (
    COMPACT,
    LARGEST,
    Extent,
    as_matrix,
    as_rows,
    as_weights,
    is_sparse,
)
from partita.kernels.passes import (
    distances,
    distances_from,
    group_means,
    labelled,
    measured,
    nearest,
    ranked,
    squared_errors,
)
from partita.kernels.pool import BlockPool
from partita.kernels.sampling import (
    even_steps,
    hash_order,
    importance_sample,
    row_hashes,
    sample_rows,
)

honour_environment()
