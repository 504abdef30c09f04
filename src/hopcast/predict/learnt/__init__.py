"""Answers from a learnt model, with the simulation beside them."""
