"""The network file that users write: docs/network-file.md."""
