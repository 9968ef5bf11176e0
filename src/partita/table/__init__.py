"""Files and frames become typed columns, and those a numeric matrix."""

from partita.table.columns import DEFAULT_NA, Column, Table, format_value
from partita.table.dataset import Dataset
from partita.table.drift import Drift
from partita.table.encode.encoder import Encoder
from partita.table.encode.scaling import SCALES
from partita.table.layout import Layout
from partita.table.options import ReadOptions
from partita.table.outliers import OutlyingCell, outlying_cells
from partita.table.schema import schema_text
from partita.table.source import Source, as_table, open_source
from partita.table.write.atomic import atomic_write
