"""The report of a study, its figures, and the other pages that hopcast writes."""
