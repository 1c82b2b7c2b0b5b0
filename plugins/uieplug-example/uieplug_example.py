from typing import Any

from uieplug.plugin import EnhancerSpec, MetricSpec, hookimpl


def grey_world(batch: Any) -> Any:
    means = batch.mean((2, 3), keepdim=True).clamp(min=0.01)
    return (batch * means.mean(1, keepdim=True) / means).clamp(0, 1)


def cast(picture: Any) -> float:
    return float(picture.mean((0, 1)).std())


@hookimpl
def uieplug_enhancers() -> list[EnhancerSpec]:
    return [EnhancerSpec("example", "Grey world", lambda: grey_world, working_size=256)]


@hookimpl
def uieplug_metrics() -> list[MetricSpec]:
    return [MetricSpec("example-metric", "Colour cast", lambda: cast, better="lower")]
