"""The extras, and the script's choice of PyTorch's build, with real pip and local indexes."""

import configparser
import sys
import zipfile
from functools import partial

import pytest

from owcd.encoders.names import encoder_file
from owcd.encoders.text import text_encoder_file
from owcd.errors import OwcdError
from tools import install

PACKAGES = ("torch", "torchvision")


def write_wheel(folder, name, version):
    folder.mkdir(parents=True, exist_ok=True)
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def write_index(folder, version):
    for name in PACKAGES:
        wheel = write_wheel(folder / name, name, version)
        (folder / name / "index.html").write_text(f'<!doctype html><a href="{wheel.name}">.</a>')


@pytest.mark.parametrize("is_reachable", [True, False])
def test_other_sources_in_pips_settings_do_not_outbid_the_cpu_build(
    tmp_path, monkeypatch, capsys, is_reachable
):
    pytest.importorskip("pip")
    if is_reachable:
        write_index(tmp_path / "cpu", "1.0+cpu")
    write_index(tmp_path / "extra", "2.0")
    for name in PACKAGES:
        write_wheel(tmp_path / "links", name, "2.1")
    settings = tmp_path / "pip.conf"
    settings.write_text(f"[global]\nextra-index-url = {(tmp_path / 'extra').as_uri()}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "links").as_uri())
    monkeypatch.setenv("PIP_CONSTRAINT", " ")  # Pins for the real packages do not fit these.
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "installed"))
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setattr(install, "PYTHON", sys.executable)

    install.try_cpu_build((tmp_path / "cpu").as_uri())

    installed = sorted(each.stem for each in tmp_path.glob("installed/*.dist-info"))
    assert installed == (["torch-1.0+cpu", "torchvision-1.0+cpu"] if is_reachable else [])
    assert ("cannot be reached" in capsys.readouterr().err) == (not is_reachable)


@pytest.mark.parametrize(("has_gpu", "is_reachable"), [(True, True), (False, True), (False, False)])
def test_the_cpu_build_is_tried_only_without_a_gpu(monkeypatch, has_gpu, is_reachable, capsys):
    calls = []

    def pip(*words, **options):
        calls.append("cpu" if "--index-url" in words else "owcd")
        return is_reachable or calls[-1] == "owcd"

    monkeypatch.setattr(install, "pip", pip)
    monkeypatch.setattr(install.sys, "platform", "linux")
    monkeypatch.setattr(install, "has_torch", lambda: False)
    monkeypatch.setattr(install.shutil, "which", lambda name: has_gpu)
    assert install.install_packages("")
    assert calls == (["owcd"] if has_gpu else ["cpu", "owcd"])
    assert ("cannot be reached" in capsys.readouterr().err) == (not is_reachable)


@pytest.mark.parametrize(
    ("use", "module", "extra"),
    [
        (text_encoder_file, "sentencepiece", "names"),
        (partial(encoder_file, "imageomics/bioclip"), "open_clip", "open-clip"),
        (partial(encoder_file, "resnet18.a1_in1k"), "timm", "timm"),
        (partial(encoder_file, "resnet18"), "timm", "timm"),
    ],
)
def test_a_missing_extra_is_named_before_any_download(use, module, extra, tmp_path, monkeypatch):
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *words: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *words, **_: pytest.fail())
    monkeypatch.setitem(sys.modules, module, None)
    (setup := configparser.ConfigParser()).read(install.ROOT / "setup.cfg")
    package = setup["options.extras_require"][extra].strip().partition(">")[0]
    with pytest.raises(OwcdError, match=f"extra '{extra}'. Run: pip install {package}$"):
        use()


def test_a_misspelt_encoder_is_not_taken_for_a_missing_extra_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(OwcdError, match="Did you mean 'siglip-base'"):
        encoder_file("siglip")
