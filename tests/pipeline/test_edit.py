import pytest

import uieplug
from uieplug import Grade
from uieplug.errors import UsageError
from uieplug.finishing import STAGES
from uieplug.pipeline.edit import Edit, MethodChoice

FULL = Edit(MethodChoice("utr"), 0.5, Grade(tint=0.2), denoise=0.3, start=1, end=2)
CROPPED = Edit(crop=" 40X30+1+2", straighten=-2)


@pytest.mark.parametrize("edit", [Edit(), FULL, CROPPED])
def test_an_edit_comes_back_from_its_plain_values(edit):
    assert Edit.from_dict(edit.to_dict()) == edit and len({edit, edit.adjusted()}) == 1


def test_only_the_controls_in_use_are_described():
    assert Edit().describe() == {"strength": 1}
    assert FULL.describe() == {"strength": 0.5, "tint": 0.2, "denoise": 0.3}
    assert CROPPED.describe() == {"strength": 1, "crop": "40x30+1+2", "straighten": -2}


def test_every_stage_has_its_control_and_they_keep_their_order():
    edit = Edit.from_dict({stage.control: 0.5 for stage in reversed(STAGES)})
    assert edit.stages == [stage(0.5) for stage in STAGES]
    assert edit.without_finishing() == Edit(grade=Grade(dehaze=0.5, shadows=0.5, highlights=0.5))
    assert not edit.grade_by_colour


def test_a_misspelt_control_is_named():
    with pytest.raises(UsageError, match="denoise"):
        uieplug.load("identity").adjusted(denois=1)
