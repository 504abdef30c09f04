"""One figure a file, and the report that shows them."""
