"""What any program needs: errors, files, logs, seeds, units and CSV input. Nothing here knows of networks."""
