"""The papers' figures, drawn from saved runs."""

from owcd.visualization.draw import FIGURES, plot_runs

__all__ = ["FIGURES", "plot_runs"]
