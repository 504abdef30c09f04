"""Answers for calibrated equipment, widened by the errors of its fit."""
