import pickle

import numpy as np
import pytest

import daskproto as dp
from daskproto.fit.select_k import rank, unlike
from daskproto.model.model import Scores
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


def scores(cost, silhouette, smallest=(30,) * 5, stability=(1,) * 5, gain=(0.5, 0.6, 0.6, 0.6, 0.6)):
    return Scores([2, 3, 4, 5, 6], cost, silhouette, smallest, [], True, stability, gain)


def test_a_plain_k_wins_unless_it_has_a_tiny_or_unstable_cluster():
    elbow = [100, 60, 40, 38, 36], [0.3, 0.52, 0.5, 0.4, 0.3]
    assert rank(scores(*elbow), 100)[0] == 4
    assert rank(scores(*elbow, smallest=[30, 30, 1, 1, 1]), 100)[0] == 3
    assert rank(scores(*elbow, stability=[1, 1, 0.5, 1, 1]), 100)[0] == 3


def test_without_a_plain_k_the_gain_says_how_far_to_go():
    smooth = [100, 80, 65, 54, 46], [0.4, 0.3, 0.3, 0.3, 0.3]
    assert rank(scores(*smooth, gain=[0.1, 0.15, 0.2, 0.4, 0.5]), 100)[0] == 5
    assert rank(scores(*smooth, gain=[0.5, 0.4, 0.3, 0.2, 0.1]), 100)[0] == 3
    assert rank(scores(smooth[0], [0.8, 0.5, 0.4, 0.3, 0.3]), 100)[0] == 2


def test_candidates_differ():
    assert unlike([10, 11, 9, 4, 12, 2]) == [10, 4, 2]
    assert unlike([10, 11]) == [10, 11]


@pytest.mark.parametrize("chunk_rows", [None, 700])
@pytest.mark.parametrize("k", [2, 5, 12])
def test_auto_finds_a_planted_k(k, chunk_rows):
    frame = blobs(3000, k, numbers=6, categories=4, spread=8)
    assert dp.KPrototypes("auto", chunk_rows=chunk_rows, random_state=0).fit(frame).n_clusters_ == k


def test_a_sweep_gives_any_of_its_models_and_pickles_without_its_table():
    found = dp.sweep(blobs(), range(2, 7), random_state=0)
    assert found[found.candidates[0]] is found.best
    assert (found[6].n_clusters_, len(found[6].labels_)) == (6, 2000)
    assert {"stability", "gain"} < set(found.scores)
    with pytest.raises(KeyError, match="not 9"):
        found[9]
    with pytest.raises(ValueError, match="holds no table"):
        pickle.loads(pickle.dumps(found))[5]
