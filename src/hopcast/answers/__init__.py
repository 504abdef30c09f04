"""What the sources say of each flow, and the one judge that turns that into verdicts."""
