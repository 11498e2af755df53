"""The review page in headless Chromium."""

import errno
import itertools
import os
import shutil

import pytest
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from tests.discovery import test_boxes_and_encoders

describable = test_boxes_and_encoders.describable
MARKUP = "</script><img id=ran src=x> & 'x'"
VISITS = itertools.count()


@pytest.fixture(scope="module")
def page_load_strategy():
    """chromedriver now and then misses the end of a load, and then waits five minutes for it."""
    return "none"


def until(browser, condition):
    return WebDriverWait(browser, 60, 0.03, [WebDriverException]).until(lambda _: condition())


def go_to(browser, address):
    browser.get(address)
    start = address.partition("#")[0]
    until(browser, lambda: browser.execute_script("return location.href").startswith(start))


class Page:
    def __init__(self, browser, review):
        self.browser, self.review, self.address = browser, review, review.serve()

    def open(self, route="", ready="#screen > section"):
        go_to(self.browser, f"{self.address}&visit={next(VISITS)}{route}")
        self.find(ready)

    def until(self, condition):
        return until(self.browser, condition)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def find(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def reads(self, selector, text):
        self.until(lambda: text in self.find(selector).text)

    def press(self, *keys, holding=None):
        chain = ActionChains(self.browser, 0)
        if holding:
            chain.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            chain.send_keys(*keys).perform()

    def photo(self):
        """Return the path of the photo that is asked about, or None."""
        shown = self.browser.execute_script(
            "return document.querySelector('.asker')?.dataset.photo"
        )
        sorting = self.review.project.table.catalogue
        return sorting.paths[sorting.row_of_id(shown)] if shown else None

    def answer(self, *keys):
        before = self.until(self.photo)
        self.press(*keys)
        self.until(lambda: self.photo() != before)
        return before

    def tiles(self):
        self.find(".tile")
        return self.browser.execute_script(
            "return [...document.querySelectorAll('.tile')]"
            ".sort((one, other) => one.dataset.at - other.dataset.at).map(tile => tile.title)"
        )


@pytest.fixture
def open_page(browser, start_review):
    yield lambda: Page(browser, start_review())
    go_to(browser, "about:blank")
    assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


@pytest.fixture
def page(open_page):
    return open_page()


def test_questions_by_keyboard(page):
    page.open()
    page.until(lambda: page.find(".asker .stage img").get_property("naturalWidth"))
    likeliest = page.find(".option .name").text
    page.review.worker.may_run.clear()
    chosen, unclear, typed = page.answer("1"), page.answer("0"), page.answer("Dächs 2", Keys.ENTER)
    given = page.review.given()
    assert (given[chosen], given.get(unclear), given[typed]) == (likeliest, None, "Dächs 2")
    page.press("z", holding=Keys.CONTROL)
    page.until(lambda: page.photo() == typed)
    assert typed not in page.review.given()
    page.answer("de", Keys.TAB, Keys.ENTER)
    assert page.review.given()[typed] == "deer"

    waiting, options = page.photo(), page.find(".panel").text
    page.press("ha")
    page.review.worker.may_run.set()
    page.reads("#news", "changed class")
    assert page.photo() == waiting and page.find(".panel input").get_property("value") == "ha"
    page.press(Keys.ESCAPE)
    assert page.find(".panel").text == options


def test_a_whole_group_by_keyboard(page, survey):
    group, given = survey.group("badger"), page.review.given
    page.open(f"#classes?key={group}")
    page.press("n", "badger", Keys.ENTER)
    page.reads("h1", "badger")
    order = page.tiles()
    assert len(given()) == 24 and len(order) == 36
    page.press(Keys.RIGHT, Keys.RIGHT)
    page.press(Keys.RIGHT, holding=Keys.SHIFT)
    page.press("m", "stoat", Keys.ENTER)
    page.reads("#saved", "2 photos moved to stoat")
    page.press(*[Keys.RIGHT] * 17, "r")
    page.reads("#saved", "18 photos confirmed as badger")
    expected = ["badger", "stoat", "stoat", *["badger"] * 17, *[None] * 16]
    assert [given().get(path) for path in order] == expected
    page.review.settle()
    page.until(page.find(".heading .link").is_displayed)
    assert page.tiles() == order and len(page.all(".tile.done")) == 20
    page.press("z", holding=Keys.CONTROL)
    page.until(lambda: len(page.all(".tile.done")) == 2)

    page.press(Keys.END, " ")
    page.until(lambda: page.find("#viewer img").get_property("naturalWidth"))
    assert page.find("#viewer .caption span").text == order[-1]
    page.press(Keys.ESCAPE, "s")
    page.reads("#saved", "1 photo split off as new-")
    page.press("f")
    page.reads("h1", "Similar photos")
    assert page.tiles()[0] == order[-1]


def test_merging_discarding_and_bursts_by_mouse(survey, open_page):
    shutil.copy(survey.photos / "leaf_3.png", survey.photos / "leaf_copy.png")
    survey.discover()
    page = open_page()
    page.open(f"#classes?key={survey.group('leaf')}")
    assert len(page.tiles()) == 24
    page.find(".tile.stack").click()
    page.find(".actions [aria-keyshortcuts=C]").click()
    page.reads("#saved", "2 photos confirmed")
    page.find(".heading [aria-keyshortcuts=G]").click()
    next(each for each in page.all("#dialog [role=option]") if each.text == "owl").click()
    page.reads("h1", "owl")
    page.find(".heading [aria-keyshortcuts=E]").click()
    page.find("#dialog .primary").click()
    page.reads(".piles", "Discarded: owl")
    assert page.review.project.table.labels.count("") == 30 + 25


def test_an_audit_from_start_to_figures(page):
    page.open("#audit", ready=".size")
    page.reads(".problem", "3 groups have no name")
    page.find(".size").click()
    for _ in range(8):
        assert "%" not in page.until(lambda: page.find(".panel").text) and not page.all(".cover")
        page.answer(page.until(page.photo).partition("_")[0], Keys.ENTER)
    page.find(".panel .link").click()
    page.find("#dialog .primary").click()
    page.reads(".audit-figures", "From 8 answers")
    accuracy = page.review.project.quality()["accuracy"]
    assert page.find(".headline strong").text == f"{int(accuracy.estimate + 0.5)}%"
    page.find(".size").click()
    page.reads(".progress", "photo 9 of")


def test_next_months_photos_and_a_download(page, survey, browser):
    survey.add("owl", 5, "july")
    page.open("#files", ready="#add")
    page.find("#add").click()
    page.reads("#screen", "Added 5 photos.")
    next(each for each in page.all(".card button") if "Review the 5" in each.text).click()
    page.reads("h1", "owl")
    assert sorted(page.tiles()) == [f"july/owl_{number}.png" for number in range(5)]
    downloads = {"behavior": "allow", "downloadPath": str(survey.folder)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    page.find("nav [href='#files']").click()
    page.find("[aria-label='Download counts.csv']").click()
    table = survey.folder / "counts.csv"
    page.until(table.exists)
    assert [line[:12] for line in table.read_text().splitlines()[1:]] == ["owl,5,5,0,5,"]


def test_the_page_says_when_it_cannot_save(page, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    page.open()
    photo = page.photo()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        page.press("1")
        page.reads("#alarm", "the disk is full")
    assert page.photo() == photo and photo not in page.review.given()
    page.find("#alarm button").click()
    page.until(lambda: page.photo() != photo)
    assert photo in page.review.given()
    page.review.stop_serving()
    page.reads("#alarm", "owcd review is not running")


def test_it_starts_from_no_labels_at_all(survey, open_page):
    shutil.rmtree(survey.output)
    assert (
        survey.run("discover", survey.photos, "-o", survey.output, "--encoder", survey.encoder) == 0
    )
    page = open_page()
    page.open()
    first = page.answer("first", Keys.ENTER)
    second = page.answer("1")
    assert page.review.given() == {first: "first", second: "first"}


def test_every_screen_fits_a_phone_in_the_dark_and_names_stay_text(page, survey, browser):
    page.review.project.rename("fox", MARKUP)
    page.review.project.rename("deer", "__proto__")
    page.review.project.label("owl_20.png", MARKUP)
    page.review.settle()
    for path in page.review.project.start_audit(4):
        page.review.project.label(path, MARKUP)
    phone = dict(width=390, height=800, deviceScaleFactor=1, mobile=True)
    dark = dict(features=[dict(name="prefers-color-scheme", value="dark")])
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    try:
        for screen in ("questions", "classes", "doubts", "audit", "files"):
            page.open(f"#{screen}")
            text = page.find("#screen").get_property("textContent")
            assert (MARKUP in text or screen == "files") and not page.all("#ran")
            assert browser.execute_script(
                "return [document.body, ...document.querySelectorAll("
                "'#screen > *, .panel, .heading, .actions, nav')]"
                ".every(each => each.scrollWidth <= 390)"
            )
        assert page.find("body").value_of_css_property("background-color") == "rgba(19, 24, 22, 1)"
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dict(features=[]))


def test_a_guessed_name_is_applied_only_by_a_click(survey, describable, open_page):
    page, group = open_page(), survey.group("badger")
    page.open(f"#classes?key={group}")
    page.find(".guesses button").click()
    page.find("#dialog textarea").send_keys(describable.read_text())
    page.find("#dialog button.primary").click()
    page.reads(".guesses .guess", "badger 100%")
    assert page.review.project.labels()["badger_0.png"] == group
    page.find(".guesses .guess").click()
    page.until(lambda: page.review.project.table.groups_in("badger") == [group])
