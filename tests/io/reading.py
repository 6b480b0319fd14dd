import daskproto as dp


def stored_rows(source, **options):
    """Give a source's rows as `ingest` reads them."""
    return dp.ingest(source, "store", overwrite=True, **options).to_dask_dataframe().compute()
