"""SigLIP's text tower, whose features lie in one space with those of its image tower."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from owcd.encoders.cache import open_cache
from owcd.encoders.cards import read_card
from owcd.encoders.names import SIGLIP, encoder_file
from owcd.encoders.sources import hash_files
from owcd.errors import OwcdError, first_line, require_extra
from owcd.fileio.hub import cache_folder, fetch_beside

VOCABULARY = "spiece.model"
_BATCH_SIZE = 16


def text_encoder_file() -> Path:
    """Return SigLIP's weights, after downloading whatever the text tower lacks."""
    require_extra("Guessing names", extra="names", module="sentencepiece")
    weights = encoder_file(SIGLIP)
    fetch_beside(weights, SIGLIP, [VOCABULARY])
    return weights


def embed_names(names: Sequence[str]) -> np.ndarray:
    """Return unit features ``[N,D]`` of classes' names."""
    features = embed_texts(list(map(as_prompt, names)))
    return features / np.linalg.norm(features, axis=1, keepdims=True)


def as_prompt(name: str) -> str:
    """The bare name does as well as a sentence around it. The tokeniser would drop a hyphen."""
    return re.sub("[-_]", " ", name).lower()


def embed_texts(texts: Sequence[str]) -> np.ndarray:
    """Return the features ``[N,D]``. Texts that are in the cache need no network."""
    weights = text_encoder_file()
    keys = {text: hashlib.sha256(text.encode(errors="replace")).hexdigest() for text in texts}
    with open_cache(cache_folder()) as cache:
        [(weights_hash, _)] = hash_files([weights], cache)
        encoder_id = f"text-1 {weights_hash[:16]}"
        found = {text: cache.features(encoder_id, key).get(0) for text, key in keys.items()}
        if lacking := [text for text, vector in found.items() if vector is None]:
            computed = dict(zip(lacking, _run_tower(weights, lacking), strict=True))
            cache.add_features(encoder_id, [(keys[text], 0, computed[text]) for text in lacking])
            found.update(computed)
    return np.array([found[text] for text in texts])


def _run_tower(weights: Path, texts: Sequence[str]) -> np.ndarray:
    import torch
    import transformers

    from owcd.encoders.transformers_models import load_part

    config = read_card(SIGLIP, weights).config or {}
    try:
        tokenizer = transformers.SiglipTokenizer(str(weights.with_name(VOCABULARY)))
        with torch.random.fork_rng(devices=[]):
            tower = load_part(transformers.SiglipTextModel, config["text_config"], weights)
    except OwcdError:
        raise
    except Exception as error:  # The libraries raise all kinds of errors for a damaged file.
        raise OwcdError(
            f"Cannot load SigLIP's text tower from {weights.parent}: {first_line(error)}"
        ) from error
    # It reads its summary off the last position, and so must be padded as it was in training.
    length = config["text_config"].get("max_position_embeddings", 64)
    tokens = tokenizer(
        list(texts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
    )["input_ids"]
    with torch.inference_mode():
        return torch.cat([tower(part).pooler_output for part in tokens.split(_BATCH_SIZE)]).numpy()
