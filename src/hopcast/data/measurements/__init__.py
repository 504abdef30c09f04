"""A user's measurements of one network: a summary per flow, a row per packet, or .hgrm files."""
