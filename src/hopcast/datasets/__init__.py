"""The data sets of studies. `hopcast.config.datasets` lists the module of each."""
