"""The CSV file that Timelapse exports: its own columns, and those of the user's template."""

from owcd.photos.label_formats.dialects import Dialect

DIALECT = Dialect(
    name="Timelapse",
    signs=(("file",), ("relativepath",), ("rootfolder", "deleteflag", "imagequality", "datetime")),
    own=(
        *("rootfolder", "folder", "relativepath", "datetime", "utcoffset", "deleteflag"),
        *("imagequality", "dark", "episode", "duplicate", "duplicates"),
    ),
    has_counters=True,
)
