import pytest
from safetensors.torch import load_file

from tests.support import cli, paired_set

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.mark.parametrize("method", ["mcfr", "utr"])
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision(tmp_path, method, precision):
    small = "--steps", 8, "--batch-size", 2, "--setting", "size=32", "--device", "cpu"
    cli(
        "train",
        "--method",
        method,
        "--data",
        paired_set(tmp_path / "pairs"),
        "--out",
        tmp_path,
        "--precision",
        precision,
        *small,
    )
    assert load_file(tmp_path / "weights.safetensors")["head.predict.conv.weight"].any()
