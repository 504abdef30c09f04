"""Model `simulation`: independent runs of the built-in engine, and the intervals that they support."""
