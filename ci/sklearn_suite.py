"""Run the installed scikit-learn's own k-means tests on partita's KMeans.

As a pytest plugin, this swaps the class and counts the cases that build one.
"""

import functools
import os
import sys
from collections import Counter

import pytest
import sklearn.cluster

import partita

LEAST = 130  # of the 168 such cases in scikit-learn 1.9.1
built, passed, failed = [], [], Counter()


@functools.wraps(construct := partita.KMeans.__init__)
def counted(*args, **kwargs):
    built.append(True)
    construct(*args, **kwargs)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    built.clear()
    try:
        result = yield
    except BaseException:
        failed[item.originalname] += bool(built)
        raise
    passed.extend([item.name] if built else [])
    return result


if __name__ == "__main__":
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    sklearn.cluster.KMeans, partita.KMeans.__init__ = partita.KMeans, counted
    options = ["--pyargs", "sklearn.cluster.tests.test_k_means", "-qq", "--tb=no", "-rN"]
    pytest.main(
        [*options, "-c", "/dev/null", "-p", "no:cacheprovider", "-Wignore"], [sys.modules[__name__]]
    )
    for name, count in (+failed).items():
        print(f"{count:3} fail in {name}")
    print(f"{len(passed)} of the {len(passed) + failed.total()} cases that build a KMeans pass")
    sys.exit(len(passed) < LEAST)
