"""`hopcast plan`: every failure, the headroom, and the upgrades that mend most."""
