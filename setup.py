"""Build each ``ext/_name.pyx`` as ``partita.kernels._name``, for the stable ABI."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# No fused multiply-adds unless a kernel asks for one: exact sums and exact distances rely on
# every operation rounding as written. Vector instruction sets are switched on per file.
if sys.platform == "win32":
    FLAGS = ["/O2", "/fp:precise", "/std:c11"]
else:
    FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("ext").glob(pattern))


def extension(source: str) -> Extension:
    name = Path(source).stem
    vectors = name == "_core"
    return Extension(
        f"partita.kernels.{name}",
        [source, *(files("simd/*.c") if vectors else [])],
        depends=files("simd/*.h"),
        include_dirs=["ext"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        extra_compile_args=FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in files("*.pyx")],
        build_dir="build/cython",
        include_path=["ext"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
