"""Simulating with OMNeT++ and INET, which the user installs."""
