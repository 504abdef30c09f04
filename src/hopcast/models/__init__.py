"""A folder for each family of models. `hopcast.config.models` lists the module of each kind."""
