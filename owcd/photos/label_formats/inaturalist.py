"""iNaturalist's export of observations. Downloaded photos are named after the ``id``."""

from owcd.photos.label_formats.dialects import Dialect

DIALECT = Dialect(
    name="iNaturalist",
    signs=(("id",), ("qualitygrade", "iconictaxonname"), ("scientificname", "commonname")),
    labels=("scientificname", "commonname"),
    sequences=(),
    sites=(),
)
