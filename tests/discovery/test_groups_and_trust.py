import numpy as np
import pytest

from owcd.discovery.edits import Identify, Label, decision_edits
from owcd.discovery.edits.decisions import Decision, outcomes
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.fit import trust
from owcd.discovery.fit.fitting import inherit_ids
from owcd.discovery.fit.rows import Rows
from owcd.discovery.fit.start import find_start
from owcd.discovery.labels.groups_file import read_groups
from owcd.discovery.store.state import Catalogue, Grouping, Model, Photo, State
from owcd.discovery.table import Table
from owcd.errors import OwcdError

HEADER = "group,name,merge_into,discard,run\n"


def table_of(photos, members, groups=(), labels=None, decisions=None):
    """Each photo is one letter, which is its path and its id."""
    known = sorted(set((labels or {}).values()))
    state = State(
        catalogue=Catalogue(photos=[Photo(each, each, each, "") for each in photos]),
        grouping=Grouping(groups=groups, members=members),
        model=Model(known, ids=[], taught=[], arrays={}),
    )
    given = [Label([(photo, photo)], name) for photo, name in (labels or {}).items()]
    entries = [Identify("run-abc"), *given], decision_edits({}, decisions or {}, members)
    return Table(state, Ledger(entries))


@pytest.fixture
def edit(tmp_path):
    def edit(content, encoding="utf-8", **stored):
        members = {f"new-0{number}": [] for number in (1, 2, 3)}
        decisions = {group.replace("_", "-"): each for group, each in stored.items()}
        table = table_of("a", members, labels={"a": "fox"}, decisions=decisions)
        (tmp_path / "groups.csv").write_bytes(content.encode(encoding, "replace"))
        return table.ledger.after(read_groups(tmp_path / "groups.csv", table, None).edits).decisions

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
    labels = [each.pile.label for each in outcomes(["fox"], "abcdefg", decisions)]
    assert labels == ["fox", "Owl", "Owl", "Owl", "Owl", "", "", "g"]


def test_merged_groups_pool_their_confidence():
    decisions = dict.fromkeys("ab", Decision("owl"))
    table = table_of("f", dict(a=[], b=[]), "ab", labels={"f": "fox"}, decisions=decisions)
    membership = np.array([[0.05, 0.45, 0.5], [0.45, 0.3, 0.25], [1, 0, 0]])
    rows = table.judge("xyz", membership, np.array([False, False, True]))
    assert [row[1:7] for row in rows] == [
        ("owl", "new", 0.95, False, "b", ""),
        ("fox", "known", 0.45, True, "", "could be owl"),
        ("fox", "known", 0.999, True, "", "fits no class"),
    ]


def test_the_larger_part_of_a_split_keeps_the_id_and_no_id_is_reused():
    members = {"new-01": list("abcde"), "new-02": list("xyz")}
    table = table_of("abcdemnpqr", members, groups=["new-01"], labels={"r": "New-04"})
    found = [set("de"), set("abcmn"), set("pqr")]
    assert inherit_ids(found, table) == ["new-03", "new-01", "new-05"]


def test_a_fit_starts_from_the_settled_groups_and_keeps_those_without_labels():
    members = {"new-01": list("abc"), "new-02": list("cde"), "new-03": list("f")}
    decisions = dict.fromkeys(members, Decision(discard=True))
    start = find_start(table_of("abcdefg", members, ["new-02"], {"f": "otter"}, decisions))
    first, second = start.kept["new-01"], start.kept["new-02"]
    assert start.earlier == [first] * 2 + [second] * 3 + [-1] * 2 and len(start.kept) == 2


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
    rows = Rows(np.zeros((len(given), 1)), ["a", "b"], given, np.arange(len(given)) % 900)
    sample = trust._sample(rows, np.random.default_rng(0))
    assert np.bincount(given[sample] + 1).tolist() == [40, 18, 2] and sample.max() < 900
