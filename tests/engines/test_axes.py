import numpy as np
import pytest

from partita.engines.axes import principal_axes


@pytest.mark.parametrize("width", [3, 200])
def test_axes_and_spreads_are_those_of_the_svd(width):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, width)) * np.append([30, 10], np.ones(width - 2))
    points = points @ np.linalg.qr(rng.normal(size=(width, width)))[0]
    axes, spreads = principal_axes(points, 2, rng)
    _, values, vectors = np.linalg.svd(points, full_matrices=False)
    np.testing.assert_allclose(spreads, values[:2] / 300**0.5, rtol=1e-4)
    np.testing.assert_allclose(np.abs(axes @ vectors[:2].T), np.eye(2), atol=1e-3)


@pytest.mark.parametrize("width", [1, 5, 200])
def test_axes_with_no_spread_are_left_out(width):
    line = np.arange(-2.0, 3)[:, None] * np.ones(width)
    axes, spreads = principal_axes(line, 2, np.random.default_rng(0))
    np.testing.assert_allclose(axes * spreads, np.full((1, width), 2**0.5))
    assert not len(principal_axes(0 * line, 2, np.random.default_rng(0))[0])
