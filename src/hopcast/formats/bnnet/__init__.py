"""BNNetSimulator's samples."""
