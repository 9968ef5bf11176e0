# The choice among the vector kernels.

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


def kernel_name():
    return simd.name.decode()


def kernel_address():
    """Where the table of kernels in use lies, for the other extensions."""
    return <uintptr_t>simd
