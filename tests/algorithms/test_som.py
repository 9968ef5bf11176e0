import numpy as np
import pytest

from partita import SOM, InputError
from partita.engines.som.lattice import TOPOLOGIES, Lattice


def map_of(weights, topology="rectangular"):
    weights, som = np.array(weights, float), SOM()
    shape = weights.shape[:2]
    som.set_state(
        {
            "weights": weights.tolist(),
            "topology": topology,
            "hits": np.zeros(shape),
            "unit_labels": np.arange(np.prod(shape)).reshape(shape),
            "quantisation_error": 0,
            "topographic_error": 0,
        }
    )
    return som


@pytest.mark.parametrize(("shape", "count"), [((3, 4), 23), ((4, 3), 23), ((1, 5), 4), ((5, 1), 4)])
def test_hexagonal_neighbours(shape, count):
    lattice = Lattice(*shape, "hexagonal")
    assert len(lattice.pairs()) == count
    assert lattice.adjacent(*np.triu_indices(lattice.size, 1)).sum() == count


def test_rectangular_units_share_four_sides_and_touch_eight_others():
    lattice = Lattice(3, 4, "rectangular")
    assert len(lattice.pairs()) == 17
    assert lattice.adjacent(*np.triu_indices(12, 1)).sum() == 17 + 12


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_errors_and_u_matrix_by_hand(topology):
    som = map_of([[[0], [10], [1]]], topology)
    assert som.topographic_error([[0.4], [9]]) == 0.5
    assert som.quantisation_error([[0.4], [9]]) == pytest.approx(0.7)
    assert som.u_matrix_.tolist() == [[10, 9.5, 9]]


@pytest.mark.parametrize("shape", [(3, 4), (5, 1), (1, 5)])
def test_the_start_lies_on_the_principal_line(shape):
    direction = np.array([1, 2, 2])
    X = 100.0 + np.arange(-2, 3)[:, None] * direction
    units = SOM(shape, epochs=0).fit(X).weights_.reshape(-1, 3) - 100
    np.testing.assert_allclose(units, units[:, :1] * direction, atol=1e-9)
    assert np.ptp(units[:, 0]) > 4
    assert len(np.unique(units[:, 0].round(6))) == len(units)


def test_the_longer_side_starts_along_the_wider_axis():
    X = np.random.default_rng(0).normal(size=(2000, 3)) * [0.1, 9, 3]
    weights = SOM((4, 7), epochs=0).fit(X).weights_
    assert np.abs(weights[0, -1] - weights[0, 0]).argmax() == 1
    assert np.abs(weights[-1, 0] - weights[0, 0]).argmax() == 2


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("shape", [(3, 5), (4, 2), (1, 1)])
def test_an_epoch_is_the_textbook_batch_update(topology, shape):
    X = np.random.default_rng(0).random((200, 3))
    start = SOM(shape, epochs=0, topology=topology).fit(X)
    down, across = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
    if topology == "hexagonal":
        down, across = down * 3**0.5 / 2, across + down % 2 / 2
    squared = np.subtract.outer(down, down) ** 2 + np.subtract.outer(across, across) ** 2
    pulls = np.exp(-squared / 2 / 0.8**2)[:, start.labels_]
    trained = SOM(shape, epochs=1, topology=topology, radius=0.8).fit(X)
    expected = pulls @ X / pulls.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(trained.weights_, expected.reshape(*shape, 3))


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_a_map_of_a_square_is_ordered_and_labels_rows_by_unit(topology):
    X = np.random.default_rng(0).random((3000, 2))
    som = SOM((6, 8), topology=topology).fit(X)
    apart = np.linalg.norm(X[:, None] - som.weights_.reshape(48, 2), axis=2)
    assert np.array_equal(som.labels_, apart.argmin(axis=1))
    assert np.array_equal(som.hits_.ravel(), np.bincount(som.labels_, minlength=48))
    assert som.quantisation_error_ == pytest.approx(apart.min(axis=1).mean())
    assert som.quantisation_error_ < 0.06  # a perfect grid of 48 gives 0.056
    assert som.topographic_error_ == som.topographic_error(X) < 0.05


def test_the_default_map_grows_with_k():
    X = np.random.default_rng(0).random((2000, 2))
    som = SOM(n_clusters=100).fit(X)
    assert (som.weights_.shape, som.n_clusters_) == ((20, 20, 2), 100)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"shape": (1000, 1000)}, "too large"),
        ({"shape": (0, 3)}, "each side"),
        ({"shape": 5}, "rows and columns"),
        ({"shape": (2, 2), "n_clusters": 5}, "larger shape"),
        ({"topology": "hexagonl"}, "did you mean 'hexagonal'"),
        ({"epochs": -1}, "epochs"),
        ({"radius": 0}, "radius"),
    ],
)
def test_refusals(params, message):
    with pytest.raises(InputError, match=message):
        SOM(**params).fit(np.eye(9))
