"""Make a config's networks small enough for a test, and leave the rest of it as it is."""

from owcd.models.backbones.vit import ARCHITECTURES


def is_large(backbone):
    return backbone["type"] == "ViT" or backbone["type"].startswith("mmpretrain.")


def width_of(backbone):
    if backbone["type"] == "ViT":
        return ARCHITECTURES[backbone["arch"]]["width"]
    return {18: 512, 50: 2048}[backbone["depth"]]


def narrowed(backbone):
    if backbone["type"] == "ViT":
        return dict(arch=dict(ARCHITECTURES[backbone["arch"]], width=16, depth=3, num_heads=2))
    return dict(base_channels=8, stem_channels=8)


def narrow_wide_parts(model):
    """Their millions of weights take long to draw. test_authors_numbers.py has them in full."""
    projector = model.get("projector") or {}
    if projector.get("type") == "DINOProjector":
        projector["widths"] = (16, 16)
    if projector.get("outputs"):
        projector["outputs"] = 64
    if "novel_heads" in model:
        model["novel_heads"]["widths"] = (16, 16)
    if model.get("type") == "PromptCAL":
        model["queue_size"] = 64
    if model.get("type") == "DebGCD":
        model.setdefault("extra_losses", {}).setdefault("debiasing", {})["detector_widths"] = (8,)
