"""HVNet's per-packet archive: 280 GB, kept as a histogram and a sample of gaps for each flow."""
