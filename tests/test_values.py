import copy
import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from uieplug.values import frozen


@frozen()
class Ours:
    size: int
    options: dict = field(default_factory=dict, hash=False)
    note: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Pythons:
    size: int
    options: dict = field(default_factory=dict, hash=False)
    note: str = field(default="", compare=False, repr=False)


@pytest.mark.parametrize("kind", [Ours, Pythons])
def test_it_behaves_as_a_frozen_dataclass(kind):
    value = kind(1, {"a": 2}, "first")
    alike = replace(value, note="second"), copy.deepcopy(value), pickle.loads(pickle.dumps(value))
    assert {value, *alike} == {value}
    assert value not in (kind(2, {"a": 2}), kind(1), (1, {"a": 2}))
    assert hash(value) == hash(kind(1)) != hash(kind(2))
    assert repr(value) == f"{kind.__name__}(size=1, options={{'a': 2}})"
    for name in ("size", "unknown"):
        with pytest.raises(FrozenInstanceError):
            setattr(value, name, 3)
    with pytest.raises(FrozenInstanceError):
        del value.size


def test_without_eq_a_value_is_only_itself():
    @frozen(eq=False)
    class Picture:
        pixels: list

    assert len({Picture([]), Picture([])}) == 2
