"""What keeps the package easy to find one's way in."""

import re
from collections import Counter

from tests.support import ROOT

MODULES = list((ROOT / "uieplug").rglob("*.py"))


def test_no_class_name_occurs_twice():
    texts = (path.read_text("utf-8") for path in MODULES)
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class _?(\w+)", text))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []


def test_no_package_but_medias_formats_holds_over_20_files():
    counts = Counter(path.parent.relative_to(ROOT).as_posix() for path in MODULES)
    crowded = {package for package, count in counts.items() if count > 20}
    assert crowded <= {"uieplug/media/photo", "uieplug/media/video"}
