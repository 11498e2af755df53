"""The versions of a discovery folder."""

from owcd.discovery.store.version_1 import upgrade_version_1
from owcd.discovery.store.version_2 import upgrade_version_2
from owcd.fileio.formats import Format

# An upgrade gets the `Stored` content of the whole folder.
FORMAT = Format("discovery folder", upgrades=(upgrade_version_1, upgrade_version_2))
