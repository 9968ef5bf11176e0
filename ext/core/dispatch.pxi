# The choice among the vector kernels.

# Asking the CPU takes tens of microseconds in a virtual machine, so it is done once.
cdef dict TABLES = {}  # their addresses by name, best first
while pt_available(len(TABLES)) != NULL:
    TABLES[pt_available(len(TABLES)).name.decode()] = <uintptr_t>pt_available(len(TABLES))

cdef const pt_kernels *simd
cdef const pt_kernels *narrow_simd


def available_kernels():
    """The names of the kernels that this CPU can run, best first."""
    return list(TABLES)


def select_kernel(name):
    """Use these kernels from now on. No fit may be under way."""
    global simd, narrow_simd
    simd = <const pt_kernels *><uintptr_t>TABLES[name]
    narrow_simd = <const pt_kernels *><uintptr_t>TABLES["avx2" if "avx512" in name else name]


select_kernel(available_kernels()[0])


cdef inline const pt_kernels *kernels_for(Py_ssize_t lanes) noexcept:
    """Up to 8 lanes fill an AVX2 vector, which moves half the bytes that one of AVX-512 would."""
    return simd if lanes > 8 else narrow_simd


def kernel_name():
    return simd.name.decode()


def kernel_address():
    """Where the table of kernels in use lies, for the other extensions."""
    return <uintptr_t>simd
