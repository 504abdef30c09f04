"""Models from outside the package: a user's own code, or its predictions."""
