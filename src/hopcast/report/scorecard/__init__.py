"""The scorecard: each table, figure and claim of the three papers, judged on the results."""
