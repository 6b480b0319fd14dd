"""Files other than Parquet are opened together on an object store."""

from functools import partial

import pandas as pd
import pyreadstat
import pytest

from daskproto.table.runner import Runner
from daskproto.table.tree import join_lists
from tests.io.test_lakes import FIXED_REQUESTS, Traffic, opened

N_FILES = 8  # Arrow has this many threads to read the footers of Feather files
FILE_ROWS = 3
FRAME = pd.DataFrame({"x": [row + 0.5 for row in range(N_FILES * FILE_ROWS)], "kind": "a"})


@pytest.mark.parametrize(
    ("suffix", "write", "requests_a_file"),
    [
        ("csv", partial(pd.DataFrame.to_csv, index=False), 8),
        ("feather", pd.DataFrame.to_feather, 14),
        ("xlsx", partial(pd.DataFrame.to_excel, index=False), 8),
        ("sav", pyreadstat.write_sav, 2),
    ],
    ids=["csv", "feather", "xlsx", "sav"],
)
def test_files_are_opened_together(s3, tmp_path, suffix, write, requests_a_file):
    path = tmp_path / f"rows.{suffix}"
    for number in range(N_FILES):
        rows = FRAME[number * FILE_ROWS : (number + 1) * FILE_ROWS]
        write(rows.reset_index(drop=True), str(path))
        s3.fs.pipe_file(f"bucket/lake/{number}.{suffix}", path.read_bytes())

    def downloads_a_file(request):
        return request["REQUEST_METHOD"] == "GET" and request["PATH_INFO"].endswith(suffix)

    traffic = Traffic(s3, held=downloads_a_file, together=N_FILES)
    table = opened(s3)
    assert len(traffic.paths) <= requests_a_file * N_FILES + FIXED_REQUESTS
    assert traffic.most_waiting == N_FILES
    values = Runner(table).run("read", ["x"], lambda chunk: chunk.columns["x"].to_pylist(), join_lists)
    assert values == FRAME["x"].tolist()
