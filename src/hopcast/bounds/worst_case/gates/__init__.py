"""Priority ports with gates or credit-based shapers, for frames that may arrive at any phase."""
