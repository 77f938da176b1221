"""Times the app and a baseline alternately, so that machine load affects both equally."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np


@dataclass
class Row:
    """Lower samples are better. `min_speedup` bounds baseline/app, `max_ratio` app/baseline."""

    label: str
    baseline_label: str
    samples: list
    baseline_samples: list
    min_speedup: float | None = None
    max_ratio: float | None = None
    unit: str = "s"

    @property
    def ratio(self):
        app, baseline = np.median(self.samples), np.median(self.baseline_samples)
        return baseline / app if self.min_speedup else app / baseline

    @property
    def meets_target(self):
        return self.ratio >= self.min_speedup if self.min_speedup else self.ratio <= self.max_ratio

    def format_cells(self):
        ratio = f"{self.ratio:,.0f}" if self.ratio >= 100 else f"{self.ratio:.2f}"
        target = f"≥ {self.min_speedup:,g}" if self.min_speedup else f"≤ {self.max_ratio:,g}"
        return [
            self.label,
            self._format_value(np.median(self.samples)),
            self._format_value(np.percentile(self.samples, 95)),
            f"{self.baseline_label}: {self._format_value(np.median(self.baseline_samples))}",
            f"{ratio}× {'faster' if self.min_speedup else 'of it'}",
            target if self.meets_target else f"{target} **missed**",
        ]

    def _format_value(self, value):
        if self.unit != "s" or value >= 0.9995:
            return f"{value:.3g} {self.unit}"
        return f"{value * 1e3:.3g} ms" if value >= 0.9995e-3 else f"{value * 1e6:.3g} µs"


def time_call(function, *args):
    """Return the wall-clock seconds of `function(*args)`."""
    start_time = perf_counter()
    function(*args)
    return perf_counter() - start_time


def sample_alternately(sample_app, sample_baseline, rounds, app_calls=1):
    """Return both functions' results over `rounds` rounds, after one warm-up round."""
    samples, baseline_samples = [], []
    for _ in range(rounds + 1):
        samples += [sample_app() for _ in range(app_calls)]
        baseline_samples.append(sample_baseline())
    return samples[app_calls:], baseline_samples[1:]
