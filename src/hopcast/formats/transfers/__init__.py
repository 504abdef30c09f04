"""The files that give the sizes of transfers: a cumulative distribution, or a list with times."""
