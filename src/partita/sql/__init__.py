"""SQL that reads a database's cells as the reader reads a file's, in each dialect."""

from partita.sql.cells import Cells
from partita.sql.dialects import DIALECTS, READABLE, Dialect
from partita.sql.terms import case, joined, number
