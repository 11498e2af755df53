import numpy as np
import pytest

from owcd.discovery import trust
from owcd.discovery.decisions import Decision, Outcome, outcomes
from owcd.discovery.grouping import Rows, find_anchors, inherit_ids
from owcd.discovery.groups_file import apply_edits
from owcd.discovery.memory import Memory
from owcd.discovery.predictions import predict_rows
from owcd.errors import OwcdError

HEADER = "group,name,merge_into,discard,run\n"


@pytest.fixture
def edit(tmp_path):
    def edit(content, encoding="utf-8", **stored):
        memory = Memory("run-abc", {f"new-0{number}": [] for number in (1, 2, 3)})
        memory.decide({group.replace("_", "-"): each for group, each in stored.items()})
        (tmp_path / "groups.csv").write_bytes(content.encode(encoding, "replace"))
        return apply_edits([tmp_path / "groups.csv"], memory, ["fox"])[0]

    return edit


def test_groups_as_excel_saves_them(edit):
    content = (
        "Notes\n\nName;Group;Merge into;Discard\nMöwe;New-1;;FALSCH\n;new-02;Fox\n;new-03;;WAHR"
    )
    assert edit(content, "cp1252") == {
        "new-01": Decision("Möwe"),
        "new-02": Decision("Fox"),
        "new-03": Decision(discard=True),
    }


def test_a_merge_replaces_an_earlier_name(edit):
    found = edit(HEADER + "new-01,owl,new-02", new_01=Decision("owl"))
    assert found == {"new-01": Decision(merge_into="new-02")}


def test_excel_does_not_rename_groups(edit):
    stored = dict(new_01=Decision("007"), new_02=Decision("лиса"), new_03=Decision(discard=True))
    found = edit("group,name\nnew-01,7\nnew-02,лиса\nnew-03,\n", "cp1252", **stored)
    assert list(found.values()) == list(stored.values())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("new-09,owl", "no group 'new-09'"),
        ("new-01,,new-02\nnew-02,,new-01", "circle"),
        ("new-01,,fxo", "Did you mean 'fox'"),
        ("new-01,owl,new-02", "named 'owl' but also merged"),
        ("new-01,,,perhaps", "row 2: discard is 'perhaps'"),
        ("new-01,owl\nnew-01,hare", "listed twice"),
        ("new-01,owl,,,run-def-0", "another discovery folder"),
    ],
)
def test_a_faulty_groups_file_is_explained(edit, rows, message):
    with pytest.raises(OwcdError, match=message):
        edit(HEADER + rows)


def test_merges_chain_and_equal_names_are_one_class():
    decisions = {
        "a": Decision(merge_into="b"),
        "b": Decision(merge_into="c"),
        "c": Decision("Owl"),
        "d": Decision("owl"),
        "e": Decision(merge_into="f"),
        "f": Decision("leaf", discard=True),
    }
    labels = [each.label for each in outcomes(["fox"], "abcdefg", decisions)]
    assert labels == ["fox", "Owl", "Owl", "Owl", "Owl", "", "", "g"]


def test_merged_groups_pool_their_confidence():
    classes = [Outcome("fox", "known", ""), Outcome("owl", "new", "a"), Outcome("owl", "new", "b")]
    membership = np.array([[0.05, 0.45, 0.5], [0.45, 0.3, 0.25], [1, 0, 0]])
    rows = predict_rows("xyz", membership, np.array([0.5, 0.5, 0.001]), classes)
    assert [row[1:] for row in rows] == [
        ("owl", "new", 0.95, False, "b", ""),
        ("fox", "known", 0.45, True, "", "could be owl"),
        ("fox", "known", 1, True, "", "fits no class"),
    ]


def test_the_larger_part_of_a_split_keeps_the_id_and_no_id_is_reused():
    memory = Memory(members={"new-01": list("abcde"), "new-02": list("xyz")}, groups=["new-01"])
    found = [set("de"), set("abcmn"), set("pqr")]
    assert inherit_ids(found, memory, "abcdemnpqr", ["New-04"]) == ["new-03", "new-01", "new-05"]


def test_later_labels_free_their_like_from_a_named_group():
    features = np.repeat(np.eye(2), [5, 3], axis=0)
    hashes = list("abcdefgh")
    rows = Rows(hashes, hashes, features, ["otter"], np.array([-1] * 7 + [0]))
    memory = Memory(members={"new-01": hashes}, history=[{"new-01": Decision("badger")}])
    assert find_anchors(rows, memory)["new-01"].tolist() == [0, 1, 2, 3, 4]


GIVEN = np.repeat([0, 1, 2, -1], 8)


def test_held_out_labels_are_hidden_from_the_fit():
    def fit(labels):  # knows class 0, and calls every other unlabelled photo new
        return np.where(labels >= 0, labels, np.where(GIVEN == 0, 0, 3))

    found = trust.held_out_labels(fit, GIVEN, list("abc"), np.random.default_rng(0))
    assert (found["photos"], found["accuracy"], found["put_in_new_group"]) == (24, 33.3, 66.7)
    assert found["range"] == [18.0, 53.3]  # Wilson's interval for 8 of 24


def test_a_hidden_class_counts_only_in_a_new_group_of_its_own():
    answer = np.array([3] * 8 + [4] * 6 + [5] * 2 + [0] * 8 + [6] * 8)  # whole, split, swallowed

    def fit(labels):
        return np.where(labels >= 0, labels, answer)

    found = trust.hidden_classes(fit, GIVEN, list("abc"), np.random.default_rng(0))
    assert [each["accuracy"] for each in found["classes"].values()] == [100, 75, 0]


def test_the_sample_is_bounded_keeps_rare_classes_and_holds_no_copies(monkeypatch):
    monkeypatch.setattr(trust, "SAMPLE_ROWS", 60)
    given = np.repeat([0, 1, -1], [200, 2, 800])
    hashes = [str(row % 900) for row in range(len(given))]
    rows = Rows(hashes, hashes, np.zeros((len(given), 1)), ["a", "b"], given)
    sample = trust._sample(rows, np.random.default_rng(0))
    assert np.bincount(given[sample] + 1).tolist() == [40, 18, 2] and sample.max() < 900
