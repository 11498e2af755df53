"""CIFAR, Fashion-MNIST and feature files, on miniature copies."""

import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from owcd.datasets import CIFAR10, CIFAR100, FashionMNIST, Features, SplitRule, fashion_mnist
from owcd.errors import OwcdError, OwcdWarning

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
CIFARS = pytest.mark.parametrize("kind", [CIFAR10, CIFAR100])


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    for name in ("CIFAR10", "CIFAR100"):
        monkeypatch.setattr(
            getattr(torchvision.datasets, name), "url", (tmp_path / "remote").as_uri()
        )
    monkeypatch.setattr(
        torchvision.datasets.FashionMNIST, "mirrors", [f"{tmp_path.as_uri()}/gone/"]
    )
    monkeypatch.setattr(fashion_mnist, "SYSTEM_FOLDER", tmp_path / "no system copy")


def write_official(kind, root):
    folder, generator = root / kind.unpacked, np.random.default_rng(0)
    folder.mkdir(parents=True)
    for name in (*kind.train_files, kind.test_file):
        batch = {
            "data": generator.integers(0, 256, (kind.num_classes, 3072), dtype=np.uint8),
            f"{kind.label_prefix}labels": generator.permutation(kind.num_classes).tolist(),
        }
        (folder / name).write_bytes(pickle.dumps(batch, protocol=2))
    names = [f"class_{label:02}" for label in range(kind.num_classes)]
    (folder / kind.names_file).write_bytes(pickle.dumps({f"{kind.label_prefix}label_names": names}))
    return folder


def pack(folder):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.add(folder, folder.name)
    return content.getvalue()


@CIFARS
def test_official_files_read_as_torchvision_reads_them(kind, tmp_path, monkeypatch):
    folder = write_official(kind, tmp_path / "unpacked")
    (tmp_path / kind.archive).write_bytes(pack(folder))
    monkeypatch.setattr(torchvision.datasets.cifar, "check_integrity", lambda *_: True)
    for root in (tmp_path, tmp_path / kind.archive, folder.parent, folder):
        with pytest.warns(OwcdWarning, match="not be comparable"):
            corpus = kind(root).load()
        for train, ours in ((True, corpus.train), (False, corpus.test)):
            theirs = getattr(torchvision.datasets, kind.__name__)(folder.parent, train=train)
            assert np.array_equal(ours.inputs.permute(0, 2, 3, 1), theirs.data)
            assert (ours.labels.tolist(), corpus.class_names) == (theirs.targets, theirs.classes)


def test_class_folders(tmp_path):
    for label in range(10):
        (tmp_path / f"train/{label}").mkdir(parents=True)
        Image.new("RGB", (32, 32), (label, 0, 9)).save(tmp_path / f"train/{label}/a.png")
    train = CIFAR10(tmp_path).load().train
    assert (
        train.inputs[torch.arange(10)][:, 0, 0, 0].tolist()
        == train.labels.tolist()
        == list(range(10))
    )
    with pytest.raises(OwcdError, match="Found 10 classes .* not 100"):
        CIFAR100(tmp_path).load()
    (tmp_path / "train/3/b.png").write_bytes(b"not a picture")
    with pytest.raises(OwcdError, match=r"(?s)b\.png.*train/<class>"):
        SplitRule().apply(CIFAR10(tmp_path).load())


def test_download_on_first_use(tmp_path, monkeypatch):
    with pytest.raises(OwcdError, match="(?s)cannot download.*cifar-10-batches-py/"):
        CIFAR10(tmp_path / "data").load()
    content = pack(write_official(CIFAR10, tmp_path / "source"))
    (tmp_path / "remote").write_bytes(content)
    with pytest.raises(OwcdError, match="arrived damaged"):
        CIFAR10(tmp_path / "data").load()
    assert not (tmp_path / "data").exists()
    monkeypatch.setattr(torchvision.datasets.CIFAR10, "tgz_md5", hashlib.md5(content).hexdigest())
    assert len(CIFAR10(tmp_path / "data").load().train.inputs) == 50
    assert (tmp_path / "data" / CIFAR10.archive).read_bytes() == content


def test_damaged_or_hostile_archives(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    folder = write_official(CIFAR10, tmp_path / "unpacked")
    (tmp_path / CIFAR10.archive).write_bytes(pack(folder)[:30_000])
    with pytest.raises(OwcdError, match="(?s)is damaged.*expected in"):
        CIFAR10(tmp_path).load()
    (folder / "test_batch").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(OwcdError, match="asks to run"):
        CIFAR10(folder).load()
    assert not (tmp_path / "sprung").exists()


def test_fashion_mnist(tmp_path):
    with pytest.raises(OwcdError, match="(?s)cannot download.*idx3-ubyte"):
        FashionMNIST(tmp_path, "test").load()
    images = struct.pack(">4I", 0x803, 2, 28, 28) + bytes(range(8)) * 196
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    (tmp_path / "t10k-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 2) + bytes([9, 4]))
    corpus = FashionMNIST(tmp_path, "test").load()
    assert corpus.test is None and corpus.train.labels.tolist() == [9, 4]
    assert torch.equal(corpus.train.inputs, (torch.arange(1568) % 8).byte().view(2, 1, 28, 28))
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(images[:-1])
    with pytest.raises(OwcdError, match="is damaged"):
        FashionMNIST(tmp_path, "test").load()


def test_feature_files(tmp_path):
    path = tmp_path / "features.npz"
    np.savez(path, features=np.eye(3, dtype=np.float16), labels=[70.0, -1, 9])
    corpus = Features(path).load()
    assert (corpus.train.labels.tolist(), corpus.class_names) == ([1, -1, 0], ["9", "70"])
    assert corpus.train.labelled.tolist() == [True, False, True]
    for arrays, message in (
        (dict(features=[[1.0], [np.nan]]), r"rows \[1\] hold NaN"),
        (dict(features=np.eye(2), labels=[0]), "not one value a row"),
        (dict(features=np.eye(2), labels=np.array([0, None])), "Cannot read"),
        (dict(features=np.eye(2), format_version=9), "newer owcd"),
        (dict(x=np.eye(2)), "holds only"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(OwcdError, match=message):
            Features(tmp_path).load()
