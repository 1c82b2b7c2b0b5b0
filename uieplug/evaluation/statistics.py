"""Means with their 95% intervals, and each method's paired difference from the best."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Self

import numpy as np

from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.plugin import MetricSpec


@dataclass(frozen=True)
class Interval:
    mean: float
    margin: float | None
    """Half the width of Student's 95% interval; one value has none."""

    @classmethod
    def of(cls, values: Collection[float]) -> Self | None:
        count = len(values)
        if count < 2:
            return cls(fmean(values), None) if count else None
        return cls(fmean(values), _student_95(count - 1) * stdev(values) / math.sqrt(count))


@dataclass(frozen=True)
class Summary:
    """One method on one metric."""

    interval: Interval | None
    unscored: int
    is_best: bool
    difference: Interval | None
    """From the best method, over the pictures that both have a score for."""
    seed_deviation: float | None
    """The sample standard deviation of the seeds' means, for a row that has seeds."""


def badness(metric: MetricSpec, value: float) -> float:
    """Lower is better. Where the metric's direction is unknown, all values are alike."""
    return {"higher": -value, "lower": value, "zero": abs(value), "unknown": 0}[metric.better]


def summaries(evaluation: Evaluation, metric: MetricSpec) -> dict[str, Summary]:
    scored = {
        key: {
            name: value
            for name, scores in entry.images.items()
            if (value := scores.get(metric.name)) is not None
        }
        for key, entry in evaluation.entries.items()
    }
    pictures = len({name for entry in evaluation.entries.values() for name in entry.images})
    means = {key: fmean(values.values()) for key, values in scored.items() if values}
    ranked = {} if metric.better == "unknown" else means
    best = min(ranked, key=lambda key: badness(metric, means[key]), default="")
    leader = scored.get(best, {})
    return {
        key: Summary(
            Interval.of(values.values()),
            pictures - len(values),
            key == best,
            None
            if key == best
            else Interval.of([v - leader[name] for name, v in values.items() if name in leader]),
            _seed_deviation(evaluation.entries[key], metric.name, values),
        )
        for key, values in scored.items()
    }


def seed_mean(seed: MethodScores, metric: str, pictures: Collection[str]) -> float | None:
    values = [v for name in pictures if (v := seed.images[name].get(metric)) is not None]
    return fmean(values) if values else None


def _seed_deviation(entry: MethodScores, metric: str, pictures: Collection[str]) -> float | None:
    means = [m for seed in entry.seeds if (m := seed_mean(seed, metric, pictures)) is not None]
    return stdev(means) if len(means) > 1 else None


def median_time(entry: MethodScores) -> float | None:
    return median(entry.milliseconds) if entry.milliseconds else None


def _student_95(freedom: int) -> float:
    """With t = √ν · tan θ, Student's density is proportional to cos θ to the power ν − 1."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))
