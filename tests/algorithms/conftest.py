import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Three plain groups of 300, 200 and 100 rows, shuffled; and their labels."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat([0, 1, 2], [300, 200, 100]))
    return 12 * np.eye(3, 4)[truth] + rng.normal(size=(600, 4)), truth
