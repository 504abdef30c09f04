"""The one network type that feeds every stage, with its readers and its generator."""
