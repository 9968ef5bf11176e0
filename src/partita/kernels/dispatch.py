"""Which vector kernels run: the CPU's best, unless ``PARTITA_KERNEL`` names others."""

import os

from partita.errors import InputError
from partita.kernels._core import available_kernels, select_kernel


def use_kernel(name: str) -> None:
    """Use the best kernels of a family, such as ``avx512``, or just these, as ``avx512-bw``."""
    available = available_kernels()
    for candidate in available:
        if name in (candidate, candidate.partition("-")[0]):
            select_kernel(candidate)
            return
    raise InputError(
        f"PARTITA_KERNEL={name} cannot run on this CPU; choose from {', '.join(available)}"
    )


def honour_environment() -> None:
    if name := os.environ.get("PARTITA_KERNEL", "").strip().lower():
        use_kernel(name)
