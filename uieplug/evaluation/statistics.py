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


def badness(metric: MetricSpec, value: float) -> float:
    return {"higher": -value, "lower": value, "zero": abs(value)}[metric.better]


def summaries(evaluation: Evaluation, metric: MetricSpec) -> dict[str, Summary]:
    scored = {
        key: {
            name: value
            for name, scores in entry.images.items()
            if (value := scores[metric.name]) is not None
        }
        for key, entry in evaluation.entries.items()
    }
    pictures = len({name for entry in evaluation.entries.values() for name in entry.images})
    means = {key: fmean(values.values()) for key, values in scored.items() if values}
    best = min(means, key=lambda key: badness(metric, means[key]), default="")
    leader = scored.get(best, {})
    return {
        key: Summary(
            Interval.of(values.values()),
            pictures - len(values),
            key == best,
            None
            if key == best
            else Interval.of([v - leader[name] for name, v in values.items() if name in leader]),
        )
        for key, values in scored.items()
    }


def median_time(entry: MethodScores) -> float | None:
    return median(entry.milliseconds) if entry.milliseconds else None


def _student_95(freedom: int) -> float:
    """With t = √ν · tan θ, Student's density is proportional to cos θ to the power ν − 1."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))
