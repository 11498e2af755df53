"""The version of a stored thing, and the way from each older version to today's."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from owcd.errors import OwcdError

Content = TypeVar("Content")


@dataclass(frozen=True)
class Format:
    """One kind of stored thing. To change it, append an upgrade: that raises the version.

    Args:
        name: What it is called in messages, and in the tests' samples of each version.
        upgrades: The first turns the content of version 1 into that of version 2, and so on.
    """

    name: str
    upgrades: tuple[Callable[[Any], Any], ...] = ()

    @property
    def version(self) -> int:
        """The version that this owcd writes."""
        return 1 + len(self.upgrades)

    def check(self, version: Any, source: object) -> int:
        """Return the ``version`` that was found in ``source``, if this owcd can read it."""
        try:
            number = operator.index(version)
        except TypeError:
            number = 0
        if number < 1:
            raise OwcdError(f"{source} is damaged: its format version is {version!r}.")
        if number > self.version:
            raise OwcdError(
                f"{source} was written by a newer owcd: it has version {number} of the "
                f"{self.name} format, and this owcd reads up to {self.version}. Upgrade owcd."
            )
        return number

    def upgrade(self, content: Content, version: Any, source: object) -> Content:
        """Return ``content``, which has that ``version``, as today's version would hold it."""
        for step in self.upgrades[self.check(version, source) - 1 :]:
            content = step(content)
        return content
