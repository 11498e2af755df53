"""`owcd review` as a process of its own."""

import json
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from owcd.discovery import Project
from owcd.discovery.report.thumbnails import STORE


@pytest.fixture
def start(survey):
    processes = []

    def start():
        command = [sys.executable, "-m", "owcd", "review", str(survey.output), "--no-browser"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1], urlsplit(processes[-1].stdout.readline().split()[-1])

    yield start
    for process in processes:
        with process:  # which closes its pipe, and waits
            process.kill()


def answer(address, path, name):
    body = json.dumps(dict(tab="one", since=0, paths=[path], name=name, basis="chosen")).encode()
    url = address._replace(path="/api/label").geturl()
    request = Request(url, body, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        assert json.load(response)["entry"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_a_kill_loses_no_answer_and_ctrl_c_brings_the_tables_up_to_date(survey, start):
    process, address = start()
    server = psutil.Process(process.pid)
    listening = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", address.port)]
    answer(address, "badger_1.png", "badger")
    assert not any("libtorch" in each.path for each in server.memory_maps())
    process.kill()
    process.wait()

    process, again = start()
    assert again.query != address.query
    answer(again, "hare_1.png", "hare")
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=60)[0]
    assert "are up to date" in said and process.returncode == 0
    given = {row["path"]: row["label"] for row in survey.table() if row["kind"] == "given"}
    assert (given["badger_1.png"], given["hare_1.png"]) == ("badger", "hare")
    assert (survey.values("hare") == {"hare"}) != ("no time to learn" in said)
    assert survey.summary()["trust"]["held_out"]["photos"] == 24
    survey.discover()
    assert (survey.values("badger"), survey.values("hare")) == ({"badger"}, {"hare"})


LOSES_THE_INTERRUPT = """
import signal, sys
from owcd.cli.main import main
from owcd.discovery.review_support import ReviewSupport

class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

ReviewSupport.warm_up = lambda self: Litter()
sys.exit(main(["review", sys.argv[1], "--no-browser"]))
"""


def test_a_ctrl_c_that_falls_into_a_finaliser_still_ends_the_review(survey):
    command = [sys.executable, "-c", LOSES_THE_INTERRUPT, survey.output]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    assert "Exception ignored" in done.stderr and "are up to date" in done.stdout


WITHOUT_TORCH = """
import sys
from owcd.discovery import Project

project = Project.open(sys.argv[1])
project.split(["hare_1.png"])
project.label("fox_0.png", None)
project.rename("owl", "bird")
project.review.publish_as_it_stands()
assert project.review.lags and not {"torch", "sklearn"} & sys.modules.keys()
"""


def test_the_last_tables_need_no_fit_and_no_slow_import(survey):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, survey.output], check=True)
    assert survey.summary()["classes"]["bird"] == 30 and len(survey.values("hare")) == 2


def test_the_last_report_does_not_wait_for_pictures(survey, monkeypatch):
    def pictures():
        return (survey.output / "report.html").read_text("utf-8").count('"UklGR')  # of WebP

    (survey.output / STORE).unlink()
    monkeypatch.setattr("owcd.discovery.report.HURRIED_PICTURE_SECONDS", 0)
    with Project.open(survey.output) as project:
        project.review.publish_as_it_stands()
        assert pictures() == 0
        project.publish()
        project.review.publish_as_it_stands()
        assert pictures() == 180


def test_an_export_waits_for_a_fit_that_is_being_stored(survey, review, monkeypatch):
    model, table = survey.output / "model.npz", survey.folder / "counts.csv"
    earlier = model.read_bytes()
    review.project.label("hare_1.png", "hare", "chosen")
    review.settle()
    later = model.read_bytes()
    model.write_bytes(earlier)  # as it is between the two files
    monkeypatch.setattr("time.sleep", lambda seconds: model.write_bytes(later))
    assert survey.run("export", survey.output, "--format", "counts", "-o", table) == 0
    assert "hare,30," in table.read_text()


def test_refusals(survey, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for words, cause in (
            ((survey.output, "--port", port), f"Cannot listen on port {port}"),
            ((survey.output, "--port", 70000), "up to 65535"),
            ((survey.output, "--images", survey.folder / "gone"), "There is no folder"),
            ((survey.photos,), "not a finished `owcd discover` folder"),
        ):
            assert survey.run("review", *words, "--no-browser") == 1
            assert cause in capsys.readouterr().err
    with Project.open(survey.output):
        assert survey.run("review", survey.output, "--no-browser") == 1
        assert "is in use" in capsys.readouterr().err


def test_discover_points_to_it(survey, capsys):
    survey.discover()
    assert capsys.readouterr().out.splitlines()[-1].strip() == f"owcd review {survey.output}"
