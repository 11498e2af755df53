"""Decisions, audits and doubts stand as they were given, and the page outlasts its server."""

from selenium.webdriver import Keys


def audit_rightly(project, size):
    for path in project.start_audit(size):
        project.label(path, path.partition("_")[0])


def test_what_is_restored_is_as_it_was(page):
    project = page.review.project
    before = [row[:3] + row[5:6] for row in project.table.rows]
    for keys, title in ((("e",), "Discarded: deer"), ((Keys.RIGHT, "d"), "Discarded: new-")):
        page.open("#classes?key=deer")
        page.press(*keys, Keys.ENTER)
        page.rest()
        page.review.settle()
        page.click(".piles a", title)
        page.click(".heading button", "Restore")
        page.until(lambda: "Discarded" not in page.find(".piles").text)
        assert len(page.all(".piles a")) == 6
        page.review.settle()
        assert [row[:3] + row[5:6] for row in project.table.rows] == before
    page.press("z", holding=Keys.CONTROL)
    page.reads(".piles", "Discarded: new-")


def test_a_group_that_a_fit_has_just_dissolved_takes_its_name(page, survey):
    group, project = survey.group("hare"), page.review.project
    page.open(f"#classes?key={group}")
    project.label(["hare_1.png", "hare_2.png"], "rabbit", "chosen")
    page.review.settle()
    assert group not in project.table.labels
    page.review.worker.may_run.clear()
    page.press("n", "leveret", Keys.ENTER)
    page.reads("h1", "leveret")
    assert len(page.tiles()) == 28
    project.review.publish_as_it_stands()
    assert survey.summary()["classes"]["leveret"] == 28


def test_an_audit_follows_a_rename_and_learns_when_it_is_out_of_date(page):
    project = page.review.project
    audit_rightly(project, 30)
    page.open("#audit")
    figures = page.find(".audit-figures").text
    project.rename("fox", "fox cub")
    page.review.settle()
    page.reads(".counts", "fox cub")
    assert page.find(".audit-figures").text == figures.replace("fox", "fox cub")
    project.label("fox_0.png", "owl", "moved")
    page.reads(".audit-figures", "This audit is out of date")


def test_an_audit_is_replaced_only_on_purpose_and_can_be_had_back(page):
    project = page.review.project
    page.open("#audit", ready=".size")
    page.run("checkPulse = () => {}; clearTimeout(pulseTimer); refreshOverview = async () => {}")
    audit_rightly(project, 12)  # in another tab, before this one has heard of it
    finished = project.quality()
    page.click(".size")
    page.reads("#alarm", "Another tab has begun another audit")

    page.open("#audit", ready=".size")
    page.click(".size", "50 photos")
    page.reads("#dialog", "The one with 12 answers")
    assert project.quality() == finished
    page.click("#dialog .primary")
    page.reads(".progress", "photo 1 of 50")
    page.answer("1")
    assert "49 of 50 photos still to answer" in project.quality()["provisional"]
    page.click(".panel .link", "earlier audit")
    page.click("#dialog .primary")
    page.reads(".audit-figures", "From 12 answers")
    assert project.quality()["accuracy"] == finished["accuracy"]


def test_doubts_ask_again_about_a_changed_label_and_about_the_last_of_a_class(page):
    project, wrong = page.review.project, {"owl_20.png", "deer_20.png"}
    project.label(wrong, "stoat")
    page.review.settle()
    page.open("#doubts")
    first = page.answer("fox", Keys.ENTER)  # which is wrong too
    page.review.settle()
    page.open("#doubts")
    for _ in wrong:
        wrong = wrong - {page.answer(Keys.DOWN, Keys.ENTER)}
    assert not wrong and project.table.given[first] == ("fox", "", "", "kept")
    page.reads("h1", "No label looks wrong")


def test_a_tab_outlasts_the_server_and_undo_reaches_earlier_reviews(page, start_review):
    page.review.project.label("leaf_1.png", "leaf", "chosen")
    page.open()
    first, address = page.answer("badger", Keys.ENTER), page.address
    page.review.end()
    page.reads("#alarm", "owcd review is not running")
    page.review = start_review()
    page.address = page.review.serve()
    assert page.address != address
    page.until(lambda: not page.find("#alarm").is_displayed())
    second = page.answer("0")
    page.reload()
    page.reads("#progress", "1 answer")
    for undone in (second, first):
        page.click("#undo")
        page.until(lambda undone=undone: page.photo() == undone)
    page.click("#undo")
    page.reads("#dialog", "leaf_1.png labelled as leaf")
    assert page.review.answers() == [({"leaf_1.png"}, "leaf")]
    page.click("#dialog .primary")
    page.until(lambda: page.review.answers() == [])
