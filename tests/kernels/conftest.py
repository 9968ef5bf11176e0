import pytest

from partita import kernels


@pytest.fixture(params=kernels.available_kernels())
def kernel(request):
    """Run the test on each set of kernels that this CPU has."""
    before = kernels.kernel_name()
    kernels.use_kernel(request.param)
    yield request.param
    kernels.use_kernel(before)
