"""The faults that a simulator can show. Free of NumPy, so that the command line starts quickly."""

from typing import Literal

Fault = Literal["silence", "nak", "garbage", "short-scan", "wrong-ends", "saturation", "swapped-modes"]
