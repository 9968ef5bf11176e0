# The choice among the vector kernels.

from libc.string cimport strcmp, strncmp

cdef const pt_kernels *simd = pt_available(0)


def available_kernels():
    """The names of the kernels that this CPU can run, best first."""
    names = []
    while pt_available(len(names)) != NULL:
        names.append(pt_available(len(names)).name.decode())
    return names


def select_kernel(name):
    """Use these kernels from now on. No fit may be under way."""
    global simd
    simd = pt_available(available_kernels().index(name))


cdef const pt_kernels *kernels_for(Py_ssize_t lanes) noexcept:
    """Up to 8 lanes fill an AVX2 vector, which moves half the bytes that one of AVX-512 would."""
    cdef int index = 0
    if lanes > 8 or strncmp(simd.name, b"avx512", 6):
        return simd
    while strcmp(pt_available(index).name, b"avx2"):
        index += 1
    return pt_available(index)


def kernel_name():
    return simd.name.decode()


def kernel_address():
    """Where the table of kernels in use lies, for the other extensions."""
    return <uintptr_t>simd
