"""The Python face of the compiled kernels. Nothing else imports the extension modules."""

from partita.kernels import _bitsets as bitsets
from partita.kernels import _genetic as genetic
from partita.kernels import _scale as scaling
from partita.kernels import _splits as splits
from partita.kernels import _votes as votes
from partita.kernels._core import (
    EM,
    Assignment,
    Grid,
    Lloyd,
    MixedRows,
    Partition,
    Relocation,
    Rows,
    Scorer,
    Sums,
    TrainingRows,
    available_kernels,
    cluster_distances,
    kernel_name,
    product,
    seed_rows,
    whitener,
)
from partita.kernels.dispatch import honour_environment, use_kernel
from partita.kernels.matrix import LARGEST, Extent, as_matrix, as_weights
from partita.kernels.passes import distances, group_means, nearest, squared_errors
from partita.kernels.pool import BlockPool
from partita.kernels.sampling import (
    even_steps,
    hash_order,
    importance_sample,
    row_hashes,
    sample_rows,
)

honour_environment()
