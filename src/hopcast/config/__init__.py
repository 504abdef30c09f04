"""The config as validated models: one module a section, so that a stage depends on its own only."""
