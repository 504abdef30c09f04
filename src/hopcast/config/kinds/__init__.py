"""The settings of each kind of model, in a module of its own, so that editing one retrains no other."""
