"""The files of time-sensitive networking and AFDX tools, each read as a network file."""
