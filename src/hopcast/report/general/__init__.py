"""Figures and tables that belong to no paper."""
