"""The `hopcast` command. `--help` has to be quick, so a command imports its stage only when it runs."""
