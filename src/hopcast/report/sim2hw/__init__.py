"""The figures of the Sim2HW paper."""
