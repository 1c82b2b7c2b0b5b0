import threading

import pytest
import torch

from tests.ops.twins import assert_near, kfsa_inputs
from uieplug import ops
from uieplug.errors import BackendError, UsageError
from uieplug.ops import native

CPU = torch.device("cpu")


def test_opcheck(cpu_kernels):
    def tensors(*shapes):
        return [torch.randn(shape, requires_grad=True) for shape in shapes]

    x, registered = (2, 3, 4, 5), torch.ops.uieplug
    torch.library.opcheck(registered.depthwise_pair, tensors(x, (3, 1, 3, 3), (3, 1, 5, 5)))
    torch.library.opcheck(registered.gru_reset, tensors(x, x))
    torch.library.opcheck(registered.gru_blend, tensors(x, x, x))
    torch.library.opcheck(registered.conv3x3, tensors(x, (2, 3, 3, 3)))
    torch.library.opcheck(registered.norm_prelu, tensors(x, 3, 3, 3))
    torch.library.opcheck(registered.mix_colours, [torch.rand(x), *tensors((2, 12, 2, 2))])


def test_native_raises_where_auto_falls_back(monkeypatch):
    inputs = kfsa_inputs(1, 2, 3, 3, 2)
    expected = ops.kfsa_fuse(*inputs)
    monkeypatch.delitem(native.kernels, "cpu", raising=False)
    monkeypatch.setitem(native.missing, "cpu", "they were not built")
    assert_near(ops.kfsa_fuse(*inputs), expected, 1e-5)
    with ops.use_backend("native"), pytest.raises(BackendError, match="they were not built"):
        ops.kfsa_fuse(*inputs)


def test_native_names_a_type_that_has_no_kernel(cpu_kernels):
    inputs = [tensor.bfloat16() for tensor in kfsa_inputs(1, 2, 3, 3, 2)]
    assert ops.kfsa_fuse(*inputs).dtype == torch.bfloat16
    with ops.use_backend("native"), pytest.raises(BackendError, match="bfloat16"):
        ops.kfsa_fuse(*inputs)


def test_the_choice_belongs_to_one_thread(cpu_kernels):
    seen = []
    with ops.use_backend("torch"):
        other = threading.Thread(target=lambda: seen.append(ops.backend_in_use(CPU)))
        other.start()
        other.join()
        seen.append(ops.backend_in_use(CPU))
    assert [*seen, ops.backend_in_use(CPU)] == ["native", "torch", "native"]


def test_unknown_backend():
    with pytest.raises(UsageError, match="auto, native, plain"), ops.use_backend("fast"):
        pass


def test_compiles_as_one_graph():
    inputs = kfsa_inputs(1, 2, 3, 3, 2)
    compiled = torch.compile(ops.kfsa_fuse, fullgraph=True, backend="eager")
    assert_near(compiled(*inputs), ops.kfsa_fuse(*inputs), 1e-5)
