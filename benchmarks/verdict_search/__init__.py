"""The parts of `false_verdicts.py`. They know hopcast's files, engine and commands, and not how it judges."""
