"""Keep owcd's dependencies from reporting to their makers. docs/install.md says what is sent."""

import os
import sys

#: A library reads its switch once, as it is imported. Child processes inherit them.
SWITCHES = {
    # ONNX Runtime would store an id for this computer, and upload events about each session.
    "ORT_DISABLE_TELEMETRY": "1",
    # The hub's client would ask for a list of coding agents, and name the one that runs it in each
    # request. hf_xet would report each transfer. transformers and timm go by this switch too.
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # transformers would ask the hub to convert a model that has no safetensors file.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
}


def turn_off_telemetry() -> None:
    """Set the switches, and tell the libraries that a program imported before owcd."""
    os.environ.update(SWITCHES)
    if hub_settings := sys.modules.get("huggingface_hub.constants"):
        vars(hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True
    if runtime := sys.modules.get("onnxruntime"):
        runtime.disable_telemetry_events()
