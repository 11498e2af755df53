"""A run on the terminal: a bar with the time left, or plain lines when the output is piped."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.tree import Tree

from owcd.engine import Reporter
from owcd.engine.launch import leave_processes
from owcd.errors import OwcdWarning
from owcd.evaluation import PROTOCOLS
from owcd.ops.distributed import rank

LONG_TAIL = 3  # the largest class over the smallest, from which sizes are reported on
SECONDS_BETWEEN_PLAIN_LINES = 60


class TerminalReporter(Reporter):
    def __init__(self, stderr: bool = False) -> None:
        # No markup, so that a class called "[red]" stays text.
        self.console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
        self.bar: Progress | None = None

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def warn(self, message: str) -> None:
        self.console.print(f"Warning: {message}", style="yellow", soft_wrap=True)

    def start(self, title: str, step: int, num_steps: int, num_epochs: int) -> None:
        self.first_step = self.step = step
        self.num_steps, self.num_epochs = num_steps, num_epochs
        self.started = self.last_line = time.monotonic()
        if self.console.is_terminal:
            self.bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TextColumn("{task.fields[status]}"),
                TimeElapsedColumn(),
                console=self.console,
                transient=True,
            )
            self.task = self.bar.add_task(title, total=num_steps, completed=step, status="")
            self.bar.start()

    def _time_left(self) -> str:
        pace = (time.monotonic() - self.started) / max(self.step - self.first_step, 1)
        steps_left = self.num_steps - self.step if self.step > self.first_step else 0
        return f"{timedelta(seconds=round(pace * steps_left))} left"

    def advance(self, step: int, epoch: int) -> None:
        self.step = step
        status = (
            f"epoch {epoch}/{self.num_epochs}  step {step}/{self.num_steps}  {self._time_left()}"
        )
        if self.bar is not None:
            self.bar.update(self.task, completed=step, status=status)
        elif time.monotonic() - self.last_line > SECONDS_BETWEEN_PLAIN_LINES:
            self.last_line = time.monotonic()
            self.say(status)

    def end_epoch(self, record: dict[str, Any]) -> None:
        parts = [f"epoch {record['epoch']}/{self.num_epochs}"]
        if "loss" in record:
            parts.append(f"loss {record['loss']:.3f}")
        if "all" in record:
            parts += [f"{part} {_figure(record[part])}" for part in ("known", "novel", "all")]
            parts.append(f"({record['protocol']}, {record['scored_on']})")
        if self.bar is None:
            self.last_line = time.monotonic()
            self.say("  ".join([*parts, self._time_left()]))
        elif "all" in record:
            self.say("  ".join(parts))

    def stop(self) -> None:
        if self.bar is not None:
            self.bar.stop()
            self.bar = None

    def results(self, metrics: dict[str, Any], taxonomy: dict[str, Any] | None) -> None:
        if taxonomy is not None:
            self.console.print(_draw_tree(Tree("Taxonomy (training rows)"), taxonomy["tree"]))
        smoke = "SMOKE RUN, not a result: " if metrics["smoke"] else ""
        table = Table(
            "scored on",
            "protocol",
            title=f"{smoke}{metrics['method']} after epoch {metrics['epoch']}, in percent",
            caption="* reported in metrics.json",
        )
        for name in ("known", "novel", "all", "NMI", "ARI"):
            table.add_column(name, justify="right")
        for part, scores in metrics["scores"].items():
            for protocol in PROTOCOLS:
                headline = (part, protocol) == (metrics["scored_on"], metrics["protocol"])
                figures = [scores[protocol][name] for name in ("known", "novel", "all")]
                table.add_row(
                    part,
                    protocol + " *" * headline,
                    *map(_figure, [*figures, scores["nmi"], scores["ari"]]),
                    style="bold" if headline else None,
                )
        if any(scores["rows"] for scores in metrics["scores"].values()):
            self.console.print(table)
            if metrics["imbalance"] >= LONG_TAIL:
                self.say(_describe_tail(metrics["scores"][metrics["scored_on"]]))
        else:
            self.say("The unlabelled rows have no true classes, so there is no accuracy to report.")
        if (divergence := metrics["diagnostics"].get("pseudo_label_kl")) is not None:
            self.say(f"KL divergence of pseudo-labels from the true class shares: {divergence:.4f}")


def _describe_tail(scores: dict[str, Any]) -> str:
    def listed(key: str) -> str:
        return ", ".join(f"{name} {_figure(value)}" for name, value in scores[key].items())

    return (
        f"Class-balanced: {listed('balanced')}.\n"
        f"Known classes by size: {listed('known_by_size')}. Novel: {listed('novel_by_size')}."
    )


def _figure(value: float | None) -> str:
    return "-" if value is None or value != value else f"{value:.1f}"


def _draw_tree(branch: Tree, nodes: list[dict[str, Any]]) -> Tree:
    for node in nodes:
        label = f"{node['name'] or node['level'] + ' ' + str(node['cluster'])}: {node['rows']:,}"
        children = node["children"]
        if children and not any(child["children"] or child["name"] for child in children):
            sizes = ", ".join(f"{child['rows']:,}" for child in children)
            label, children = f"{label}  (fine clusters of {sizes})", []
        _draw_tree(branch.add(label), children)
    return branch


@contextmanager
def terminal_reporter(stderr: bool = False) -> Iterator[Reporter]:
    """Yield a reporter that also shows our warnings as plain sentences."""
    reporter, show = TerminalReporter(stderr), warnings.showwarning

    def show_plainly(message: Any, category: type[Warning], *details: Any) -> None:
        if not issubclass(category, OwcdWarning):
            show(message, category, *details)
        elif rank() == 0:
            reporter.warn(str(message))

    with warnings.catch_warnings():
        warnings.showwarning = show_plainly  # type: ignore[assignment]
        yield reporter
    leave_processes()
