"""Streams with offsets: the earliest and the latest times of each of their frames in a hyperperiod."""
