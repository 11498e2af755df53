"""Join the results of a loop over chunks, without letting the process grow."""

from torch import Tensor


class RowBuffer:
    """One tensor of up to ``capacity`` rows, into which parts [B,...] are copied as they come.

    A list of parts would be simpler. But each small part that stays alive can come to lie beside a
    chunk's large temporaries, and glibc then fails to reuse their space. By chance of the heap's
    layout, a pass over 50,000 images can then take tens of gigabytes.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity, self._filled = capacity, 0
        self._rows: Tensor | None = None

    def append(self, part: Tensor) -> None:
        if self._rows is None:
            self._rows = part.new_empty(self._capacity, *part.shape[1:])
        start, self._filled = self._filled, self._filled + len(part)
        self._rows[start : self._filled] = part

    def joined(self) -> Tensor:
        """Return all rows so far [N,...]. There must have been a part, if only an empty one."""
        assert self._rows is not None
        return self._rows[: self._filled]
