"""Drives the review page in a browser.

The page's clock stands still until `Page.look` moves it, so that what counts as a fast repeat
never depends on the speed of the machine.
"""

import itertools

from selenium.common import WebDriverException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE = 25  # seconds, after which a test has failed
VISITS = itertools.count()
IS_AT_REST = """return !app.unsaved && !byId("screen").inert && Boolean(app.screen) &&
    !document.querySelector(".asker .stage:not(.shown)")"""


def until(browser, condition):
    return WebDriverWait(browser, PATIENCE, 0.03, [WebDriverException]).until(lambda _: condition())


def go_to(browser, address):
    browser.get(address)
    start = address.partition("#")[0]
    until(browser, lambda: browser.execute_script("return location.href").startswith(start))


class Page:
    def __init__(self, browser, review):
        self.browser, self.review, self.address = browser, review, review.serve()

    def open(self, route="", ready="#screen > section"):
        go_to(self.browser, f"{self.address}&visit={next(VISITS)}{route}")
        self._take_over(ready)

    def reload(self, ready="#screen > section"):
        self.run("window.isOld = true; location.reload()")
        self.until(lambda: not self.run("return window.isOld"))
        self._take_over(ready)

    def _take_over(self, ready):
        self.find(ready)
        self.run("window.clock = performance.now(); performance.now = () => clock")
        self.look()

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def rest(self):
        """Wait until all is saved and shown. No time passes for the page."""
        self.until(lambda: self.run(IS_AT_REST))

    def look(self):
        """Take a second to look at the screen."""
        self.until(lambda: self.run(f"{IS_AT_REST} && (clock += 1000)"))

    def click(self, selector, text="", count=1, looks=True):
        """Return the place, for `click_at`."""

        def place():
            for each in self.all(selector):
                if text in each.text and each.is_enabled():
                    return self.run(
                        "arguments[0].scrollIntoView({block: 'nearest'});"
                        "const {x, y, width, height} = arguments[0].getBoundingClientRect();"
                        "return {x: x + width / 2, y: y + height / 2}",
                        each,
                    )

        if looks:
            self.look()
        found = self.until(place)
        for number in range(count):
            self.click_at(found, number + 1)
        return found

    def click_at(self, place, number=1):
        """A mouse gives the second click of a double click the ``number`` 2. A finger may not."""
        for kind in ("mousePressed", "mouseReleased"):
            event = dict(type=kind, button="left", clickCount=number, **place)
            self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def options(self):
        """Return the name beside each digit."""
        return self.run(
            "const keyed = [...document.querySelectorAll('.options [aria-keyshortcuts]')];"
            "return Object.fromEntries(keyed.map(each => [each.ariaKeyShortcuts, each.title]))"
        )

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
        self.look()
        before = self.until(self.photo)
        self.press(*keys)
        self.until(lambda: self.photo() != before)
        self.look()
        return before

    def tiles(self):
        self.find(".tile")
        return self.browser.execute_script(
            "return [...document.querySelectorAll('.tile')]"
            ".sort((one, other) => one.dataset.at - other.dataset.at).map(tile => tile.title)"
        )
