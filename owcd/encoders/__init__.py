"""Turn images into features, through a cache. Torch is imported only if there is work to do."""

from owcd.encoders.pipeline import Embeddings, embed_files, embed_pixels

__all__ = ["Embeddings", "embed_files", "embed_pixels"]
