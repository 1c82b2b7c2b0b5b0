"""Finds the plugins, and keeps a broken one from harming the rest."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Generic, TypeVar

import pluggy

from uieplug import __version__
from uieplug.errors import PluginError
from uieplug.plugin import hooks
from uieplug.plugin.failures import explained
from uieplug.plugin.options import unknown
from uieplug.plugin.specs import EnhancerSpec, MetricSpec
from uieplug.values import frozen

log = logging.getLogger(__name__)

DEFAULT_METHOD = "mcfr"
BUILT_IN = ("uieplug.models.plugin", "uieplug.metrics.plugin")

Spec = TypeVar("Spec", EnhancerSpec, MetricSpec)


@frozen()
class Registered(Generic[Spec]):
    spec: Spec
    package: str
    version: str


class Catalogue(Generic[Spec]):
    """Specs by name. A built-in one wins a clash; between plugins, neither does."""

    def __init__(self, kind: str, find_plugins: Callable[[], None]) -> None:
        self.kind, self._find_plugins = kind, find_plugins
        self._by_name: dict[str, list[Registered[Spec]]] = defaultdict(list)

    def add(self, entry: Registered[Spec]) -> str | None:
        """Describes the clash, if this makes one."""
        name, rivals = entry.spec.name, self._by_name[entry.spec.name]
        if rivals and rivals[0].package == "uieplug":
            return f"{entry.package}'s {self.kind} {name!r} is ignored: a built-in has that name"
        rivals.append(entry)
        return self._clash(name) if len(rivals) > 1 else None

    def __getitem__(self, name: str) -> Spec:
        if name not in self._by_name or self._by_name[name][0].package != "uieplug":
            self._find_plugins()
        if name not in self._by_name:
            raise unknown(self.kind, name, self._by_name)
        if len(self._by_name[name]) > 1:
            raise PluginError(self._clash(name))
        return self._by_name[name][0].spec

    def entries(self) -> list[Registered[Spec]]:
        """Every entry that can be asked for."""
        self._find_plugins()
        return [rivals[0] for rivals in self._by_name.values() if len(rivals) == 1]

    def _clash(self, name: str) -> str:
        packages = " and ".join(entry.package for entry in self._by_name[name])
        return f"{packages} both have the {self.kind} {name!r}; uninstall one of them"


class Registry:
    """Installed plugins are imported only once a listing, or a name not built in, is asked for."""

    def __init__(self) -> None:
        self.enhancers = Catalogue[EnhancerSpec]("method", self._find_plugins)
        self.metrics = Catalogue[MetricSpec]("metric", self._find_plugins)
        self._problems: list[str] = []
        self._has_looked, self._looking = False, threading.RLock()
        for module in BUILT_IN:
            self.register(import_module(module), "uieplug", __version__)

    @property
    def problems(self) -> list[str]:
        self._find_plugins()
        return self._problems

    def _find_plugins(self) -> None:
        with self._looking:
            if not self._has_looked:
                self._has_looked = True  # first, since a plugin may ask for a method on import
                self._register_installed()

    def _register_installed(self) -> None:
        from importlib.metadata import entry_points

        for point in sorted(entry_points(group=hooks.GROUP), key=lambda point: point.value):
            package = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
            try:
                self.register(point.load(), *package)
            except (Exception, SystemExit) as error:
                self._report(f"plugin {package[0]} failed: {explained(error)}")

    def register(self, plugin: object, package: str, version: str = "") -> None:
        """Adds all that the plugin's hooks offer or, if one of them fails, nothing."""
        manager = pluggy.PluginManager(hooks.GROUP)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        enhancers = _collect(manager.hook.uieplug_enhancers, EnhancerSpec)
        metrics = _collect(manager.hook.uieplug_metrics, MetricSpec)
        if version and package != "uieplug":
            enhancers = [replace(spec, revision=spec.revision or version) for spec in enhancers]
        clashes = [self.enhancers.add(Registered(spec, package, version)) for spec in enhancers]
        clashes += [self.metrics.add(Registered(spec, package, version)) for spec in metrics]
        for clash in filter(None, clashes):
            self._report(clash)

    def _report(self, problem: str) -> None:
        self._problems.append(problem)
        log.warning(problem)


def _collect(hook: pluggy.HookCaller, kind: type[Spec]) -> list[Spec]:
    specs = [
        spec for result in hook() for spec in ([result] if isinstance(result, kind) else result)
    ]
    for spec in specs:
        if not isinstance(spec, kind):
            raise TypeError(f"{hook.name} must give {kind.__name__}s, not {spec!r}")
    return specs


@cache
def registry() -> Registry:
    return Registry()
