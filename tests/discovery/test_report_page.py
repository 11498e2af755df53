"""The report in headless Chromium."""

import shlex
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

from owcd.discovery import Project

MARKUP = "</script><b id=ran>{{data}} & 'x'"
# The page lays a part out only once it is near the screen, and until then the part has no size.
IS_LAID_OUT = """
    arguments[0].scrollIntoView({block: "center"});
    return !arguments[0].checkVisibility() ||
        arguments[0].checkVisibility({contentVisibilityAuto: true});
"""


@pytest.fixture
def page(browser, survey):
    class Page:
        def open(self, path=survey.output / "report.html"):
            browser.get(path.as_uri())

        def find(self, selector):
            return self.reach(browser.find_element("css selector", selector))

        def reach(self, element):
            WebDriverWait(browser, 60, 0.05).until(
                lambda _: browser.execute_script(IS_LAID_OUT, element)
            )
            browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            return element

        def control(self, kind, selector):
            return self.find(f'[data-group="{survey.group(kind)}"] {selector}')

        def merge(self, kind, into):
            """Go down the whole list by keyboard, and then up to the line that has ``into``."""
            self.control(kind, ".merge").send_keys(webdriver.Keys.ENTER)
            webdriver.ActionChains(browser, 0).send_keys(webdriver.Keys.DOWN * 8).perform()
            for _ in range(8):
                if into not in (line := browser.switch_to.active_element).text:
                    line.send_keys(webdriver.Keys.UP)
            line.send_keys(webdriver.Keys.ENTER)

        def save(self, button, name):
            downloads = {"behavior": "allow", "downloadPath": str(survey.folder)}
            browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
            self.find(button).click()
            path = survey.folder / name
            WebDriverWait(browser, 60, 0.05).until(lambda _: path.exists() and path.stat().st_size)
            self.find("#saved button").click()
            return path

    yield Page()
    assert browser.get_log("browser") == []


def test_edits_in_the_page_reach_the_predictions(survey, page):
    page.open()
    page.control("badger", "[type=text]").send_keys('=Dächs, "big"')
    page.merge("hare", into=survey.group("badger"))
    page.control("leaf", "[type=checkbox]").click()
    assert page.find("#changes").text == "3 unsaved changes"
    assert page.control("hare", "h3").text == f'=Dächs, "big" ({survey.group("hare")})'
    saved = page.save("#save", "groups.csv")
    assert "\"'=Dächs" in saved.read_text("utf-8")
    survey.discover("--groups", saved)
    assert survey.values("badger") == survey.values("hare") == {'=Dächs, "big"'}
    assert survey.values("leaf") == {""}
    page.open()
    assert page.control("leaf", "[type=checkbox]").is_selected()


def test_labels_typed_in_the_page_are_a_further_sheet(survey, page, browser):
    survey.discover()  # so that the report's command names this copy of the survey
    page.open()
    page.find("#next input").send_keys("badger")
    browser.refresh()
    shutil.move(page.save("#save-labels", "more-labels-24.csv"), survey.output)
    shown = page.find("#saved-command").get_property("textContent")
    assert survey.run(*shlex.split(shown)[1:], "--no-trust-checks") == 0
    assert survey.summary()["labelled"] == 25 and "badger" in survey.values("badger")


def test_the_page_works_alone_and_names_stay_text(survey, page, browser):
    survey.label(fox=MARKUP, deer="__proto__", owl="owl")
    assert survey.run(*survey.command()) == 0
    page.open(shutil.copy(survey.output / "report.html", survey.folder / "alone.html"))
    assert page.find("h1").text == "180 photos: 3 known classes and 3 new ones"
    assert MARKUP in page.find("#map-key").text
    assert not browser.find_elements("id", "ran")
    assert len(browser.find_elements("css selector", ".leaf")) == 6
    picture = page.find(".sheet img")
    WebDriverWait(browser, 60, 0.05).until(lambda _: picture.get_property("naturalWidth"))
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_map_shows_the_photo_under_the_pointer(page, browser):
    page.open()
    canvas = page.find("canvas")
    x, y, label, colour = browser.execute_script(
        "drawMap(); const [x, y] = [screenX[0], screenY[0]];"
        "return [x - canvas.clientWidth / 2, y - canvas.clientHeight / 2, labelOf(photos.class[0]),"
        " canvas.getContext('2d').getImageData(x, y, 1, 1).data[3]]"
    )
    webdriver.ActionChains(browser, 0).move_to_element_with_offset(canvas, x, y).click().perform()
    assert colour > 0
    assert page.find("#viewer-caption").text.startswith(label)


def test_names_outlast_a_reload_and_the_merge_menu(survey, page, browser):
    page.open()
    page.control("hare", "[type=text]").send_keys("hare")
    for into, expected in ((survey.group("leaf"), ["", "hare"]), ("Do not merge", ["", ""])):
        page.merge("hare", into)
        fields = [page.control(kind, "[type=text]") for kind in ("badger", "leaf")]
        assert [field.get_property("value") for field in fields] == expected
    page.save("#save", "groups.csv")
    browser.refresh()
    assert page.control("hare", "[type=text]").get_property("value") == "hare"
    assert page.find("#changes").text.startswith("Saved. Run owcd again")


def test_cards_agree_with_the_tables_and_discarded_pictures_stay_behind(survey, page, browser):
    survey.edit(badger=dict(name="fox"), leaf=dict(discard="yes"))
    assert survey.discover()["classes"]["fox"] == 66
    page.open()
    cards = browser.find_elements("css selector", "#known-cards header")
    assert len(cards) == 3 and cards[0].get_property("textContent").startswith("fox66 photos")
    assert page.control("badger", "[type=text]").get_property("value") == "fox"
    page.find("#class-0 .more").click()
    assert len(browser.find_elements("css selector", "#class-0 .photo")) == 66
    pictured = browser.execute_script(
        "return Object.keys(data.pictures).map(row => photos.path[row])"
    )
    assert len(pictured) == 180 - 24 and not any(path.startswith("leaf") for path in pictured)


def test_the_menu_and_the_trees_names_fit_a_phone(survey, page, browser):
    survey.label(fox="Northern long-eared desert fox", deer="deer", owl="owl")
    survey.discover()
    phone = dict(width=390, height=800, deviceScaleFactor=1, mobile=True)
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        page.open()
        links = page.find("nav .links")
        assert 300 < links.get_property("scrollWidth") == links.get_property("clientWidth")
        page.find("#tree-plot")
        names = browser.find_elements("css selector", ".leaf a")
        assert len(names) == 6
        for name in map(page.reach, names):
            assert 0 < name.get_property("scrollWidth") <= name.get_property("clientWidth")
            assert name.get_property("scrollHeight") <= 52
        assert browser.execute_script("return document.documentElement.scrollWidth") == 390
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_an_audit_travels_with_the_report(survey, page):
    with Project.open(survey.output) as project:
        for path in project.start_audit(20):
            project.label(path, path.partition("_")[0])
        accuracy = project.quality()["accuracy"]
    assert survey.summary()["audit"]["accuracy"] == pytest.approx(accuracy)
    page.open()
    assert page.find("#audit .headline strong").text == f"{accuracy.estimate:.0f}%"
    assert "badger" in page.find("#audit table").text
