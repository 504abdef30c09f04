"""The figures and tables of the MHNet paper."""
