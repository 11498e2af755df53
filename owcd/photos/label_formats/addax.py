"""The tables of AddaxAI, which was EcoAssist. Its JSON is in MegaDetector's form."""

from owcd.photos.label_formats.dialects import Dialect, is_yes

_VERIFIED = ("humanverified", "isverified")

DIALECT = Dialect(
    name="AddaxAI",
    signs=(_VERIFIED, ("relativepath", "classificationlabel")),
    labels=("label", "classificationlabel"),
    is_by_a_person=lambda cell: is_yes(cell(*_VERIFIED)),
)
