"""Parquet tables with their schemas, and the statistics and histograms that they hold."""
