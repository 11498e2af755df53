import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from owcd.encoders import embed_files
from owcd.encoders.attention import BLOCKS, Attention
from owcd.encoders.choice import choose_by_features, choose_encoder
from owcd.encoders.framing import choose_frame
from owcd.encoders.subject import attended_share, cut_out, heaviest_part
from owcd.models.backbones.vit import ViT
from owcd.models.backbones.weights import load_weights
from owcd.photos.images import read_stills
from owcd.photos.regions import Box
from owcd.photos.strips import picture_rows
from tests.cameras import HEIGHT, STRIP, WIDTH, frame, save_video, use_stand_in_finder
from tests.discovery.conftest import use_stand_in_as_default


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch, tmp_path):
    use_stand_in_as_default(monkeypatch, tmp_path)
    use_stand_in_finder(monkeypatch)


def saved(folder, images):
    paths = [folder / f"{at:03}.jpg" for at in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path, quality=92)
    return paths


def test_the_attention_is_that_of_transformers(tmp_path):
    sizes = dict(hidden_size=16, num_hidden_layers=5, num_attention_heads=2, patch_size=4)
    config = transformers.Dinov2Config(
        **sizes, image_size=20, initializer_range=0.3, attn_implementation="eager"
    )
    theirs = transformers.Dinov2Model(config).eval()
    ours = ViT(dict(width=16, depth=5, num_heads=2, patch_size=4, layer_scale=True), 20, 0).eval()
    theirs.save_pretrained(tmp_path / "theirs")
    load_weights(ours, tmp_path / "theirs")
    images = torch.randn(2, 3, 12, 16)
    with torch.no_grad():
        maps = torch.cat(theirs(images, output_attentions=True).attentions[-BLOCKS:], dim=1)
        expected = maps[:, :, 0, 1:].sqrt().mean(dim=1)
        torch.testing.assert_close(Attention(ours, (12, 16))(images), expected, atol=1e-4, rtol=0)


def test_a_subject_is_small_only_if_it_stands_out_and_is_one_of_few():
    weights = np.ones((20, 25))
    weights[5:9, 10:15] = 5
    assert attended_share(weights) == 0.04
    assert attended_share(weights + 3) == 1
    weights[12:16, 2:7] = weights[12:16, 16:21] = 5
    assert attended_share(weights) == 0.12


def test_the_heaviest_part_wins_over_a_brighter_speck_and_a_logo():
    weights = np.ones((20, 25))
    weights[5:9, 10:15], weights[15, 3], weights[-1, 15:] = 3, 4, 9
    assert heaviest_part(weights) == pytest.approx(Box(0.4, 0.25, 0.2, 0.2))
    assert heaviest_part(np.zeros((20, 25))) == Box(0, 0, 1, 1)


@pytest.mark.parametrize("is_white", [False, True])
def test_a_strip_is_found_and_stays_out_of_the_crop(is_white):
    image = frame().point(lambda level: 255 - level) if is_white else frame()
    assert picture_rows(image) == (0, HEIGHT - STRIP)
    assert picture_rows(image.rotate(180)) == (STRIP, HEIGHT)
    marked = np.array(image)
    marked[-STRIP:, 100:140] = 255, 0, 0
    crop = np.asarray(cut_out(Image.fromarray(marked), Box(0.4, 0.8, 0.2, 0.13)), int)
    assert crop.shape[0] == crop.shape[1] and (crop[..., 0] == crop[..., 1]).all()


def test_the_subject_is_what_counts_and_is_found_once(tmp_path):
    shots = [(0, "fox", (20, 20)), (1, "fox", (200, 120)), (0, "hare", (20, 20))]
    paths = saved(tmp_path, [frame(*shot).resize((8 * WIDTH, 8 * HEIGHT)) for shot in shots])
    found = embed_files(paths, frame="subject")
    fox, other_fox, hare = found.features
    assert np.linalg.norm(fox - other_fox) < np.linalg.norm(fox - hare) / 1.5
    for row, (*_, (left, top)) in enumerate(shots):
        animal = Box(left / WIDTH, top / HEIGHT, 24 / WIDTH, 24 / HEIGHT)
        assert found.subjects[row].overlap(animal) > 0.4
    again = embed_files([*paths, paths[0]], frame="subject")
    assert (again.num_embedded, again.subjects) == (0, found.subjects | {3: found.subjects[0]})
    assert embed_files(paths).encoder_id != found.encoder_id


@pytest.mark.parametrize("how", ["whole", "subject"])
def test_a_video_has_the_mean_features_of_its_best_frames(tmp_path, how):
    frames = [frame(animal="owl" if at > 11 else None, at=(9 * at, 60)) for at in range(16)]
    video, stills = save_video(frames, tmp_path / "a.avi"), []
    for at, image in enumerate(read_stills(video)):
        image.save(tmp_path / f"{at}.png")
        stills.append(tmp_path / f"{at}.png")
    features = embed_files([stills[0], video, *stills[1:]], frame=how).features
    assert len(stills) == 3
    np.testing.assert_allclose(features[1], features[[0, 2, 3]].mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("make", "chosen", "reason"),
    [
        (lambda at: frame(at, "fox"), "subject", "fills 1%"),
        (lambda at: frame(at, "fox", (50, 20), side=130), "whole", "fills 26%"),
        (lambda at: frame(at, "fox").resize((200, 150)), "whole", "are small"),
        (lambda at: frame(at, "fox").resize((256, 300)), "whole", "no wide scenes"),
        (lambda at: frame(seed=at), "subject", "fixed cameras"),
        (lambda at: frame(at // 15, seed=at), "whole", "fills 100%"),  # bursts of things
    ],
)
def test_the_frame_is_chosen_from_the_photos(tmp_path, make, chosen, reason):
    choice = choose_frame(saved(tmp_path, [make(at) for at in range(45)]), "auto")
    assert choice.frame == chosen and reason in choice.reason


def test_subjects_get_dinov2_unless_the_labels_speak_against_it(tmp_path):
    varied, labels = np.eye(40), ["fox", "hare"] * 20
    alike = {"dinov2-small": varied, "siglip-base": varied}
    assert choose_by_features(alike, labels, varied).encoder == "siglip-base"
    assert choose_by_features(alike, labels, varied, are_subjects=True).encoder == "dinov2-small"
    clear = alike | {"siglip-base": varied + np.tile(5 * varied[:2], (20, 1))}
    assert choose_by_features(clear, labels, varied, are_subjects=True).encoder == "siglip-base"
    assert "small subjects" in choose_encoder([tmp_path], [""], frame="subject").reason
