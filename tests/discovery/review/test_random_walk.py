"""A hurried person's clicks and keys, after which the log holds what he meant and nothing else."""

import random
from contextlib import nullcontext

import pytest
from selenium.webdriver import Keys


class Person:
    """Knows only what the screen shows, and notes each edit that he means."""

    def __init__(self, page, seed):
        self.page, self.random, self.meant = page, random.Random(seed), []

    def disk(self):
        """Now and then no edit gets through until the hands have stopped."""
        return self.page.review.session._editing if self.random.random() < 0.4 else nullcontext()

    def undo(self):
        self.page.look()
        if self.random.random() < 0.5:
            self.page.press("z", holding=Keys.CONTROL)
        else:
            self.page.click("#undo", count=self.random.choice([1, 2]))
        self.meant.pop()

    def ask(self, steps):
        page, own = self.page, len(self.meant)
        for _ in range(steps):
            page.look()
            photo, (digit, name) = page.photo(), self.random.choice([*page.options().items()])
            kind = self.random.choice(["digit", "click", "tap", "type", "none", "undo", "enlarge"])
            if kind == "undo" and len(self.meant) > own:
                self.undo()
                continue
            if kind == "enlarge":  # and no key answers from in there
                page.press(" ", digit, Keys.ESCAPE)
            if kind == "type":
                name = self.random.choice(["stoat", "4x4", "12 spots", "0.5 mm", "Dächs"])
            repeats = self.random.choice([1, 2, 3])
            if kind == "tap":
                place = page.click(f".option[aria-keyshortcuts='{digit}']")
                page.rest()
                page.click_at(place)
            elif kind == "click":
                with self.disk():
                    page.click(f".option[aria-keyshortcuts='{digit}']", count=repeats, looks=False)
            elif kind == "type":
                with self.disk():
                    page.press(name, Keys.ENTER * repeats)
            elif kind == "none":
                page.click(".option.quiet", count=repeats)
            else:
                with self.disk():
                    page.press(digit * repeats)
            self.meant.append(({photo}, "" if kind == "none" else name))

    def sort(self, key, steps):
        page, tiles, cursor, strays, own = self.page, self.page.tiles(), -1, set(), len(self.meant)
        for _ in range(steps):
            page.look()
            keys, meant = [], []
            for _ in range(min(self.random.choice([1, 3]), len(tiles) - cursor - 1)):
                cursor += 1
                done = {path for paths, _ in self.meant[own:] + meant for path in paths}
                here, twice = {tiles[cursor]}, self.random.choice([1, 2])
                keys.append(Keys.RIGHT)
                match self.random.choice(["pass", "select", "confirm", "reach", "move", "view"]):
                    case "select":
                        keys, strays = [*keys, "x"], strays | here
                    case "confirm":
                        meant.append((strays or here, key))
                        keys, strays = [*keys, "c" * twice], set()
                    case "reach":
                        meant.append((set(tiles[: cursor + 1]) - strays - done, key))
                        keys.append("r" * twice)
                    case "move":
                        meant.append((strays or here, "owl"))
                        keys, strays = [*keys, "mowl", Keys.ENTER * twice], set()
                    case "view":
                        meant.append((here, key))
                        keys += [" ", "c" * twice, " "]
            with self.disk():
                page.press(*keys)
            self.meant += meant
            if meant and self.random.random() < 0.2:
                self.undo()


@pytest.mark.parametrize("seed", range(2))
def test_the_log_holds_exactly_what_was_meant(page, seed):
    person = Person(page, seed)
    page.open("#classes?key=fox")
    person.sort("fox", steps=10)
    page.click("nav a", "Questions")
    page.until(page.photo)
    person.ask(steps=14)
    page.look()
    page.review.settle()
    page.review.project.start_audit(20)
    page.click("nav a", "Audit")
    page.find(".progress")
    person.ask(steps=10)
    page.look()
    assert page.review.answers() == person.meant and len(person.meant) > 15
