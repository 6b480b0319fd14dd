"""Files to stores."""

import logging
import threading
from argparse import Namespace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import daskproto as dp

from .measuring import in_new_process, race, scratch, show, target, warm_up
from .workloads import noise, write_parquet


def ingest(options: Namespace) -> None:
    """Parquet and CSV of 10M rows, 5 + 5 columns, to a store with its index; then ten times the rows."""
    warm_up()
    n_rows, rows = int(1e7 * options.size), []
    with scratch(25 * options.size) as folder:
        for count in (n_rows, 10 * n_rows):
            parquet = write_parquet(
                folder / "table.parquet", lambda *size, **seed: noise(*size, **seed).round(4), count
            )
            with (
                pq.ParquetFile(parquet) as file,
                pa.csv.CSVWriter(
                    folder / "table.csv",
                    file.schema_arrow,
                    write_options=pa.csv.WriteOptions(quoting_style="none"),
                ) as writer,
            ):
                for batch in file.iter_batches():
                    writer.write(batch)
            for kind, read in (("parquet", pd.read_parquet), ("csv", pd.read_csv)):
                path, store, row = (
                    str(folder / f"table.{kind}"),
                    str(folder / f"{kind}.zarr"),
                    {"format": kind, "rows": count},
                )
                if count == n_rows:
                    row |= race(
                        {
                            "ingest": partial(dp.ingest, path, store, overwrite=True),
                            "pandas": partial(read, path),
                        }
                    )
                row["new process"], row["peak GB"] = in_new_process(
                    f"dp.ingest({path!r}, {store!r}, overwrite=True)"
                )
                rows.append(row)
    results = show(rows)
    for kind, goal in (("parquet", 5), ("csv", 2)):
        small, large = results[results["format"] == kind].to_dict("records")
        target(f"{kind}, over pandas", small["ingest"] / small["pandas"], at_most=goal)
        target(f"{kind}, time at ten times the rows", large["new process"] / small["new process"], at_most=11)
        target(f"{kind}, memory at ten times the rows", large["peak GB"] / small["peak GB"], at_most=1.3)


def formats(options: Namespace) -> None:
    """Other formats of 5 + 5 columns to a store, beside their own library's read."""
    import pyreadstat

    warm_up()
    excel = partial(pd.read_excel, engine="calamine")
    cases = {
        "xlsx": (1e5, partial(pd.DataFrame.to_excel, index=False), excel),
        "ods": (3e4, partial(pd.DataFrame.to_excel, index=False), excel),
        "sav": (1e6, pyreadstat.write_sav, pyreadstat.read_sav),
        "dta": (1e6, pyreadstat.write_dta, pyreadstat.read_dta),
        "xpt": (1e6, pyreadstat.write_xport, pyreadstat.read_xport),
        "feather": (4e6, pd.DataFrame.to_feather, pd.read_feather),
    }
    for suffix, n_rows in {"gz": 2e6, "zip": 2e6, "bz2": 5e5, "xz": 5e5}.items():
        cases[f"csv.{suffix}"] = (n_rows, partial(pd.DataFrame.to_csv, index=False), pd.read_csv)
    rows = []
    with scratch(1) as folder:
        for suffix, (n_rows, write, read) in cases.items():
            frame, path = noise(int(n_rows * options.size)).round(4), str(folder / f"table.{suffix}")
            write(frame.astype(dict.fromkeys(frame.columns[5:], str)), path)
            store = partial(dp.ingest, path, folder / "store", overwrite=True)
            times = race({"ingest": store, "library": partial(read, path)}, 2)
            rows.append({"format": suffix, "rows": len(frame)} | times)
    for row in show(rows).itertuples():
        target(f"{row.format}, over its library", row.ingest / row.library, at_most=1.5)


def downloads(options: Namespace) -> None:
    """The bytes of one pass over Parquet on a loopback S3 server, against those of the columns needed."""
    import s3fs
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    backend, sent = create_backend_app("s3"), []

    def serve(request: dict[str, Any], respond: Any) -> list[bytes]:
        sent.append(len(body := b"".join(backend(request, respond))))
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    storage = {"key": "dummy", "secret": "dummy", "endpoint_url": f"http://127.0.0.1:{server.port}"}
    fs, frame = s3fs.S3FileSystem(**storage, client_kwargs={"region_name": "eu-west-1"}), noise(2_000_000)
    fs.mkdir("bucket")
    for group_rows, names in product((100_000, 2**20), (list(frame), ["x0", "x3", "c2"])):
        fs.pipe_file("bucket/table.parquet", data := frame.to_parquet(row_group_size=group_rows))
        footer, model = pq.read_metadata(pa.BufferReader(data)), dp.KPrototypes(4).fit(frame[names][:999])
        groups, places = map(footer.row_group, range(footer.num_row_groups)), frame.columns.get_indexer(names)
        needed = sum(group.column(place).total_compressed_size for group in groups for place in places)
        sent.clear()
        model.score("s3://bucket/table.parquet", storage_options=storage)
        target(f"{len(names)} columns in groups of {group_rows:,} rows", sum(sent) / needed, at_most=1.2)
    server.shutdown()


BENCHMARKS = [ingest, formats, downloads]
