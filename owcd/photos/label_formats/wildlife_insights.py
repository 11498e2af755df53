"""The images.csv of a download from Wildlife Insights. Its ``location`` is a file's address."""

from owcd.fileio.cells import name_key
from owcd.photos.label_formats.dialects import Dialect

DIALECT = Dialect(
    name="Wildlife Insights",
    signs=(("identifiedby",), ("witaxonid", "cvconfidence"), ("deploymentid",)),
    labels=("commonname", "species"),
    folders=("deploymentid",),
    sites=("placename", "deploymentid"),
    times=("timestamp",),
    is_by_a_person=lambda cell: name_key(cell("identifiedby")) != "computer vision",
    no_labels=("no cv result", "unknown species"),
)
