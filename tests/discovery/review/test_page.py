"""The review page in headless Chromium."""

import errno
import os
import shutil

from selenium.webdriver import Keys

from tests.discovery import test_boxes_and_encoders

describable = test_boxes_and_encoders.describable
MARKUP = "</script><img id=ran src=x> & 'x'"


def test_questions_by_keyboard(page):
    page.open()
    page.until(lambda: page.find(".asker .stage img").get_property("naturalWidth"))
    first = page.options()["1"]
    page.review.worker.may_run.clear()
    chosen, unclear, typed = page.answer("1"), page.answer("0"), page.answer("Dächs 2", Keys.ENTER)
    given = page.review.given()
    assert (given[chosen], given.get(unclear), given[typed]) == (first, None, "Dächs 2")
    page.press("z", holding=Keys.CONTROL)
    page.until(lambda: page.photo() == typed)
    assert typed not in page.review.given()
    page.answer("de", Keys.TAB, Keys.ENTER)
    assert page.review.given()[typed] == "deer"

    waiting, options = page.photo(), page.find(".panel").text
    page.press("ha")
    page.review.worker.may_run.set()
    page.review.settle()
    page.until(lambda: page.run("return app.pulse.fits"))
    assert page.photo() == waiting and page.find(".panel input").get_property("value") == "ha"
    page.press(Keys.ESCAPE)
    assert page.find(".panel").text == options


def test_a_whole_group_by_keyboard(page, survey):
    group, given = survey.group("badger"), page.review.given
    page.open(f"#classes?key={group}")
    page.press("n", "badger", Keys.ENTER)
    page.reads("h1", "badger")
    page.rest()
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
    page.click(".tile.stack")
    page.click(".actions button", "Confirm")
    page.reads("#saved", "2 photos confirmed")
    page.click(".heading button", "Merge")
    page.click("#dialog [role=option]", "owl")
    page.reads("h1", "owl")
    page.click(".heading button", "Discard all")
    page.click("#dialog .primary")
    page.reads(".piles", "Discarded: owl")
    assert page.review.project.table.labels.count("") == 30 + 25


def test_an_audit_from_start_to_figures(page):
    page.open("#audit", ready=".size")
    page.reads(".problem", "3 groups have no name")
    page.click(".size")
    for _ in range(8):
        assert "%" not in page.until(lambda: page.find(".panel").text) and not page.all(".cover")
        page.answer(page.until(page.photo).partition("_")[0], Keys.ENTER)
    page.click(".panel .link", "End the audit")
    page.click("#dialog .primary")
    page.reads(".audit-figures", "From 8 answers")
    accuracy = page.review.project.quality()["accuracy"]
    assert page.find(".headline strong").text == f"{int(accuracy.estimate + 0.5)}%"
    page.click(".size", "more")
    page.reads(".progress", "photo 9 of")


def test_next_months_photos_and_a_download(page, survey, browser):
    survey.add("owl", 5, "july")
    shutil.copy(survey.photos / "july/owl_1.png", survey.photos / "july/twice.png")
    shutil.copy(survey.photos / "fox_20.png", survey.photos / "july/old.png")
    page.open("#files", ready="#add")
    page.click("#add")
    page.reads("#screen", "Added 6 photos. Found 1 copy")
    page.click(".card button", "Review the 6")
    page.reads("h1", "owl")
    page.reload()
    assert len(page.tiles()) == 5 and all(path.startswith("july/") for path in page.tiles())
    assert page.find("#batch :checked").text.startswith("6 photos")
    page.click("nav a", "Audit")
    page.reads(".size", "All 6 photos")
    assert len(page.all(".size")) == 1
    downloads = {"behavior": "allow", "downloadPath": str(survey.folder)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    page.click("nav a", "Files")
    page.click("[aria-label='Download counts.csv']")
    table = survey.folder / "counts.csv"
    page.until(table.exists)
    assert [line[:12] for line in table.read_text().splitlines()[1:]] == ["owl,6,5,0,6,"]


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
    page.click(".guesses button")
    page.find("#dialog textarea").send_keys(describable.read_text())
    page.click("#dialog .primary")
    page.reads(".guesses .guess", "badger 100%")
    assert page.review.project.labels()["badger_0.png"] == group
    page.click(".guesses .guess")
    page.until(lambda: page.review.project.table.groups_in("badger") == [group])
