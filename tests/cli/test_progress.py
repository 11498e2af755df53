import sys
from types import SimpleNamespace

from owcd.cli import progress


def test_a_log_gets_few_lines_with_the_time_left(monkeypatch, capsys):
    clock = iter(range(41))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.progress_reporter("Embedding") as report:
        for done in range(0, 4001, 100):
            report(done, 4000)
    assert capsys.readouterr().err.splitlines() == [
        "Embedding: 0 of 4,000",
        "Embedding: 1,600 of 4,000, 0:00:24 left",
        "Embedding: 3,100 of 4,000, 0:00:09 left",
        "Embedding: 4,000 of 4,000",
    ]


def test_a_slow_start_does_not_inflate_the_time_left(monkeypatch, capsys):
    clock = iter([0, 40, 60])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.progress_reporter("Embedding") as report:
        for done in (0, 16, 216):
            report(done, 1216)
    assert capsys.readouterr().err.splitlines() == [
        "Embedding: 0 of 1,216",
        "Embedding: 216 of 1,216, 0:01:40 left",  # 1,000 images at ten a second
    ]


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.progress_reporter("Reading [red]") as report:
        report(3, 8)
    shown = capsys.readouterr().err
    assert "Reading [red]" in shown and "3/8" in shown
