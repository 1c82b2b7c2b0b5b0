"""From a name, a preset, a weight file and options to a network."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from uieplug.errors import FileError, PluginError, UieplugError, UsageError
from uieplug.files import fingerprint
from uieplug.models.weights import read_record, read_runner
from uieplug.pipeline.own_file import Asked, asked_for, is_from_a_file, trained_options
from uieplug.plugin import EnhancerSpec, Needs, Weights
from uieplug.plugin.failures import explained
from uieplug.plugin.options import Options, override, recorded
from uieplug.plugin.registry import DEFAULT_METHOD, registry
from uieplug.plugin.specs import Code, resolve
from uieplug.runtime.backend import takes_kernels
from uieplug.runtime.runner import Runner
from uieplug.values import frozen

Module = Callable[[Any], Any]
"""What a spec's factory makes: a torch module, or a function of tensors or of arrays."""


@frozen()
class Method:
    """The one description of a method and its needs."""

    spec: EnhancerSpec
    preset: str | None
    options: dict[str, Any]
    working_size: int | None
    size_multiple: int
    min_size: int
    scale: int
    tile: int | None
    recipe: Code | None
    weights: Path | None = None
    is_foreign: bool = False
    """Whether the weights are in someone else's format."""
    unrecorded: frozenset[str] = frozenset()
    """Options that are newer than the weight file. Earlier manifests do not name them either."""
    weight_files: tuple[Path, ...] = ()
    """Any further files that the network read its weights from."""

    @classmethod
    def choose(
        cls,
        name: Asked | None,
        preset: str | None,
        weights: Path | None,
        options: Options,
        *,
        shipped: bool = True,
        untrained_ok: bool = False,
    ) -> Self:
        """A weight file's own record decides all that it knows; nothing may contradict it."""
        record = read_record(weights) if weights else None
        is_for_a_file = record is not None and ".py:" in record.method
        if name is not None and name != "":
            spec = asked_for(name, with_weights=bool(weights), untrained_ok=untrained_ok)
        elif record and is_for_a_file:
            raise UsageError(f"{weights} needs its network's code: add --method {record.method}")
        else:
            spec = registry().enhancers[record.method if record else DEFAULT_METHOD]
        if record and is_for_a_file and spec.from_file:  # they load as any checkpoint does
            options = trained_options(record, options) if is_from_a_file(spec) else options
            record = None
        variant = spec.variant(preset)
        is_altered = (
            override(variant.options, {k: v for k, v in options.items() if k in variant.options})
            != variant.options
        )
        # Where random weights will do, nothing is downloaded.
        does_without = untrained_ok and (
            is_altered or (isinstance(variant.weights, Weights) and spec.factory)
        )
        if weights is None and variant.weights and shipped and not does_without:
            weights = local_file(variant.weights)
            record = read_record(weights)
        needs = spec.size_multiple, spec.min_size, spec.scale, spec.tile

        if record is None:
            if weights and not spec.needs_weights:
                raise UsageError(f"{spec.name} takes no weights")
            if weights and spec.from_file is None:
                raise FileError(
                    f"{weights} is damaged, or is not a uieplug weight file; "
                    "someone else's checkpoint needs its --method, such as model.py:Net"
                )
            chosen = override(variant.options, options)
            preset, sizes = preset or spec.default_preset, (variant.working_size, *needs)
            return cls(spec, preset, chosen, *sizes, variant.recipe, weights, bool(weights))

        if record.method != spec.name or preset not in (None, record.preset):
            raise UsageError(f"{weights} holds weights for {_label(record.method, record.preset)}")
        trained = override(spec.options, record.options)
        for key, value in override(trained, options).items():
            if value != trained[key]:
                raise UsageError(
                    f"these weights were trained with {key}={trained[key]}; "
                    f"for {key}={value}, make your own with `uieplug train`"
                )
        recipe = spec.variant(record.preset if record.preset in spec.presets else None).recipe
        newer = frozenset(trained.keys() - record.options.keys())
        sizes = record.working_size, *needs
        return cls(spec, record.preset, trained, *sizes, recipe, weights, False, newer)

    def __getstate__(self) -> dict[str, Any]:
        """An installed method goes by its name, since its spec may hold a lambda."""
        state = {key: value for key, value in vars(self).items() if key != "_description"}
        with suppress(UieplugError):
            if registry().enhancers[self.spec.name] is self.spec:
                state["spec"] = self.spec.name
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        spec = state["spec"]
        vars(self).update(state, spec=registry().enhancers[spec] if isinstance(spec, str) else spec)

    @property
    def label(self) -> str:
        return _label(self.spec.name, self.preset)

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.weights, *self.weight_files) if self.weights else self.weight_files

    @property
    def changed_options(self) -> dict[str, Any]:
        """Those that are not the preset's."""
        usual = self.spec.variant(self.preset if self.preset in self.spec.presets else None).options
        return {key: value for key, value in self.options.items() if value != usual.get(key)}

    def describe(self) -> dict[str, Any]:
        """All that decides this method's results, for manifests and reports."""
        return dict(self._description)

    @cached_property
    def _description(self) -> dict[str, Any]:
        """Kept, since a training run may replace the files while their network is in use."""
        options = {k: v for k, v in self.options.items() if k not in self.unrecorded}
        return {
            "method": self.spec.name,
            **({"revision": self.spec.revision} if self.spec.revision else {}),
            "preset": self.preset,
            "options": recorded(options),
            "weights": fingerprint(*self.files) if self.files else None,
        }

    def padded(self, side: int) -> int:
        """The length that the network is given for a side of this length."""
        return -(-max(side, self.min_size) // self.size_multiple) * self.size_multiple

    def load(self, *, untrained_ok: bool = False) -> tuple[Self, Module]:
        """The enhancer, and this description with the needs that only its weight file could tell.

        An enhancer's attributes are read here, and never again.
        """
        module = self.build(untrained_ok=untrained_ok)
        with self._blaming_the_plugin():
            needs, spec = getattr(module, "needs", None), self.spec
            if isinstance(needs, Needs):
                spec = replace(spec, **asdict(needs))  # which checks them
            complete = replace(
                self,
                min_size=spec.min_size,
                scale=spec.scale,
                tile=spec.tile,
                working_size=getattr(module, "working_size", self.working_size),
                size_multiple=math.lcm(self.size_multiple, getattr(module, "size_multiple", 1)),
                recipe=self.recipe or getattr(module, "recipe", None),
                weight_files=tuple(map(Path, getattr(module, "weight_files", ()))),
            )
        return complete, module

    def runner(self) -> Runner | None:
        """For a method that has a plan, where the current backend takes the CPU's kernels."""
        if self.weights and not self.is_foreign:
            return read_runner(self.weights, self.spec.revision) if takes_kernels() else None
        if self.spec.plan and not self.spec.needs_weights and takes_kernels():
            with self._blaming_the_plugin():
                return Runner(resolve(self.spec.plan)(**self.options), {})
        return None

    def build(self, *, untrained_ok: bool = False) -> Module:
        spec = self.spec
        if self.weights is None and spec.needs_weights and not (untrained_ok and spec.factory):
            preset = f" --preset {self.preset}" if self.preset else ""
            training = f", or make some with `uieplug train --method {spec.name}{preset}`"
            raise UsageError(
                f"{self.label} has no trained weights: name a file with --weights"
                f"{training if self.recipe else ''}"
            )
        with self._blaming_the_plugin():
            if self.is_foreign and spec.from_file:
                return resolve(spec.from_file)(self.weights, **self.options)
            assert spec.factory is not None
            factory = resolve(spec.factory)
            with self._size_guard():
                network = factory(**self.options)
        if self.weights:
            from torch import nn

            from uieplug.models.state import load_weights

            if isinstance(network, nn.Module):
                load_weights(network, self.weights)
        return network

    @contextmanager
    def _blaming_the_plugin(self) -> Iterator[None]:
        try:
            yield
        except UieplugError:
            raise
        except Exception as error:
            raise PluginError(f"cannot build {self.label}: {explained(error)}") from error

    def _size_guard(self) -> AbstractContextManager[object]:
        """For a weight file whose options are not a preset's, and so may be anything."""
        claims = [f"{k}={v!s:.40}" for k, v in self.changed_options.items()]
        if not (self.weights and claims):
            return nullcontext()
        from uieplug.models.state import NoLargerThan

        return NoLargerThan(self.weights, ", ".join(claims))


def local_file(weights: Path | Weights) -> Path:
    if not isinstance(weights, Weights):
        return weights
    from uieplug.plugin.downloads import downloaded

    return downloaded(weights)


def _label(name: str, preset: str | None) -> str:
    return f"{name} ({preset})" if preset else name
