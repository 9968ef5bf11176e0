"""Views of a result: text, HTML, worksheets and Matplotlib plots. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_EXPORTS = {
    "terminal": ["text"],
    "page": ["html", "notebook", "write_html"],
    "workbook": ["sheets"],
    "plots": ["plot_column", "plot_k_curve", "plot_map", "plot_u_matrix"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from partita.report.page import html as html
    from partita.report.page import notebook as notebook
    from partita.report.page import write_html as write_html
    from partita.report.plots import plot_column as plot_column
    from partita.report.plots import plot_k_curve as plot_k_curve
    from partita.report.plots import plot_map as plot_map
    from partita.report.plots import plot_u_matrix as plot_u_matrix
    from partita.report.terminal import text as text
    from partita.report.workbook import sheets as sheets


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
