"""One model a file. The file is named after the model's `kind` in the config."""
