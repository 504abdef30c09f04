"""Network-calculus delay bounds: a network in, a row per flow out."""
