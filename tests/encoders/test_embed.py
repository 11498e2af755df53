import dataclasses
import json
import operator
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_digits

import owcd
from owcd.cli.main import main
from owcd.encoders import cache, embed_files, network, sources
from owcd.engine.build import build_algorithm
from owcd.engine.checkpoint import save_checkpoint
from owcd.errors import OwcdError
from owcd.fileio.features import read_features
from owcd.models.backbones.vit import ViT
from owcd.structures import Task

SIZE = 16
ROOT = Path(owcd.__file__).parents[1]


@pytest.fixture(scope="module")
def vit():
    torch.manual_seed(0)
    return ViT(dict(width=8, depth=2, num_heads=1, patch_size=8, layer_scale=True), SIZE, 0)


@pytest.fixture
def encoder(vit, tmp_path, monkeypatch):
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(network.Network, "batch_size", 2)
    (tmp_path / "encoder").mkdir()
    save_file(vit.state_dict(), tmp_path / "encoder/model.safetensors")
    return str(tmp_path / "encoder")


@pytest.fixture
def photos(tmp_path):
    names = ["fox/a.png", "fox/b.png", "hare/c.png", "hare/d.png", "loose.png", "Unlabeled/e.png"]
    paths = [tmp_path / "photos" / name for name in names]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(seed).integers(0, 256, (SIZE, SIZE, 3), np.uint8)
        Image.fromarray(pixels).save(path)
    return paths


def expected_features(vit, paths):
    pixels = np.stack([np.asarray(Image.open(path)) for path in paths]) / 255
    normalised = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return vit(torch.tensor(normalised).float().permute(0, 3, 1, 2)).numpy()


def run_python(*arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def test_rows_stay_aligned_around_unreadable_files_and_copies(vit, encoder, photos, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "cut.png").write_bytes(photos[0].read_bytes()[:400])
    odd = [tmp_path / "cut.png", tmp_path / "empty.jpg", tmp_path / "gone.jpg"]
    paths = [odd[0], *photos[:3], *odd, *photos[3:], photos[1]]
    calls = []
    result = embed_files(paths, encoder, SIZE, on_progress=lambda *call: calls.append(call))
    good = [row for row, path in enumerate(paths) if path not in odd]
    expected = expected_features(vit, [paths[row] for row in good])
    np.testing.assert_allclose(result.features[good], expected, atol=1e-5)
    assert result.problems == {
        0: "the file is cut short",
        4: "the file is cut short",
        5: "the file is empty",
        6: "the file is missing",
    }
    assert not result.features[[0, 4, 5, 6]].any()
    assert result.num_embedded == 6 and result.hashes[-1] == result.hashes[2] != result.hashes[1]
    assert calls == sorted(calls) and (calls[0], calls[-1]) == ((0, 11), (11, 11))


def test_no_readable_file_still_gives_the_right_width(encoder, tmp_path):
    assert embed_files([tmp_path / "gone.jpg"], encoder, SIZE).features.shape == (1, 8)
    assert embed_files([], encoder, SIZE).features.shape == (0, 8)


def test_a_cached_rerun_imports_no_torch_even_with_a_damaged_file(
    encoder, photos, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")  # so that no GPU's driver is found
    photos[0].write_bytes(b"damaged")
    first = embed_files(photos, encoder, SIZE)
    script = (
        "import sys; from owcd.cli.main import main; main(sys.argv[1:]); "
        "sys.exit('torch' in sys.modules)"
    )
    options = ["--encoder", encoder, "--image-size", SIZE, "-o", tmp_path / "out.npz"]
    status, output = run_python("-c", script, "embed", tmp_path / "photos", *options)
    assert status == 0 and "Newly embedded: 0." in output
    features = read_features(tmp_path / "out.npz").features
    assert np.array_equal(features, first.features[[5, 1, 2, 3, 4]])


def test_the_cache_follows_content_weights_and_size(vit, encoder, photos, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLING_SECONDS", 0)
    first = embed_files(photos, encoder, SIZE)
    with monkeypatch.context() as patch:
        patch.setattr(sources, "content_hash", lambda path: pytest.fail(f"read {path} again"))
        assert embed_files(photos, encoder, SIZE).num_embedded == 0

    photos[0] = photos[0].rename(photos[0].with_name("renamed"))
    before = photos[1].stat()
    Image.open(photos[1]).rotate(90).save(photos[1])
    os.utime(photos[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    moved = shutil.copytree(encoder, f"{encoder}-moved")
    second = embed_files(photos, moved, SIZE)
    assert (second.num_embedded, second.encoder_id) == (1, first.encoder_id)
    np.testing.assert_allclose(second.features, expected_features(vit, photos), atol=1e-5)

    assert embed_files(photos, encoder, 2 * SIZE).num_embedded == 6
    state = load_file(f"{moved}/model.safetensors")
    state["transformer.ln1.bias"] = state["transformer.ln1.bias"] + 1
    save_file(state, f"{encoder}/model.safetensors")
    third = embed_files(photos, encoder, SIZE)
    assert third.encoder_id != first.encoder_id
    np.testing.assert_allclose(third.features, second.features + 1, atol=1e-5)


def test_a_file_that_changes_midway_does_not_poison_the_cache(encoder, photos, monkeypatch):
    read_stills = sources.read_stills

    def overwrite_then_read(path, side):
        shutil.copy(photos[1], path)
        return read_stills(path, side)

    monkeypatch.setattr(sources, "read_stills", overwrite_then_read)
    assert "changed" in embed_files(photos[:1], encoder, SIZE).problems[0]


def test_finished_batches_are_on_disk_at_once_and_a_rerun_carries_on(encoder, photos, tmp_path):
    def stop(done, total):
        if done == 4:  # The files as a kill would leave them: nothing has been closed.
            shutil.copytree(tmp_path / "cache", tmp_path / "left")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed_files(photos, encoder, SIZE, on_progress=stop)
    assert embed_files(photos, encoder, SIZE, cache_dir=tmp_path / "left").num_embedded == 2


def test_views_differ_repeat_and_are_added_to_the_cache(encoder, photos, tmp_path):
    one = embed_files(photos, encoder, SIZE, views=1)
    three = embed_files(photos, encoder, SIZE, views=3)
    afresh = embed_files(photos[::-1], encoder, SIZE, views=3, cache_dir=tmp_path / "other")
    assert three.views.shape == (6, 3, 8) and np.array_equal(three.views[:, :1], one.views)
    np.testing.assert_allclose(afresh.views[::-1], three.views, atol=1e-5)
    assert len(np.unique(np.vstack([three.features[:1], three.views[0]]), axis=0)) == 4
    assert embed_files(photos, encoder, SIZE, views=2).num_embedded == 0


def test_a_newer_or_damaged_cache_is_refused(encoder, photos, tmp_path):
    with closing(sqlite3.connect(tmp_path / cache.FILE_NAME)) as database:
        database.execute(f"PRAGMA user_version = {cache.FORMAT.version + 1}")
    with pytest.raises(OwcdError, match="newer owcd"):
        embed_files(photos, encoder, SIZE, cache_dir=tmp_path)
    (tmp_path / cache.FILE_NAME).write_bytes(b"nonsense" * 100)
    with pytest.raises(OwcdError, match="delete it"):
        embed_files(photos, encoder, SIZE, cache_dir=tmp_path)


@pytest.mark.parametrize(("overlap", "taken"), [(True, 7), (False, 4)])
def test_threads_keep_the_order_and_stay_a_bounded_distance_ahead(overlap, taken):
    jobs = iter(range(30))
    results = sources.in_threads(lambda job: -job, jobs, 4, overlap)
    assert [next(results) for _ in range(3)] == [0, -1, -2]
    assert operator.length_hint(jobs) == 30 - taken
    assert list(results) == [-job for job in range(3, 30)]


def test_the_command_labels_by_folder_and_names_what_it_left_out(
    vit, encoder, photos, tmp_path, capsys
):
    photos[1].write_bytes(b"")
    options = ["--encoder", encoder, "--image-size", str(SIZE), "-o", str(tmp_path / "out.npz")]
    assert main(["embed", str(tmp_path / "photos"), "--views", "2", *options]) == 0
    written = read_features(tmp_path / "out.npz")
    assert written.paths == [
        "Unlabeled/e.png",
        "fox/a.png",
        "hare/c.png",
        "hare/d.png",
        "loose.png",
    ]
    assert (written.classes, written.labels.tolist()) == (["fox", "hare"], [-1, 0, 1, 1, -1])
    expected = expected_features(vit, [tmp_path / "photos" / path for path in written.paths])
    np.testing.assert_allclose(written.features, expected, atol=1e-5)
    assert written.views.shape == (5, 2, 8)
    assert np.load(tmp_path / "out.npz")["unreadable"].tolist() == ["fox/b.png"]
    assert "Left out fox/b.png: the file is empty." in capsys.readouterr().err


def test_the_command_counts_one_image_in_the_singular(encoder, photos, tmp_path, capsys):
    for path in photos[1:]:
        path.unlink()
    options = ["--encoder", encoder, "--image-size", str(SIZE), "-o", str(tmp_path / "out.npz")]
    assert main(["embed", str(tmp_path / "photos"), *options]) == 0
    assert ": 1 image, 8 features each, 1 class." in capsys.readouterr().out
    assert main(["embed", str(photos[0].parent), *options]) == 0
    assert ": 1 image, 8 features each." in capsys.readouterr().out
    photos[0].write_bytes(b"")
    assert main(["embed", str(tmp_path / "photos"), *options]) != 0
    assert "The only image is not readable." in capsys.readouterr().err


def test_the_command_embeds_a_dataset_by_name(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(network.Network, "batch_size", 256)
    options = ["--encoder", encoder, "--image-size", "8", "-o", str(tmp_path / "out.npz")]
    assert main(["embed", "DIGITS", *options]) == 0
    written = read_features(tmp_path / "out.npz")
    assert np.array_equal(written.labels, load_digits().target)
    assert len(np.unique(written.features, axis=0)) == 1797


def save_run(folder, epoch, shape):
    """Save a checkpoint whose weights depend on ``epoch``, and return its algorithm."""
    augmenter, backbone = ("Image", "SmallCNN") if len(shape) == 3 else ("Embedding", "RawInputs")
    model = dict(
        type="KMeans", augmenter=dict(type=f"{augmenter}Augmenter"), backbone=dict(type=backbone)
    )
    task = Task(3, (2, 2), 4, shape)
    algorithm = build_algorithm(dict(model=model, randomness=dict(seed=epoch)), task).eval()
    meta = dict(config=dict(model=model), task=dataclasses.asdict(task))
    save_checkpoint(
        folder / f"epoch_{epoch}.pth", dict(meta=meta, state_dict=algorithm.state_dict())
    )
    return algorithm


@pytest.mark.parametrize(("channels", "mode"), [(1, "L"), (3, "RGB")])
def test_a_run_folder_embeds_with_its_last_checkpoint(encoder, photos, tmp_path, channels, mode):
    _, last = (save_run(tmp_path, epoch, (channels, SIZE, SIZE)) for epoch in (9, 10))
    pixels = np.stack([np.atleast_3d(Image.open(path).convert(mode)) for path in photos])
    expected = last.embed(torch.from_numpy(pixels).permute(0, 3, 1, 2))
    np.testing.assert_allclose(embed_files(photos, str(tmp_path)).features, expected, atol=1e-3)


def test_a_checkpoint_trained_on_features_is_refused(encoder, photos, tmp_path):
    save_run(tmp_path, 1, (5,))
    with pytest.raises(OwcdError, match="trained on stored features"):
        embed_files(photos, str(tmp_path / "epoch_1.pth"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cifar1O"], "Did you mean 'cifar10'"),
        (["no/such/folder"], "does not exist"),
        (["encoder"], "holds no images"),
        (["./photos", "--subset", "test"], "go with a dataset"),
        (["photos", "--image-size", "100"], "multiple of 14"),
        (["photos", "--views", "-1"], "from 0 to 32"),
        (["photos", "-o", "photos/loose.png"], "ends in .npz"),
        (["photos", "-o", "photos/loose.png/out.npz"], "Cannot write"),
        (["photos", "--encoder", "photos/loose.png"], "no weights file"),
    ],
)
def test_bad_input_is_named(encoder, photos, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["embed", "-o", "out.npz", *arguments]) == 1
    assert message in capsys.readouterr().err


# A ViT would cost each process the import of mmpretrain.
PIXELS_AS_FEATURES = f"""
import sys, torch
from owcd.cli.main import main
from owcd.encoders import network

size, device = ({SIZE}, {SIZE}), torch.device("cpu")
stand_in = network.Network(lambda images: images.flatten(1) / 255, size, device)
network.load_network = lambda path, image_size, source: stand_in
sys.exit(main())
"""


def test_torchrun_shares_the_rows_out(encoder, photos, tmp_path):
    photos[0].write_bytes(b"")
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    launcher += ["--nproc-per-node", "2", "--no-python", sys.executable, "-c", PIXELS_AS_FEATURES]
    options = ["--encoder", encoder, "--image-size", SIZE, "-o", tmp_path / "out.npz"]
    status, output = run_python(*launcher, "embed", tmp_path / "photos", *options)
    assert status == 0, output
    assert output.count("Newly embedded: 5.") == 1 and "3 of 3" in output
    pixels = np.stack([np.asarray(Image.open(path)) for path in (photos[5], *photos[1:5])])
    expected = pixels.transpose(0, 3, 1, 2).reshape(5, -1) / 255
    np.testing.assert_allclose(read_features(tmp_path / "out.npz").features, expected, atol=1e-5)


DAMAGE = {
    "a flipped bit": lambda vector: bytes([vector[0] ^ 1]) + vector[1:],
    "cut short": lambda vector: vector[:-4],
    "an odd length": lambda vector: vector[:-1],
    "zeros": lambda vector: bytes(len(vector)),
    "NaN": lambda vector: b"\xff" * 4 + vector[4:],
    "noise": lambda vector: np.random.default_rng(0).bytes(len(vector)),
    "nothing": lambda vector: None,
    "text": lambda vector: "text",
}


@pytest.mark.parametrize(
    ("damage", "has_checksums"),
    [*((name, True) for name in DAMAGE), *((name, False) for name in list(DAMAGE)[1:])],
)
def test_a_damaged_row_of_the_cache_is_made_again(encoder, photos, tmp_path, damage, has_checksums):
    first = embed_files(photos, encoder, SIZE)
    with closing(sqlite3.connect(tmp_path / "cache" / cache.FILE_NAME)) as database, database:
        [(vector,)] = database.execute("SELECT vector FROM features WHERE rowid = 1")
        update = "UPDATE features SET vector = ? WHERE rowid = 1"
        database.execute(update, (DAMAGE[damage](vector),))
        if not has_checksums:  # as the first release left it
            database.executescript(
                "ALTER TABLE features DROP COLUMN checksum; DROP TABLE pixels; "
                "DROP TABLE suspects; PRAGMA user_version = 1"
            )
    second = embed_files(photos, encoder, SIZE)
    np.testing.assert_allclose(second.features, first.features, atol=1e-5)
    assert second.num_embedded == 1 and "of 1 image," in second.cache_problems[0].message
    assert embed_files(photos, encoder, SIZE).num_embedded == 0


@pytest.mark.parametrize(
    ("folders", "options"),
    [
        (["fox", "Fox ", "Unsorted", "_unknown", "hare/june"], []),
        (["labelled/fox", "labelled/hare", "unlabelled/june"], []),
        (["fox", "Fox", "inbox"], ["--unlabelled", "inbox", "--keep-case"]),
        (["fox", "hare", "."], ["--unlabelled", "."]),
    ],
)
def test_embed_and_discover_read_class_folders_alike(
    encoder, photos, tmp_path, capsys, folders, options
):
    root, output = tmp_path / "sorted", str(tmp_path / "out.npz")
    for photo, folder in zip(photos, folders, strict=False):
        (root / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, root / folder)
    assert main(["check", str(root), "--json", *options]) == 0
    expected = json.loads(capsys.readouterr().out)["labels"]
    options += ["--encoder", encoder, "--image-size", str(SIZE)]
    assert main(["embed", str(root), "-o", output, *options]) == 0
    written = read_features(output)
    rows = zip(written.paths, written.labels, strict=True)
    assert {path: written.classes[label] for path, label in rows if label >= 0} == expected
    assert len(written.classes) == 2
