"""Playing episodes, here or on the workers of a Dask cluster."""
