"""Another paper's exact split, and labelled rows that are held out."""

import json
import os
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from owcd.datasets import SplitRule
from owcd.errors import OwcdError
from owcd.structures import Corpus, Samples

LABELS = torch.arange(40) // 10
PATHS = [f"train/class {row // 10}/photo {row}.jpg" for row in range(40)]
CORPUS = Corpus(Samples(torch.arange(40.0)[:, None], LABELS, paths=PATHS), None, list("abcd"))
GIVEN, HIDDEN = [10, 11, 12, 30, 31], [13, 14, 0, 1, 2, 32]


def rows_of(split):
    hidden = split.answers["unlabelled"].indices
    return sorted(split.labelled_indices.tolist()), sorted(hidden.tolist())


@pytest.mark.parametrize("name", ["split.json", "split.npz", "split.pkl"])
def test_named_lists(name, tmp_path):
    path = tmp_path / name
    if name.endswith("json"):
        path.write_text(json.dumps(dict(labelled=GIVEN, unlabelled=HIDDEN)), "utf-8-sig")
    elif name.endswith("npz"):
        np.savez(path, labeled=GIVEN, unlabeled=HIDDEN)
    else:  # as TRAILER and OpenLDN save theirs
        lists = dict(labeled_idx=list(np.array(GIVEN)), unlabeled_idx=np.array(HIDDEN))
        path.write_bytes(pickle.dumps(lists))
    split = SplitRule(file=str(path), known_classes=2).apply(CORPUS)
    assert rows_of(split) == (GIVEN, sorted(HIDDEN))
    assert split.class_names == ["b", "d", "a"] and split.data.num_known == 2
    assert split.data.labels.tolist() == [int(row >= 30) for row in split.data.inputs[:5, 0]]


def test_lists_of_paths_with_class_numbers(tmp_path):
    for name, rows in (("given.txt", GIVEN), ("hidden.txt", HIDDEN)):
        lines = [f"{PATHS[row].removeprefix('train/')} {row // 10}" for row in rows]
        (tmp_path / name).write_text("\r\n".join(["# a note", *lines, ""]), "utf-8-sig")
    rule = SplitRule(file=str(tmp_path / "given.txt"), unlabelled_file=str(tmp_path / "hidden.txt"))
    assert rows_of(rule.apply(CORPUS)) == (GIVEN, sorted(HIDDEN))


def test_a_bare_list_leaves_all_other_rows_unlabelled_and_shuffled(tmp_path):
    np.save(tmp_path / "given.npy", GIVEN)
    split = SplitRule(file=str(tmp_path / "given.npy")).apply(CORPUS)
    assert rows_of(split) == (GIVEN, [row for row in range(40) if row not in GIVEN])
    assert split.answers["unlabelled"].indices.tolist() != rows_of(split)[1]


@given(seed=st.integers(0, 99), share=st.sampled_from([0, 0.2, 0.5, 0.99]))
def test_a_runs_own_record_gives_its_split_again(seed, share, tmp_path_factory):
    whole = SplitRule(known_classes=["c", "a"], seed=seed).apply(CORPUS)
    split = SplitRule(known_classes=["c", "a"], seed=seed, validation_fraction=share).apply(CORPUS)
    held = split.answers["validation"].indices.tolist() if share else []
    assert len(held) == {0: 0, 0.2: 2, 0.5: 6, 0.99: 8}[share]
    assert (sorted(held + rows_of(split)[0]), rows_of(split)[1]) == rows_of(whole)
    assert not set(held) & set(split.data.inputs[:, 0].tolist())
    path = tmp_path_factory.mktemp("run") / "split.json"
    path.write_text(json.dumps(split.record()))
    again = SplitRule(file=str(path), seed=seed + 1, validation_fraction=share).apply(CORPUS)
    assert again.record() == split.record()


class Trap:
    def __reduce__(self):
        return os.getcwd, ()


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.txt", b"3\n40\n", "row 40, but the rows go from 0 to 39"),
        ("a.txt", b"3\n3\n", "row 3 more than once"),
        ("a.txt", b"nothing.jpg", "names 0 of the images"),
        ("a.txt", b"3\n", "cover 1 class, but split.known_classes has 2"),
        ("a.json", b'{"labelled": [1, 11], "unlabelled": [11]}', "row 11 more than once"),
        ("a.json", b'{"labelled": [1, 11], "known_classes": ["a"]}', "rows of 'b' as labelled"),
        ("a.json", b"[true, false]", "whole numbers"),
        ("a.json", b'{"rows": [1]}', "lists no labelled rows"),
        ("a.json", b"[1,", "Cannot read the split"),
        ("a.npz", b"PK\x03\x04", "Cannot read the split"),
        ("a.pkl", pickle.dumps(Trap()), "asks to run"),
    ],
)
def test_faulty_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OwcdError, match=message):
        SplitRule(file=str(tmp_path / name), known_classes=2).apply(CORPUS)
