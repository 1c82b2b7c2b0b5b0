"""What keeps the package easy to find one's way in."""

import re
from collections import Counter

from tests.support import ROOT

MODULES = list((ROOT / "uieplug").rglob("*.py"))


def test_no_class_name_occurs_twice():
    texts = (path.read_text("utf-8") for path in MODULES)
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class _?(\w+)", text))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
