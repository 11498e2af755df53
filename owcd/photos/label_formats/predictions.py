"""owcd's own predictions.csv. Its events follow from its labels, and are no bursts."""

from owcd.fileio.cells import name_key
from owcd.photos.label_formats.dialects import Dialect

DIALECT = Dialect(
    name="owcd's predictions",
    signs=(("path",), ("label",), ("kind",), ("confidence",), ("unsure",)),
    labels=("label",),
    sequences=(),
    is_by_a_person=lambda cell: name_key(cell("kind")) == "given",
)
