"""Kernels with a quick path, against NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from daskproto.features.curves import Log
from daskproto.schema.levels import count_indices
from daskproto.solver.distances import cost_matrix
from daskproto.solver.kernels.arrays import Block, Metric
from daskproto.solver.kernels.index import describe_cells
from daskproto.solver.kernels.tiles import pack_codes
from daskproto.solver.kernels.widths import Indices
from daskproto.solver.points import Points
from daskproto.solver.seeding import coreset
from daskproto.solver.totals import totals_of
from daskproto.table.values import as_nullable, indices_of

LEVELS = 7


def random_points(rng, n_rows, n_numbers=5, n_categories=3):
    numbers = rng.normal(size=(n_rows, n_numbers)).astype(np.float32)
    numbers[: n_rows // 2][rng.random((n_rows // 2, n_numbers)) < 0.1] = np.nan
    codes = rng.integers(0, LEVELS, (n_rows, n_categories), np.uint16)
    return Points(numbers, codes, rng.choice([0, 0.5, 1, 3], n_rows))


def metric_of(weights, n_numbers=5):
    count = len(weights)
    runs, offsets = np.arange(count + 1, dtype=np.uint64), LEVELS * np.arange(count + 1)
    return Metric(
        np.float32(weights), runs, np.ones(count, np.uint16), offsets, np.zeros(n_numbers, np.float32)
    )


@pytest.mark.parametrize("run", [1, 30, 100, 1000])
@pytest.mark.parametrize("n_numbers", [0, 5, 8, 19])
def test_totals_are_right_however_long_a_cluster_runs(run, n_numbers):
    rng = np.random.default_rng(run)
    numbers, codes, weights = points = random_points(rng, 3001, n_numbers)
    labels = rng.integers(-1, 4, 3001, np.int32).repeat(run)[:3001]
    # A tile in which every row counts takes a path of its own.
    weights[1000:2000] += 1
    labels[1000:2000] %= 4
    block = points.block()
    totals = totals_of(block, np.resize(labels, block.weights.shape), 4, metric_of([1, 1, 1], n_numbers))
    loads = (labels == np.arange(4)[:, None]) * weights
    known = np.nan_to_num(numbers).astype(float)
    one_hot = np.eye(LEVELS)[codes].reshape(len(codes), -1)
    sums = [loads @ values for values in (np.isnan(numbers), known, known**2, one_hot)]
    for found, expected in zip(totals, [(loads > 0).sum(axis=1), loads.sum(axis=1), *sums], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 9])
@pytest.mark.parametrize("weights", [[0.3, 1.7, 0.01], [0, 5e6, 2e6], np.linspace(1e-3, 1, 5000)])
def test_rounded_weights_cost_what_they_say_and_nearly_the_same(k, weights):
    points, exact = (
        random_points(np.random.default_rng(k), 130, n_categories=len(weights)),
        metric_of(weights),
    )
    seeds = points.take(np.arange(k)).prototypes(exact)
    squares = np.nansum((points.numbers[:, None] - seeds.means) ** 2, axis=2)
    for metric in exact, exact.rounded():
        expected = squares + (points.codes[:, None] != seeds.modes) @ metric.weights.astype(float)
        np.testing.assert_allclose(cost_matrix(points.block(), seeds, metric), expected, 1e-4)
    np.testing.assert_allclose(exact.rounded().weights, weights, atol=sum(weights) / 2**14)


def test_a_coreset_has_the_far_rows_and_the_weight_of_all():
    rng = np.random.default_rng(0)
    points = random_points(rng, 200_000)
    far = np.flatnonzero(points.weights)[77::30_000]
    points.numbers[far] = 1e3
    rows, weights = coreset(points.block(), metric_of([1, 1, 1]), 1000, rng)
    assert set(far) <= set(rows) and points.weights[rows].all()
    assert weights.sum() == pytest.approx(points.weights.sum(), rel=0.02)


def test_compressing_is_arcsinh_at_any_size():
    sizes = np.r_[10 ** np.random.default_rng(0).uniform(-300, 300, 5000), np.linspace(0, 50, 5000), np.inf]
    values = np.r_[-sizes, sizes, np.nan]
    np.testing.assert_allclose(Log(3.0).forward(values), np.arcsinh(values / 3), rtol=2e-15)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint16, np.int32, np.int64])
def test_null_indices_are_minus_one_in_any_slice(dtype):
    codes = np.random.default_rng(0).integers(0, 4, 100).astype(dtype)
    array = pa.DictionaryArray.from_arrays(as_nullable(codes, codes != 3), ["a", "b", "c"])
    expected = np.where(codes == 3, -1, codes.astype(int))
    for rows in slice(None), slice(3, 50), slice(13, None), slice(7, 7):
        assert indices_of(array[rows]).tolist() == expected[rows].tolist()


def test_a_box_is_the_range_of_its_cell():
    rng = np.random.default_rng(0)
    values = rng.normal(size=610)
    order = rng.permutation(610).astype(np.uint32)
    values[order[:140]] = np.nan
    index = describe_cells(order, [values], [], 610, 128)
    cells = np.pad(values[order], (0, 30), "edge").reshape(-1, 128)
    np.testing.assert_array_equal(index.boxes[0].T, [np.fmin.reduce(cells, 1), np.fmax.reduce(cells, 1)])
    assert index.gaps[0].tolist() == np.isnan(cells).any(axis=1).tolist()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
@pytest.mark.parametrize("shuffled", [False, True])
def test_indices_of_any_width_are_packed_and_counted(dtype, shuffled):
    rng = np.random.default_rng(0)
    n_values = min(np.iinfo(dtype).max, 40_000)
    indices = rng.integers(-1, n_values, 201).astype(dtype)[1:]
    indices[::9] = -1
    lookup = (rng.permutation(n_values + 1) if shuffled else np.arange(n_values + 1)).astype(np.uint16)
    block = Block.blank(len(indices), 0, 1)
    pack_codes(Indices.of(indices), lookup, block, 0)
    assert block.codes.reshape(-1)[: len(indices)].tolist() == lookup[indices].tolist()
    expected = np.bincount(indices.astype(int) % (n_values + 1), minlength=n_values + 1)
    assert count_indices(indices, n_values).tolist() == expected.tolist()
