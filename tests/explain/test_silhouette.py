import numpy as np
import pytest
from sklearn.metrics import silhouette_score

import daskproto as dp
from tests import naive
from tests.tables import Classic, blobs


@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_pairwise_definition(seed):
    frame = blobs(300, seed=seed, spread=2, missing=0.15 * (seed % 2))
    frame.loc[0, "x0"] = 500  # a cluster of one row
    weights = np.random.default_rng(seed).choice([0, 0.5, 1, 3], 300) if seed > 1 else np.ones(300)
    model = Classic(5, chunk_rows=70, random_state=0).fit(frame)
    expected = naive.silhouette(frame, model.labels_, model.gamma_, None, weights)
    for table in (frame, dp.ingest(frame, "store", chunk_rows=70)):
        assert dp.silhouette_score(model, table, weights) == pytest.approx(expected, abs=1e-5)


def test_on_numbers_it_is_scikit_learns():
    numbers = blobs(categories=0).to_numpy()
    model = Classic(3, scale=None).fit(numbers)
    assert dp.silhouette_score(model, numbers) == pytest.approx(
        silhouette_score(numbers, model.labels_, metric="sqeuclidean"), abs=1e-5
    )
    with pytest.raises(ValueError, match="at least 2 clusters"):
        dp.silhouette_score(model, numbers[:1])
