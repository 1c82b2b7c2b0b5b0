"""Running the work: folders, clips and streams, here or on a Dask cluster."""
