import numpy as np
import pytest

from partita.kernels import EM, MixedRows, Scorer, TrainingRows, bisect, product, whitener

pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize("shape", [(1, 1, 1), (13, 7, 5), (9, 300, 33), (40, 3, 70), (0, 4, 2)])
def test_product_is_numpys(shape):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=shape[:2]).astype("f4"), rng.normal(size=shape[1:])
    for left in a, np.asfortranarray(a):
        np.testing.assert_allclose(product(left, b), a @ b, atol=1e-4)


def test_whitener_whitens_or_refuses():
    root = np.random.default_rng(0).normal(size=(6, 6))
    W = whitener(root @ root.T)
    np.testing.assert_allclose(W @ root @ root.T @ W.T, np.eye(6), atol=1e-9)
    with pytest.raises(ValueError, match="positive definite"):
        whitener(np.ones((2, 2)))


@pytest.mark.parametrize("d", [1, 7, 40])
def test_bisecting_finds_each_clusters_two_halves(d):
    rng = np.random.default_rng(d)
    labels, halves = rng.integers(3, size=300), rng.random(300) < 0.3
    axes = rng.normal(size=(3, d))
    X = 100 * labels[:, None] + 9 * np.sign(axes)[labels] * halves[:, None]
    X = (X + rng.normal(size=(300, d)) * (labels[:, None] < 2)).astype("f4")
    X[labels == 2] = 7  # equal rows, and the last cluster is empty
    saved, errors, sides = bisect(np.asfortranarray(X), labels, 4)
    for label in 0, 1:
        own, half = X[labels == label].astype(float), halves[labels == label]
        assert len(set(sides[labels == label] ^ half)) == 1
        left = sum(len(part) * part.var(axis=0).sum() for part in (own[half], own[~half]))
        assert errors[label] == pytest.approx(own.var(axis=0).sum(), 1e-4)
        assert saved[label] == pytest.approx(len(own) * errors[label] - left, 1e-3)
    assert saved[2:].tolist() == errors[2:].tolist() == [0, 0]


def costs_in_numpy(parameters, numbers, levels):
    """A gap counts as the component's mean, and widens the residuals that depend on it."""
    shares, means, variances, chances, slopes, pooled, spreads, rounding, weights = parameters
    slopes, gaps = slopes if slopes.size else np.eye(len(means)), np.isnan(numbers)
    residuals = np.nan_to_num(numbers[:, :, None] - means).swapaxes(1, 2) @ slopes.T
    wider = (1 + (gaps * spreads) @ (slopes**2).T / pooled)[:, None]
    terms = weights * (np.log(variances.T) + (residuals**2 / wider + rounding) / variances.T)
    costs = ((terms + np.log(wider)) * ~gaps[:, None]).sum(axis=2) / 2
    return costs - shares - np.vstack([chances, 0 * shares])[levels].sum(axis=1)


def mixed(n, d, k, gaps):
    rng = np.random.default_rng(d + k)
    labels = (np.arange(n) % k).astype(np.int32)
    numbers = rng.normal(size=(k, d))[labels] + 0.3 * rng.normal(size=(n, d))
    numbers += 0.3 * rng.normal(size=(n, 1))
    numbers[rng.random((n, d)) < gaps] = np.nan
    levels = np.stack([labels % 3, 3 + rng.integers(2, size=n)], axis=1)
    levels[rng.random((n, 2)) < gaps] = 5
    return numbers, levels, labels


@pytest.mark.parametrize("correlated", [True, False])
@pytest.mark.parametrize(
    ("d", "k", "gaps"),
    [(1, 2, 0), (5, 3, 0.2), (20, 8, 0.1), (9, 9, 0.1), (40, 17, 0.05), (3, 35, 0)],
)
def test_costs_and_likelihood_are_numpys(d, k, gaps, correlated):
    numbers, levels, labels = mixed(700, d, k, gaps)
    rows = TrainingRows(numbers, levels, [3, 2], [1, 1], [0.01] * d, [1.0] * (d + 2), correlated)
    em = EM(rows, labels, k).run(3)
    expected = costs_in_numpy(em.parameters, numbers, levels)
    found = Scorer(em.parameters).costs_of(MixedRows(numbers, levels, 5))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-2)
    assert em.likelihood == pytest.approx(np.logaddexp.reduce(-expected, axis=1).sum(), abs=1)


def test_em_recovers_known_parameters_and_ignores_a_noise_column():
    rng = np.random.default_rng(0)
    group = (rng.random(20_000) < 0.3).astype(np.int32)
    numbers = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 20_000)
    numbers[:, 0] += 5 * group
    rows = TrainingRows(numbers, np.empty((20_000, 0)), [], [], [0, 0], [1, 1], True)
    shares, means, _, _, slopes, *_ = (
        EM(rows, (numbers[:, 0] > 1).astype("i4"), 2).run(60, 0).parameters
    )
    np.testing.assert_allclose(np.exp(shares), [0.7, 0.3], atol=0.01)
    np.testing.assert_allclose(means[0], [0, 5], atol=0.05)
    assert means[1, 0] == means[1, 1]
    assert slopes[1, 0] == pytest.approx(-0.5, abs=0.03)


def test_indices_are_checked():
    with pytest.raises(ValueError, match="out of range"):
        MixedRows(np.zeros((2, 1)), np.array([[0], [4]]), 3)
