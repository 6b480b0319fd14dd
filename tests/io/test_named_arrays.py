import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import daskproto as dp
from tests.io.reading import stored_rows

CODES = np.array([1, 5, -1, 2, 7, 1], np.int8)
LEVELS = ["water", "urban", None, "forest", "7", "water"]
FLAGS = {"flag_values": [1, 2, 5], "flag_meanings": "water forest urban"}
HEIGHTS = np.array([0.5, 9.5, 3.5, 4.5, 8.5, 1.5])


def dataset(**attributes):
    cover = ("site", CODES, FLAGS | {"_FillValue": -1} | attributes)
    return xr.Dataset(
        {"cover": cover, "height": ("site", HEIGHTS)}, {"site": np.array(list("abcdef"), object)}
    )


def saved(zarr_format=3):
    dataset().to_zarr("own", consolidated=False, zarr_format=zarr_format)
    return "own"


def bare_group():
    group = zarr.open_group("own")
    group.create_array("cover", data=CODES, attributes=FLAGS | {"missing_value": -1})
    group.create_array("height", data=HEIGHTS)
    return group


SOURCES = {
    "undecoded": dataset,
    "decoded": lambda: xr.decode_cf(dataset()),
    "values as text": lambda: dataset(flag_values="1, 2, 5"),
    "dask": lambda: dataset().chunk(site=4),
    "lazy": lambda: xr.open_zarr(saved(), consolidated=False, chunks=None),
    "zarr 3": saved,
    "zarr 2": lambda: saved(2),
    "no dimensions": bare_group,
}


def levels_of(source):
    return [None if pd.isna(level) else level for level in stored_rows(source, chunk_rows=2)["cover"]]


@pytest.mark.parametrize("kind", SOURCES)
def test_flags_are_named_categories(kind):
    source = SOURCES[kind]()
    assert levels_of(source) == LEVELS
    weights = [1, 2, 3, 1, 2, 3]
    frame = pd.DataFrame({"cover": LEVELS, "height": HEIGHTS})
    expected = dp.KPrototypes(2, random_state=0).fit(frame, sample_weight=weights)
    model = dp.KPrototypes(2, random_state=0).fit(source, sample_weight=weights)
    assert model.roles_["cover"] == "categorical"
    assert model.cost_ == pytest.approx(expected.cost_)
    assert np.asarray(expected.predict(source)).tolist() == expected.labels_.tolist()


def test_bit_flags_are_named_by_all_that_are_set():
    source = dataset(flag_masks=[1, 2, 4], flag_values=None, flag_meanings="wet cold dark")
    assert levels_of(source) == ["wet", "wet dark", None, "cold", "wet cold dark", "wet"]


def test_flags_and_meanings_must_pair_up():
    with pytest.raises(ValueError, match="'cover' has 3 flags, but 4 flag_meanings"):
        stored_rows(dataset(flag_meanings="open water forest urban"))


def test_flags_that_are_wanted_as_numbers_keep_their_codes():
    store = dp.ingest(dataset(), "store", numeric=["cover"])
    assert store.to_dask_arrays()["cover"].compute().tolist() == CODES.tolist()


@pytest.mark.parametrize("kind", ["undecoded", "dask", "lazy", "zarr 3"])
def test_an_index_can_be_the_key(kind):
    source = SOURCES[kind]()
    dp.KPrototypes(2, key="site").fit(source).write_labels(source, "labels.csv")
    assert pd.read_csv("labels.csv")["site"].tolist() == list("abcdef")


def test_dates_and_levels_of_an_index_can_be_the_key():
    days = pd.date_range("2024-01-01", periods=2)
    grid = xr.Dataset({"height": (("day", "x"), HEIGHTS.reshape(2, 3))}, {"day": days, "x": [7, 8, 9]})
    found = stored_rows(grid.stack(row=["day", "x"]), key=["day", "x"])
    assert found["day"].tolist() == days.repeat(3).tolist()
    assert found["x"].tolist() == [7, 8, 9, 7, 8, 9]


def test_labels_are_lazy_until_a_dataset_is_loaded():
    source = SOURCES["lazy"]()
    assert isinstance(dp.KPrototypes(2).fit(source).labels_, da.Array)
    assert isinstance(dp.KPrototypes(2).fit(source.load()).labels_, np.ndarray)
