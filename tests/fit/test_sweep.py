import numpy as np
import pytest

import daskproto as dp
from daskproto.fit.choosing import rank
from tests.tables import blobs


def test_a_sweep_estimates_every_k_from_one_pass():
    frame = blobs(20_000, 6, numbers=5, spread=6)
    found = dp.sweep(dp.ingest(frame, "store", chunk_rows=4000), range(2, 10), refine=0, random_state=0)
    assert (found.best.n_clusters_, found.best.n_passes_, found.candidates[0], found.structured) == (
        6,
        2,
        6,
        True,
    )
    assert found.scores.index.tolist() == list(range(2, 10)) and "estimate" in repr(found)
    exact = [found.best.cost_, dp.silhouette_score(found.best, frame), found.best.sizes_.min()]
    np.testing.assert_allclose(
        found.scores.loc[6, ["cost", "silhouette", "smallest_cluster"]], exact, rtol=0.02
    )
    assert len(found.plot().axes) == 3


@pytest.mark.parametrize("n", [200, 8000])
@pytest.mark.parametrize("seed", range(3))
def test_columns_shuffled_apart_have_no_structure(n, seed, caplog):
    frame = blobs(n, seed=seed)
    assert dp.sweep(frame, range(2, 9), random_state=0).structured
    shuffled = frame.apply(np.random.default_rng(seed).permutation)
    assert not dp.sweep(shuffled, range(2, 9), random_state=0).structured
    assert "no more structure" in caplog.text


def test_an_elbow_beats_a_slightly_better_silhouette():
    ks, silhouettes = [2, 3, 4, 5, 6], [0.3, 0.52, 0.5, 0.4, 0.3]
    assert rank(ks, [100, 60, 40, 38, 36], silhouettes)[:3] == [4, 3, 5]
    assert rank(ks, [100, 60, 50, 42, 36], silhouettes)[:3] == [3, 4, 5]
