"""HVNet's per-packet archive."""
