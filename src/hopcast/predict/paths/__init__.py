"""Answers for flows with several equal paths: over all parts of a split, and over the hashes."""
