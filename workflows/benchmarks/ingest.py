"""Files to stores."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import daskproto as dp

from .measuring import Row, in_new_process, race, scratch, show, target, warm_up
from .serving import serving_s3
from .workloads import kinds, noise, write_parquet

PANDAS_READERS = {"parquet": pd.read_parquet, "csv": pd.read_csv}


def rounded_noise(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Noise with four decimals, since real files seldom hold all 17 digits."""
    return noise(n_rows, seed).round(4)


def copy_as_csv(parquet: Path, csv: Path) -> None:
    """Convert a file in bounded memory."""
    unquoted = pa.csv.WriteOptions(quoting_style="none")
    with (
        pq.ParquetFile(parquet) as file,
        pa.csv.CSVWriter(csv, file.schema_arrow, write_options=unquoted) as writer,
    ):
        for batch in file.iter_batches():
            writer.write(batch)


def ingest(options: Namespace) -> None:
    """Parquet and CSV of 10M rows, 5 + 5 columns, to a store with its index; then ten times the rows."""
    warm_up()
    fewer_rows = int(1e7 * options.size)
    rows = []
    with scratch(gigabytes=25 * options.size) as folder:
        for n_rows in (fewer_rows, 10 * fewer_rows):
            write_parquet(folder / "table.parquet", rounded_noise, n_rows)
            copy_as_csv(folder / "table.parquet", folder / "table.csv")
            for suffix, read in PANDAS_READERS.items():
                path = str(folder / f"table.{suffix}")
                store = str(folder / f"{suffix}.zarr")
                row: Row = {"format": suffix, "rows": n_rows}
                if n_rows == fewer_rows:  # pandas would have to hold the larger table in memory
                    to_store = partial(dp.ingest, path, store, overwrite=True)
                    row |= race({"ingest": to_store, "pandas": partial(read, path)})
                usage = in_new_process(f"dp.ingest({path!r}, {store!r}, overwrite=True)")
                rows.append(row | {"new process": usage.seconds, "peak GB": usage.peak_gb})
    show(rows)
    for suffix, goal in {"parquet": 5, "csv": 2}.items():
        small, large = [row for row in rows if row["format"] == suffix]
        time_growth = large["new process"] / small["new process"]
        memory_growth = large["peak GB"] / small["peak GB"]
        target(f"{suffix}, over pandas", small["ingest"] / small["pandas"], at_most=goal)
        target(f"{suffix}, time at ten times the rows", time_growth, at_most=11)
        target(f"{suffix}, memory at ten times the rows", memory_growth, at_most=1.3)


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


BENCHMARKS = [ingest, formats, downloads]
