"""All that decides what an image's features are, and the fingerprint that keeps them apart."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from owcd.encoders.cache import Cache
from owcd.encoders.cards import OWN, Card, read_card
from owcd.encoders.names import AUTO, FRAMES, PRECISIONS, SUBJECT, check_image_size, encoder_file
from owcd.encoders.sources import hash_files
from owcd.encoders.views import CENTRAL_SQUARE, Framing
from owcd.errors import OwcdError, check_choice

#: Raise this whenever decoding, cropping, the views or the normalisation change what is computed.
PREPROCESSING_VERSION = 1
#: And this whenever the subject is found or cut out in another way.
SUBJECT_VERSION = 2


class Recipe(NamedTuple):
    name: str
    weights: Path
    weights_hash: str
    card: Card
    image_size: int
    precision: str
    framing: Framing
    finds_subject: bool = False  # it gives the class token's attention, and no features

    @property
    def id(self) -> str:
        """An option joins in only where it is used, so adding one changes no stored id."""
        words = [self.weights_hash, str(self.image_size), str(PREPROCESSING_VERSION)]
        if self.card.library != OWN:
            words.append(json.dumps([self.card.config, self.card.mean, self.card.deviation]))
        if self.precision != "float32":
            words.append(self.precision)
        if self.framing != CENTRAL_SQUARE:
            words.append(json.dumps(self.framing))
        if self.finds_subject or self.framing.frame == SUBJECT:
            words.append(f"subject {SUBJECT_VERSION} {self.finds_subject}")
        return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]

    @property
    def network_id(self) -> str:
        """The same for every framing."""
        return self._replace(framing=CENTRAL_SQUARE).id


def check_options(encoder: str, image_size: int | None, precision: str, frame: str | None) -> None:
    """Refuse what can be refused before anything is downloaded."""
    if image_size is not None:
        check_image_size(encoder, image_size)
    check_choice("precision", precision, PRECISIONS)
    if frame is not None:
        check_choice("frame", frame, FRAMES)


def make_recipe(
    encoder: str, image_size: int | None, precision: str, frame: str | None, cache: Cache
) -> Recipe:
    """Find the weights. An ``image_size`` or a ``frame`` of None is the model's own."""
    if encoder == AUTO:
        raise OwcdError("'auto' needs labels to choose by: see owcd.encoders.choice.")
    assert frame != AUTO  # see owcd.encoders.framing
    weights = encoder_file(encoder)
    card = read_card(encoder, weights)
    image_size = image_size or card.image_size
    if image_size != card.image_size:  # SigLIP so400m's 384 px are no whole number of patches
        check_image_size(encoder, image_size, card.patch_size)
    [(weights_hash, _)] = hash_files([weights], cache)
    framing = card.framing
    if frame == "whole" or frame not in (None, framing.frame):
        # A model that was trained on crops has never seen things squeezed.
        pads = frame != "centre" and framing.frame == "centre"
        framing = framing._replace(frame=frame, kept=1, pads=pads)
    return Recipe(encoder, weights, weights_hash, card, image_size, precision, framing)
