"""Files to stores."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.stats import gmean

import daskproto as dp

from .measuring import Row, in_new_process, race, scratch, show, target, warm_up
from .serving import serving_s3
from .workloads import PIECE_ROWS, REAL_TABLES, kinds, noise, real_table


def rounded_noise(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Noise with four decimals, since real files seldom hold all 17 digits."""
    return noise(n_rows, seed).round(4)


def noise_pieces(n_rows: int) -> Iterator[pd.DataFrame]:
    for start in range(0, n_rows, PIECE_ROWS):
        yield rounded_noise(min(PIECE_ROWS, n_rows - start), seed=start)


def write_csv_file(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Write a table a piece at a time, without quotes. Arrow does so many times as fast as pandas."""
    with path.open("wb") as file:
        for piece in pieces:
            style = pa.csv.WriteOptions(quoting_style="none", include_header=file.tell() == 0)
            pa.csv.write_csv(pa.Table.from_pandas(piece, preserve_index=False), file, style)


def beside_pandas(pieces: Iterable[pd.DataFrame], folder: Path) -> Row:
    """Write a table as CSV, and time its ingest and pandas' reading of it."""
    path = folder / "table.csv"
    write_csv_file(path, pieces)
    to_store = partial(dp.ingest, path, folder / "store", overwrite=True)
    times = race({"ingest": to_store, "pandas": partial(pd.read_csv, path)}, repeats=2)
    return {"MB": path.stat().st_size / 1e6, **times, "over pandas": times["ingest"] / times["pandas"]}


def csv(options: Namespace) -> None:
    """CSV to a store with its index, over pandas.read_csv: real tables of 4M rows, and 10M rows of 5 + 5."""
    warm_up()
    real = []
    with scratch(gigabytes=4 * options.size) as folder:
        for name in REAL_TABLES:
            frame = real_table(options.data, name, int(4e6 * options.size))
            real.append({"table": name} | beside_pandas([frame], folder))
        random = {"table": "5 + 5 noise"} | beside_pandas(noise_pieces(int(1e7 * options.size)), folder)
    show([*real, random])
    target("real tables, geometric mean", gmean([row["over pandas"] for row in real]), at_most=2)
    target("noise", random["over pandas"], at_most=2)


def long_csv(options: Namespace) -> None:
    """CSV of 10M rows and of 100M, 5 + 5 columns, to a store, each in a new process."""
    warm_up()
    rows = []
    with scratch(gigabytes=20 * options.size) as folder:
        path = folder / "table.csv"
        for n_rows in (int(1e7 * options.size), int(1e8 * options.size)):
            write_csv_file(path, noise_pieces(n_rows))
            usage = in_new_process(f"dp.ingest({str(path)!r}, {str(folder / 'store')!r}, overwrite=True)")
            rows.append({"rows": n_rows, "seconds": usage.seconds, "peak GB": usage.peak_gb})
    show(rows)
    small, large = rows
    target("time at ten times the rows", large["seconds"] / small["seconds"], at_most=11)
    target("memory at ten times the rows", large["peak GB"] / small["peak GB"], at_most=1.3)


class Format(NamedTuple):
    suffix: str
    n_rows: int  # fewer for a slow format
    write: Callable[[pd.DataFrame, str], Any]
    read: Callable[[str], Any]


def other_formats() -> list[Format]:
    import pyreadstat

    write_sheet = partial(pd.DataFrame.to_excel, index=False)
    read_sheet = partial(pd.read_excel, engine="calamine")
    write_csv = partial(pd.DataFrame.to_csv, index=False)
    return [
        Format("xlsx", n_rows=100_000, write=write_sheet, read=read_sheet),
        Format("ods", n_rows=30_000, write=write_sheet, read=read_sheet),
        Format("sav", n_rows=1_000_000, write=pyreadstat.write_sav, read=pyreadstat.read_sav),
        Format("dta", n_rows=1_000_000, write=pyreadstat.write_dta, read=pyreadstat.read_dta),
        Format("xpt", n_rows=1_000_000, write=pyreadstat.write_xport, read=pyreadstat.read_xport),
        Format("feather", n_rows=4_000_000, write=pd.DataFrame.to_feather, read=pd.read_feather),
        Format("csv.gz", n_rows=2_000_000, write=write_csv, read=pd.read_csv),
        Format("csv.zip", n_rows=2_000_000, write=write_csv, read=pd.read_csv),
        Format("csv.bz2", n_rows=500_000, write=write_csv, read=pd.read_csv),
        Format("csv.xz", n_rows=500_000, write=write_csv, read=pd.read_csv),
    ]


def formats(options: Namespace) -> None:
    """Other formats of 5 + 5 columns to a store, beside their own library's read."""
    warm_up()
    rows: list[Row] = []
    with scratch(gigabytes=1) as folder:
        for file_format in other_formats():
            frame = rounded_noise(int(file_format.n_rows * options.size))
            as_text = dict.fromkeys(kinds(frame)["categorical"], str)
            path = str(folder / f"table.{file_format.suffix}")
            file_format.write(frame.astype(as_text), path)
            to_store = partial(dp.ingest, path, folder / "store", overwrite=True)
            times = race({"ingest": to_store, "library": partial(file_format.read, path)}, repeats=2)
            rows.append({"format": file_format.suffix, "rows": len(frame), **times})
    show(rows)
    for row in rows:
        target(f"{row['format']}, over its library", row["ingest"] / row["library"], at_most=1.5)


@contextmanager
def counting_s3(sent: list[int]) -> Iterator[dict[str, str]]:
    """Serve S3 on loopback, and give its storage options. Each response's bytes are appended to `sent`."""
    from moto.server import create_backend_app

    backend = create_backend_app("s3")

    def serve(request: dict[str, Any], respond: Any) -> list[bytes]:
        body = b"".join(backend(request, respond))
        sent.append(len(body))
        return [body]

    with serving_s3(serve) as storage:
        yield storage


def bytes_of_columns(parquet: bytes, names: list[str]) -> int:
    """Give the bytes that these columns take in a Parquet file."""
    footer = pq.read_metadata(pa.BufferReader(parquet))
    places = [footer.schema.names.index(name) for name in names]
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    return sum(group.column(place).total_compressed_size for group in groups for place in places)


def downloads(options: Namespace) -> None:
    """The bytes of one pass over Parquet on a loopback S3 server, against those of the columns needed."""
    import s3fs

    frame = noise(2_000_000)
    sent: list[int] = []
    with counting_s3(sent) as storage:
        s3 = s3fs.S3FileSystem(**storage, client_kwargs={"region_name": "eu-west-1"})
        s3.mkdir("bucket")
        for group_rows in (100_000, 2**20):
            parquet = frame.to_parquet(row_group_size=group_rows)
            s3.pipe_file("bucket/table.parquet", parquet)
            for names in (list(frame), ["x0", "x3", "c2"]):
                model = dp.KPrototypes(4).fit(frame[names][:999])
                sent.clear()
                model.score("s3://bucket/table.parquet", storage_options=storage)
                excess = sum(sent) / bytes_of_columns(parquet, names)
                target(f"{len(names)} columns in groups of {group_rows:,} rows", excess, at_most=1.2)


BENCHMARKS = [csv, long_csv, formats, downloads]
