"""The tutorials run as they are written, and so does the demo."""

import _thread
import csv
import os
import re
import shlex
import signal
import webbrowser
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys

from owcd.cli.commands import review
from owcd.cli.main import main
from owcd.discovery import Project
from owcd.discovery.audit import Sample
from owcd.photos import samples
from tests.discovery import conftest as discovery
from tests.discovery.review import conftest as reviewing
from tests.discovery.review.page import Page, until
from tests.tiny import ROOT

browser, page_load_strategy = discovery.browser, reviewing.page_load_strategy


def follow(name, **added_to_files):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    for file, code in re.findall(r"as `(\w+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL):
        Path(file).write_text(code + added_to_files.get(Path(file).stem, ""))
    for block in re.findall(r"```bash\n(.*?)```", page, re.DOTALL):
        for program, *words in map(shlex.split, block.splitlines()):
            assert (program, main(words)) == ("owcd", 0)
    return page


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty folder to work in, with a stand-in where the default encoder's weights go."""
    monkeypatch.chdir(tmp_path)
    discovery.use_stand_in_as_default(monkeypatch, tmp_path)
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


class Reader(Page):
    """Does in the browser what the tutorial asks for, and knows the right answers."""

    def __init__(self, browser, address, project):
        self.browser, self.address, self.review, self.project = browser, address, self, project
        self.truth = {row["file"]: row["species"] for row in rows_of("survey/answers.csv")}

    def answer_rightly(self, count):
        for _ in range(count):
            self.answer(self.truth[self.until(self.photo)], Keys.ENTER)

    def unnamed(self):
        piles = self.project.screens().overview()["piles"]
        return sorted(pile["key"] for pile in piles if pile["photos"] and not pile["name"])

    def name_group(self, group):
        self.open(f"#classes?key={group}")
        kinds = Counter(self.truth[path] for path in self.tiles())
        self.press("n", kinds.most_common(1)[0][0], Keys.ENTER)
        self.until(lambda: group not in self.unnamed())

    def audit(self):
        self.open("#audit", ready=".size")
        self.click(".size", "50 photos")  # once the model has learned the last answers
        self.find(".progress")
        self.answer_rightly(3)
        for path in Sample(self.project.table).open_paths()[:-3]:  # quicker than by the page
            self.project.label(path, self.truth[path])
        self.reload()
        self.answer_rightly(3)
        self.reads(".audit-figures", "From 50 answers")


def plain_picture(kind, site, draw):
    """The stand-in encoder cannot see shapes, so each kind is a pattern of its own."""
    pattern = np.random.default_rng(list(samples.KINDS).index(kind)).uniform(40, 215, (4, 4, 3))
    noise = np.random.default_rng(draw.getrandbits(32)).normal(0, 12, pattern.shape)
    return Image.fromarray((pattern + noise).clip(0, 255).astype(np.uint8)).resize((32, 32))


def test_from_photos_to_audited_counts(offline, browser, monkeypatch, capsys):
    opened, faults, open_project = [], [], Project.open

    def visit(command_line):
        try:
            assert "token" not in command_line
            assert os.name == "nt" or Path("results/.owcd-review.html").stat().st_mode & 0o77 == 0
            browser.get(command_line)
            until(browser, lambda: browser.current_url.startswith("http"))
            reader = Reader(browser, browser.current_url, opened[0])
            reader.open()
            reader.name_group(reader.unnamed()[0])
            reader.open()
            reader.answer_rightly(2)
            reader.audit()
        except Exception as error:
            faults.append(error)
        _thread.interrupt_main()  # as Ctrl-C does

    def remember(*arguments, **options):
        opened.append(open_project(*arguments, **options))
        return opened[-1]

    monkeypatch.setattr(samples, "_picture", plain_picture)
    monkeypatch.setattr(Project, "open", remember)
    monkeypatch.setattr(webbrowser, "open", visit)
    monkeypatch.setattr("owcd.review.server.favour_quick_answers", lambda: None)
    monkeypatch.setattr("owcd.review.worker.Worker", lambda prepare: reviewing.ThreadWorker())
    page = follow("tutorial-photos.md")
    for fault in faults:
        raise fault
    assert re.search(r"```text\n(.*?)```", page, re.DOTALL)[1] in capsys.readouterr().out
    assert not Path("results/.owcd-review.html").exists()
    rows = rows_of("counts.csv")
    assert sum(int(row["photos"]) for row in rows) == 240
    [fish] = [row for row in rows if row["label"] == "fish"]
    assert int(fish["audited_low"]) <= int(fish["audited_photos"]) <= int(fish["audited_high"])
    assert {row["folder"] for row in rows_of("counts-by-site.csv")} == {"beach", "meadow", "pond"}


def test_from_cards_to_a_detection_history(offline, monkeypatch, capsys):
    monkeypatch.setattr(samples, "_picture", plain_picture)
    monkeypatch.setattr(review, "run", lambda arguments: None)
    page = follow("tutorial-traps.md")
    said, history = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert said in capsys.readouterr().out
    assert set(history.splitlines()) <= set(Path("history.csv").read_text().splitlines())
    assert sum(int(row["photos"]) for row in rows_of("events.csv")) == 240


def test_the_demo_discovers_and_then_reviews(offline, monkeypatch):
    reviewed = []
    monkeypatch.setattr(review, "run", lambda arguments: reviewed.append(arguments.folder))
    assert main(["demo"]) == 0
    assert len(rows_of(reviewed[0] / "predictions.csv")) == 240
    assert main(["demo", "cache"]) == 1


def test_from_a_config_to_a_table_over_seeds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # Every phase of all seven runs still takes place. tests/algorithms shows that TRAILER learns.
    page = follow("tutorial-research.md", short="train_dataloader = dict(steps_per_epoch=1)\n")

    def cells(text):
        lines = [line.split("|")[1:3] for line in text.splitlines() if line.startswith("|")]
        return [[cell.strip() for cell in line] for line in lines]

    assert cells(capsys.readouterr().out) == cells(page)
    assert "HalfPU" in Path("figures/scores.csv").read_text(encoding="utf-8-sig")
