"""XMP sidecars with each photo's labels as keywords, for digiKam and Lightroom."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from owcd.discovery.export import SIDECAR_NAMES, ExportOptions, Written
from owcd.discovery.export.results import Results
from owcd.discovery.store.claims import claim_folder
from owcd.discovery.table import Row
from owcd.errors import check_choice
from owcd.fileio.atomic import atomic_write
from owcd.fileio.cells import name_key
from owcd.fileio.problems import count_of, summarise
from owcd.photos.label_formats.keywords import BY_A_PERSON, STAND_INS
from owcd.photos.label_formats.records import PERSON

_PACKET = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="owcd">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about=""
    xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:lr="http://ns.adobe.com/lightroom/1.0/"
    xmlns:digiKam="http://www.digikam.org/ns/1.0/">
   <dc:subject><rdf:Bag>{flat}</rdf:Bag></dc:subject>
   <lr:hierarchicalSubject><rdf:Bag>{lightroom}</rdf:Bag></lr:hierarchicalSubject>
   <digiKam:TagsList><rdf:Seq>{digikam}</rdf:Seq></digiKam:TagsList>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""
_SEAL = b"<!-- owcd may replace this file while its checksum is %s -->\n"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def write(results: Results, folder: Path, options: ExportOptions) -> Written:
    """``folder`` is that of the photos, or a new one that gets the same sub-folders."""
    check_choice("--sidecar-names", options.sidecar_names, SIDECAR_NAMES)
    if folder.resolve() != results.images.resolve():
        claim_folder(folder, results.images, "xmp")
    stems = Counter(name_key(os.path.splitext(file)[0]) for file in results.photos)
    beside = _sidecars_beside(results)
    kept, shared, count = [], [], 0
    for file, items in results.by_file.items():
        stem = os.path.splitext(file)[0]
        target = folder / f"{stem if options.sidecar_names == 'stem' else file}.xmp"
        items = [item for item in items if item.label]
        if not items and not _is_untouched(target):  # one of ours loses its outdated keywords
            continue
        # A sidecar in a new folder is there to be copied beside the photo.
        rivals = [path for name in (file, stem) for path in beside.get(name_key(name), ())]
        if not all(map(_is_untouched, [*rivals, *([target] if os.path.lexists(target) else [])])):
            kept.append(file)
        elif options.sidecar_names == "stem" and stems[name_key(stem)] > 1:
            shared.append(file)
        else:
            with atomic_write(target, tidy=False) as stream:
                stream.write(sidecar(items))
            count += 1
    return Written(
        f"Wrote {count_of(count, 'sidecar')} in {folder}.",
        [
            *summarise("kept_sidecars", "Photos left out, since they have a sidecar already", kept),
            *summarise(
                "shared_sidecars",
                "Photos left out, since only their endings differ (use --sidecar-names full)",
                shared,
            ),
        ],
    )


def sidecar(items: Sequence[Row]) -> bytes:
    pairs = sorted({(_heading(item), _NOT_IN_XML.sub("\ufffd", item.label)) for item in items})

    def nested(separator: str) -> list[str]:
        stand_in = STAND_INS[separator]
        return [heading + separator + name.replace(separator, stand_in) for heading, name in pairs]

    lists = {
        "flat": sorted({name for _, name in pairs}),
        "lightroom": nested("|"),
        "digikam": nested("/"),
    }
    entries = {
        key: "".join(f"<rdf:li>{escape(name)}</rdf:li>" for name in names)
        for key, names in lists.items()
    }
    return _sealed(_PACKET.format(**entries).encode())


def _heading(item: Row) -> str:
    if item.labelled_by == PERSON:
        return BY_A_PERSON
    return "Labelled by a model (unsure)" if item.unsure else "Labelled by a model"


def _sealed(packet: bytes) -> bytes:
    return packet + _SEAL % hashlib.sha256(packet).hexdigest()[:16].encode()


def _is_untouched(path: Path) -> bool:
    """Tell whether a file is one of our sidecars, and no program or person has changed it."""
    if path.is_symlink() or not path.is_file():
        return False
    content = path.read_bytes()
    return content == _sealed(content.rpartition(_SEAL[:20])[0])


def _sidecars_beside(results: Results) -> dict[str, list[Path]]:
    """Return the sidecars among the photos, by their paths without the ending and in lower case."""
    found: dict[str, list[Path]] = {}
    for folder in {os.path.dirname(file) for file in results.by_file}:
        for path in (results.images / folder).glob("*.[xX][mM][pP]"):
            found.setdefault(name_key(Path(folder, path.stem).as_posix()), []).append(path)
    return found
