"""How large a transfer may be."""

from hopcast.base import units

LARGEST_SIZE = "100 GB"
LARGEST_BITS = units.size_bits(LARGEST_SIZE)


def check_transfer_size(bits: float) -> None:
    if not (8 <= bits <= LARGEST_BITS and bits % 8 == 0):
        raise ValueError(
            f"a transfer has a whole number of bytes from 1 B to {LARGEST_SIZE}, not {bits / 8:,.12g} B"
        )
