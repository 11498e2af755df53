"""An action lands on the photo that the person saw, and on nothing else."""

import shutil

import pytest
from selenium.webdriver import Keys


@pytest.mark.parametrize("screen", ["questions", "audit"])
def test_a_double_click_tap_or_key_is_one_answer(page, screen):
    if screen == "audit":
        page.review.project.start_audit(10)
    page.open(f"#{screen}")
    name, seen = page.options()["1"], [page.photo()]
    place = page.click(".options .option")
    page.look()  # a slow double click, which only the mouse's count gives away
    page.click_at(place, number=2)
    page.look()
    seen.append(page.photo())
    page.click_at(place)
    page.rest()  # a double tap, whose second half comes when the next photo is there
    page.click_at(place)
    page.look()
    seen.append(page.photo())
    page.press("1")
    page.rest()
    page.press("1")
    page.look()
    held = dict(type="keyDown", key="1", text="1", autoRepeat=True)
    page.browser.execute_cdp_cmd("Input.dispatchKeyEvent", held)
    page.look()
    assert page.review.answers() == [({path}, name) for path in seen]


def test_a_name_may_begin_with_digits(page):
    page.open()
    meant, digits = [], page.options()
    for name in ("2nd instar", "007", "11", "2nd instar", "31 spots"):
        meant.append(({page.photo()}, name))
        page.press(name[0])
        page.rest()  # the digit may have answered already
        page.press(name[1:], Keys.ENTER)
        page.look()
        assert page.review.answers() == meant
    assert {"deer", "fox", "owl"} < set(page.options().values())
    for _ in meant:
        page.click("#undo")
    page.until(lambda: page.options() == digits)


def test_digits_keep_their_classes_and_no_class_is_made_unawares(page, survey):
    page.open()
    digits, answers = page.options(), page.review.answers
    new = page.answer("badger", Keys.ENTER)
    page.review.settle()
    for unclear in ("fo", "deeer"):
        page.press(unclear, Keys.ENTER)
        page.reads(".name-field .problem", f"There is no class “{unclear}”")
        page.press(Keys.ESCAPE)
    completed, unknown = page.answer("fo", Keys.ENTER * 2), page.answer("Unknown", Keys.ENTER)
    short = page.answer("ow", Keys.DOWN * 2, Keys.ENTER)
    assert answers() == [({new}, "badger"), ({completed}, "fox"), ({unknown}, ""), ({short}, "ow")]
    page.open("#classes?key=fox")
    page.press("n", "red fox", Keys.ENTER)
    page.reads("h1", "red fox")
    page.open()
    kept = {digit: name.replace("fox", "red fox") for digit, name in digits.items()}
    assert page.options() == kept | {"4": "badger", "5": "ow"}


def test_a_question_waits_for_the_way_back_and_a_field_keeps_its_own_undo(page):
    page.open()
    first = page.answer("badger", Keys.ENTER)
    asked = page.photo()
    page.click(".links a", "Photos like this one")
    page.reads("h1", "Similar photos")
    page.review.project.label(f"{asked.partition('_')[0]}_23.png", "other", "chosen")
    page.review.settle()
    assert page.review.project.suggest(1) != [asked]
    page.click(".heading button", "Back")
    assert page.until(page.photo) == asked
    page.click(".panel input")
    page.press("z", holding=Keys.CONTROL)
    page.rest()
    assert page.photo() == asked and first in page.review.given()


@pytest.mark.parametrize("keys", [("m", "stoat", Keys.ENTER), ("d", Keys.ENTER), ("s",)])
def test_one_frame_leaves_its_burst_alone(survey, open_page, keys):
    burst = ["hare_3.png", "hare_3a.png", "hare_3b.png"]
    for copy in burst[1:]:
        shutil.copy(survey.photos / burst[0], survey.photos / copy)
    survey.discover()
    page, group = open_page(), survey.group("hare")
    page.open(f"#classes?key={group}")
    page.press("b")
    page.until(lambda: len(page.tiles()) == 32)
    page.click(f".tile[title='{burst[1]}']")
    page.press(*keys)
    page.rest()
    page.review.project.label("owl_20.png", "owl", "chosen")  # so that there is a fit
    page.review.settle()
    labels = page.review.project.labels()
    assert [path for path in page.tiles() if labels[path] != group] == [burst[1]]


def test_the_viewer_acts_on_its_own_photo_and_r_spares_the_strays(page):
    page.open("#classes?key=fox")
    order, answers = page.tiles(), page.review.answers
    page.click("#tile-1")
    page.click("#tile-9", count=2)
    page.find("#viewer[open]")
    page.press(Keys.RIGHT, "m", "stoat", Keys.ENTER, Keys.RIGHT, Keys.ESCAPE, "c")
    page.click("#dialog .choice", "just looked at")
    page.rest()
    assert answers() == [({order[10]}, "stoat"), ({order[11]}, "fox")]

    page.click("#tile-3")
    page.press("r")
    page.click("#dialog .choice", "leave it selected")
    page.press(Keys.RIGHT, Keys.RIGHT, "rr", "m", "owl", Keys.ENTER)
    page.rest()
    assert answers()[2:] == [
        ({order[0], order[2]}, "fox"),
        ({order[4], order[5]}, "fox"),
        ({order[1], order[3]}, "owl"),
    ]


def test_a_count_goes_to_the_photo_in_view_and_its_digits_answer_nothing(page):
    page.open()
    asked, project = page.photo(), page.review.project
    assert not page.find(".counter").is_displayed()  # these photos have no times and no sites
    page.press("+", "12", Keys.TAB, "ow", Keys.ENTER * 2, "3", Keys.ENTER * 2)
    page.reads(".counter", "×12, also owl ×3")
    assert page.photo() == asked and not page.review.answers()
    page.open("#classes?key=fox")
    page.click("#tile-0")
    page.click("#tile-4", count=2)
    page.press("+", "2", Keys.ENTER)
    page.reads("#viewer strong", "×2")
    assert project.table.tallies == {asked: (12, {"owl": 3}), page.tiles()[4]: (2, {})}
    page.press("z", holding=Keys.CONTROL)
    page.until(lambda: "×" not in page.find("#viewer strong").text)
    assert list(project.table.tallies) == [asked]
