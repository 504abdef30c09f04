"""Public data sets: downloading them and turning them into tables."""
