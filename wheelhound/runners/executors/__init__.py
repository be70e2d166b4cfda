"""Where runs take place: on this machine, or on Dask workers."""
