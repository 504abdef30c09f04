"""The packets that flows send."""
