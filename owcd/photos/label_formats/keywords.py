"""The keywords that Lightroom or digiKam wrote into photos, or into XMP sidecars beside them."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from owcd.errors import OwcdError
from owcd.fileio.cells import name_key
from owcd.fileio.problems import summarise
from owcd.photos.images import read_xmp
from owcd.photos.label_formats.records import Record, lay_out
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions
from owcd.photos.scan import find_images

FORMAT = "XMP keywords"
BY_A_PERSON = "Labelled by a person"  # the heading in owcd's own sidecars
#: In a name, a program's separator would begin a further level. These look the same, and do not.
STAND_INS = {"|": "\u00a6", "/": "\u2215"}
_RESTORED = str.maketrans({stand_in: mark for mark, stand_in in STAND_INS.items()})
_LISTS = {"hierarchicalSubject": "|", "TagsList": "/", "subject": "|"}  # with their separators
_HEADINGS = ("Species", BY_A_PERSON)

Keyword = tuple[str, ...]  # from the outermost level in


def read_labels(folder: Path, index: PhotoIndex, options: SheetOptions) -> Layout:
    """``folder`` holds the photos, some of them, copies of them, or their sidecars alone."""
    headings = [options.label_column] if options.label_column else _HEADINGS
    records, damaged, seen = [], [], Counter[str]()
    for number, (file, packet) in enumerate(_packets(folder), 1):
        try:
            keywords = _keywords(packet)
        except (ElementTree.ParseError, ValueError, LookupError):
            damaged.append(file)
            continue
        seen.update({keyword[0] for keyword in keywords if len(keyword) > 1})
        names = sorted({name for heading in headings for name in _below(heading, keywords)})
        count = max(_below("count", keywords), default="") if len(names) == 1 else ""
        path = index.path_of(folder / file) or file
        records += [Record(number, path, name, individuals=count) for name in names]
    if not records:
        others = ", ".join(f"'{name}'" for name, _ in seen.most_common(8))
        raise OwcdError(
            f"No photo in {folder} has a keyword under '{headings[0]}'. "
            + (
                f"Choose another heading with --label-column: there are {others}."
                if others
                else "Put the classes under that keyword, and have the program save its metadata "
                "to the files. For folders named after the classes, give --unlabelled . instead."
            )
        )
    problems = summarise("damaged_keywords", "Photos whose keywords cannot be read", damaged)
    return lay_out(folder, FORMAT, records, SheetOptions(), problems)


def _packets(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each photo's name and its XMP. A sidecar is the later word."""
    found = (path for path in sorted(folder.rglob("*.[xX][mM][pP]")) if path.is_file())
    sidecars = {path.relative_to(folder).as_posix()[: -len(".xmp")]: path for path in found}
    for file in find_images(folder) or sidecars:
        sidecar = sidecars.get(file) or sidecars.get(os.path.splitext(file)[0])
        packet = sidecar.read_bytes() if sidecar else b""
        has_keywords = any(name.encode() in packet for name in _LISTS)
        yield file, packet if has_keywords else read_xmp(folder / file)


def _keywords(packet: bytes) -> set[Keyword]:
    if not (packet := packet.strip(b"\0 \r\n")):
        return set()
    root = ElementTree.fromstring(packet)
    return {
        tuple(level.strip().translate(_RESTORED) for level in entry.text.split(separator))
        for name, separator in _LISTS.items()
        for entry in root.iterfind(f".//{{*}}{name}//{{*}}li")
        if entry.text
    }


def _below(heading: str, keywords: set[Keyword]) -> set[str]:
    """Programs list a keyword's parents too, and those are no classes."""
    own = [each for each in keywords if name_key(heading) in map(name_key, each[:-1])]
    return {each[-1] for each in own} - {level for each in own for level in each[:-1]}
