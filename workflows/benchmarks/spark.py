"""Spark MLlib as a peer, from Parquet to labels on disk."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.dataset

import daskproto as dp

from .measuring import Row, best, drop_from_cache, scratch, show
from .workloads import flights, kinds

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

N_CLUSTERS = 20
WARM_UP_ROWS = 20_000


@contextmanager
def local_spark(folder: Path) -> Iterator["SparkSession"]:
    """Run Spark on all of this machine's cores, listening on loopback alone, with its files in `folder`."""
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"  # or Spark takes the network card's address for its own
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.memory": "8g",  # KMeans caches the encoded rows, which would spill from the default 1g
        "spark.local.dir": str(folder / "spill"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as session:
        yield session


def spark_labels(
    session: "SparkSession", table: Path, labels: Path, numeric: list[str], categorical: list[str]
) -> None:
    """Do what a user of MLlib would write, with its defaults."""
    from pyspark.ml import Pipeline
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import Imputer, OneHotEncoder, StandardScaler, StringIndexer, VectorAssembler

    filled = [f"{name} filled" for name in numeric]
    coded = [f"{name} coded" for name in categorical]
    one_hot = [f"{name} one-hot" for name in categorical]
    stages = [
        Imputer(inputCols=numeric, outputCols=filled),  # KMeans takes no missing value
        VectorAssembler(inputCols=filled, outputCol="numbers"),
        StandardScaler(inputCol="numbers", outputCol="scaled"),
        StringIndexer(inputCols=categorical, outputCols=coded),
        OneHotEncoder(inputCols=coded, outputCols=one_hot),
        VectorAssembler(inputCols=["scaled", *one_hot], outputCol="features"),
        KMeans(k=N_CLUSTERS, seed=0, predictionCol="cluster"),
    ]
    rows = session.read.parquet(str(table))
    model = Pipeline(stages=stages).fit(rows)
    model.transform(rows).select("cluster").write.parquet(str(labels), mode="overwrite")


def our_labels(table: Path, labels: Path) -> None:
    dp.KPrototypes(N_CLUSTERS, random_state=0).fit(table).write_labels(table, labels)


def spark(options: Namespace) -> None:
    """4M flights at k = 20, from Parquet that is not in the page cache to labels on disk, beside MLlib."""
    frame = flights(options.data, int(4e6 * options.size))
    rows: list[Row] = []
    with scratch(gigabytes=2 * options.size) as folder, local_spark(folder) as session:
        table = folder / "table.parquet"
        few = folder / "few.parquet"
        frame.to_parquet(table, index=False)
        frame[:WARM_UP_ROWS].to_parquet(few, index=False)
        # We go first, since Spark's virtual machine stays busy for a while after a job.
        libraries = {"daskproto": our_labels, "Spark": partial(spark_labels, session, **kinds(frame))}
        for library, write_labels in libraries.items():
            labels = folder / f"{library}.parquet"
            write_labels(few, labels)  # so that neither is timed while it loads its code
            cold = partial(drop_from_cache, table)
            seconds = best(partial(write_labels, table, labels), repeats=1, before=cold)
            n_labels = pyarrow.dataset.dataset(labels).count_rows()
            rows.append({"library": library, "labels": n_labels, "seconds": seconds})
    ours = rows[0]["seconds"]
    show([row | {"our lead": row["seconds"] / ours} for row in rows])


BENCHMARKS = [spark]
