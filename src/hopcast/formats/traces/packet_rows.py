"""The captured packets of a conversation, as an array with a small row for each."""

import numpy as np
from numpy.typing import NDArray

CONTENT_BYTES = 24
PACKET = np.dtype(
    [
        ("time_ps", "<i8"),
        ("place", "<i4"),  # its number in the capture's list of places
        ("frame_bytes", "<i4"),
        ("ip_bytes", "<i4"),  # of the whole IP packet
        ("payload_bytes", "<i4"),  # of TCP or UDP. It is 0 for a fragment
        ("datagram", "<u4"),  # IPv4's identification, or that of a fragment of IPv6
        ("position", "<u4"),  # TCP's sequence number, or a fragment's offset
        ("is_fragment", "?"),
        ("option_bytes", "u1"),  # of TCP's options
        (
            "lacks_length",
            "?",
        ),  # its IP length is 0, which leaves the cutting to the network card
        ("known_bytes", "u1"),  # of the content. Those that the capture cut off are unknown
        ("content", "u1", CONTENT_BYTES),  # TCP's acknowledgement number, or else the start of the payload
    ]
)
Packets = NDArray[np.void]
