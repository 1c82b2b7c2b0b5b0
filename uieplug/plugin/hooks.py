"""The two hooks, found through the entry-point group `uieplug`."""

from collections.abc import Iterable

import pluggy

from uieplug.plugin.specs import EnhancerSpec, MetricSpec

GROUP = "uieplug"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def uieplug_enhancers() -> Iterable[EnhancerSpec]:
    """Returns or yields the enhancers that this plugin adds."""
    return ()


@hookspec
def uieplug_metrics() -> Iterable[MetricSpec]:
    """Returns or yields the metrics that this plugin adds."""
    return ()
