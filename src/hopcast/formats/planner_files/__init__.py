"""The files of network planners: SNDlib, REPETITA and traffic matrices."""
