"""Frozen dataclasses that are quick to define, for the modules that every run imports.

`dataclass(frozen=True)` compiles six methods for each class, which came to a tenth of one photo's
time. Here it compiles only `__init__`, and all classes share the rest.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """In place of `dataclass(frozen=True, ...)`, but not where one of those inherits from it."""
    shared: dict[str, Any] = {"__repr__": _repr, "__setattr__": _set_once, "__delattr__": _refuse}
    shared |= {"__eq__": _eq, "__hash__": _hash} if eq else {}

    def define(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work out a signature
        dataclass(cls, eq=False, repr=False, kw_only=kw_only)
        for name in shared.keys() - vars(cls).keys():
            setattr(cls, name, shared[name])
        return cls

    return define


def _compared(value: Any) -> tuple[Any, ...]:
    return tuple(getattr(value, each.name) for each in fields(value) if each.compare)


def _eq(self: Any, other: object) -> bool:
    return _compared(self) == _compared(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    hashed = (each for each in fields(self) if (each.compare if each.hash is None else each.hash))
    return hash(tuple(getattr(self, each.name) for each in hashed))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _set_once(self: Any, name: str, value: object) -> None:
    """As `__init__` does."""
    if name in vars(self) or name not in self.__dataclass_fields__:
        _refuse(self, name)
    vars(self)[name] = value


def _refuse(self: Any, name: str) -> None:
    raise FrozenInstanceError(f"cannot change {name!r} of a {type(self).__name__}")
