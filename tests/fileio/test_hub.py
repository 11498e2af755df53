from types import SimpleNamespace
from unittest.mock import MagicMock

import huggingface_hub
import pytest
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

from owcd.encoders.names import weights_at_hand
from owcd.errors import OwcdError
from owcd.fileio.hub import fetch_weights


@pytest.fixture(autouse=True)
def no_network(tmp_path, monkeypatch):
    def download(repository, name):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setenv("OWCD_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


def test_following_the_offline_advice_works(tmp_path):
    assert not weights_at_hand("dinov2-small")
    with pytest.raises(OwcdError) as caught:
        fetch_weights("dinov2-small")
    message = str(caught.value)
    assert "huggingface.co/facebook/dinov2-small/resolve/main/model.safetensors" in message
    place = tmp_path / message.splitlines()[-1].strip()
    place.parent.mkdir(parents=True, exist_ok=True)
    place.touch()
    assert weights_at_hand("dinov2-small")
    assert fetch_weights("dinov2-small") == place


def test_a_refusal_is_not_blamed_on_the_network(monkeypatch):
    def download(repository, name):
        refusal = OSError()
        refusal.response = SimpleNamespace(status_code=403)
        raise LocalEntryNotFoundError("no connection") from refusal

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(OwcdError, match="HTTP 403"):
        fetch_weights("dinov2-base")


@pytest.mark.parametrize(
    ("kind", "message"), [("GatedRepoError", "is gated"), ("RepositoryNotFoundError", "no public")]
)
def test_the_hubs_own_reason_is_given(monkeypatch, kind, message):
    refusal = getattr(huggingface_hub.errors, kind)("refused", response=MagicMock())
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", MagicMock(side_effect=refusal))
    with pytest.raises(OwcdError, match=message):
        fetch_weights("someone/model")


def test_an_older_repository_gives_its_pytorch_file(monkeypatch):
    def download(repository, name):
        if name.endswith("safetensors"):
            raise EntryNotFoundError(name)
        return f"{repository}/{name}"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert fetch_weights("dino-vitb16").as_posix() == "facebook/dino-vitb16/pytorch_model.bin"


@pytest.mark.parametrize(
    ("source", "message"),
    [("dino2-small", "Did you mean 'dinov2-small'"), ("runs/epoch_3.pth", "do not exist")],
)
def test_a_wrong_name_is_not_looked_for_on_the_hub(source, message):
    with pytest.raises(OwcdError, match=message):
        fetch_weights(source)


def test_a_folder_must_hold_one_weights_file(tmp_path):
    with pytest.raises(OwcdError, match="holds no weights"):
        fetch_weights(str(tmp_path))
    (tmp_path / "a.pth").touch()
    (tmp_path / "._a.pth").touch()
    assert fetch_weights(str(tmp_path)) == tmp_path / "a.pth"
    (tmp_path / "b.pth.tar").touch()
    with pytest.raises(OwcdError, match="a.pth, b.pth.tar"):
        fetch_weights(str(tmp_path))
