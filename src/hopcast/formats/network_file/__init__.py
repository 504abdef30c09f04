"""hopcast's own network file, and its flows as CSV."""
