import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.twins import LAYOUTS, SHAPES, assert_matches_twin, kfsa_inputs
from uieplug import ops
from uieplug.ops import native


def test_twin_is_the_papers_equations():
    x, w3, w5, w1, bias = kfsa_inputs(2, 3, 6, 7, outputs=4)
    windows = F.pad(x, [2] * 4).unfold(2, 5, 1).unfold(3, 5, 1)
    small = torch.einsum("nchwij,cij->nchw", windows[..., 1:4, 1:4], w3[:, 0])
    large = torch.einsum("nchwij,cij->nchw", windows, w5[:, 0])
    mixed = torch.einsum("nchw,kc->nkhw", torch.cat([small, large], 1), w1[..., 0, 0])
    with ops.use_backend("torch"):
        actual = ops.kfsa_fuse(x, w3, w5, w1, bias)
    torch.testing.assert_close(actual, (mixed + bias[:, None, None]).relu(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fusion_matches_twin(device, layout):
    for shape, outputs in zip(SHAPES, (1, 5, 16, 33, 48, 64), strict=True):
        assert_matches_twin(
            lambda x, *weights: ops.kfsa_fuse(LAYOUTS[layout](x), *weights),
            kfsa_inputs(*shape, outputs),
            device,
        )


@given(
    st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 20), st.integers(1, 60)),
    st.integers(1, 140),
)
def test_fusion_matches_twin_at_any_size(cpu_kernels, shape, outputs):
    for name in native.INSTRUCTION_SETS:
        with native.use_instruction_set(name):
            assert_matches_twin(ops.kfsa_fuse, kfsa_inputs(*shape, outputs))


@pytest.mark.parametrize("layout", ["planar", "channels-last"])
def test_pair_and_its_gradients_match_twin(device, layout):
    for shape in [*SHAPES, (2, 8, 40, 70)]:
        x, w3, w5 = kfsa_inputs(*shape, 1)[:3]
        assert_matches_twin(
            ops.depthwise_pair, [LAYOUTS[layout](x), w3, w5], device, gradients=True
        )


def test_fusion_is_differentiable(device):
    assert_matches_twin(ops.kfsa_fuse, kfsa_inputs(2, 5, 6, 9, 7), device, gradients=True)


def test_gradcheck(isa):
    inputs = [tensor.double().requires_grad_() for tensor in kfsa_inputs(2, 3, 3, 4, 1)[:3]]
    assert torch.autograd.gradcheck(torch.ops.uieplug.depthwise_pair, inputs)


def test_threads_do_not_change_the_result(cpu_kernels):
    inputs, results = kfsa_inputs(2, 8, 13, 9, 8), []
    for threads in (1, 2, 7):
        torch.set_num_threads(threads)
        results.append(ops.kfsa_fuse(*inputs))
    assert all(torch.equal(result, results[0]) for result in results)


def test_nan_stays_visible_and_local(device):
    x, *weights = (tensor.to(device) for tensor in kfsa_inputs(1, 4, 9, 9, 4))
    x[0, 0, 0, 0] = torch.nan
    with ops.use_backend("native"):
        assert ops.kfsa_fuse(x, *weights).isnan().sum() == 4 * 3 * 3


def test_folding_the_norm_changes_nothing():
    fusion, x = ops.KernelFusion(6), torch.randn(4, 6, 8, 8)
    fusion(3 * x + 1)  # moves the running statistics
    fusion.eval()
    unfolded = fusion.norm(fusion.mix(torch.cat([fusion.small(x), fusion.large(x)], 1))).relu()
    with torch.no_grad():
        torch.testing.assert_close(fusion(x), unfolded)


@pytest.mark.parametrize("wrong", range(1, 5))
def test_a_wrong_weight_never_reaches_the_kernel(cpu_kernels, wrong):
    for spoil in (lambda weight: weight[..., None], torch.Tensor.double):
        inputs = kfsa_inputs(1, 4, 5, 5, 3)
        inputs[wrong] = spoil(inputs[wrong])
        with pytest.raises(ValueError, match="must"):
            ops.kfsa_fuse(*inputs)
