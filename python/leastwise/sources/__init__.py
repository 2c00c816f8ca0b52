"""Where a model finds its rows: in memory, in `Moments`, in batches or on Dask."""
