"""What the `compact` networks' head measures in a picture, and how its answer becomes matrices."""

import torch
from torch import Tensor

from uieplug.ops.backend import is_cpu_inference
from uieplug.ops.library import expect, expect_map
from uieplug.ops.native import channels_last, launch, new_map
from uieplug.ops.resample import cell_statistics

CUES, SUMMARY = 15, 4 * 15


def haze_cues(both: Tensor, cell: int) -> tuple[Tensor, Tensor, Tensor]:
    """From six planes, the raw colours and the balanced ones. It returns:

    - each cell's colours, then the raw ones' contrast, mean and minimum relative to the picture's;
    - these cues' mean, spread, least and greatest over the picture, (N, SUMMARY);
    - each plane's mean and reciprocal deviation, (N, 2, 6).

    The constants keep flat pictures finite, and bring every cue to about the same range.
    """
    expect_map("both", both, 6)
    colours, variances, darkest = cell_statistics(both, cell)
    if is_cpu_inference(both):
        n, _, h, w = colours.shape
        out = new_map(both, n, CUES, h, w), both.new_empty(n, SUMMARY), both.new_empty(n, 2, 6)
        launch("haze_cues", colours, variances, darkest, colours.shape, *out)
        return out

    centre = colours.mean((2, 3), keepdim=True)
    offsets = colours - centre
    unit = (torch.addcmul(variances, offsets, offsets).mean((2, 3), keepdim=True) + 1e-4).rsqrt()
    contrast = (variances * unit.square() + 0.003)[:, :3].log() / 2 + 1.3
    relative = (offsets * unit)[:, :3], ((darkest - centre) * unit)[:, :3]
    cues = torch.cat([4 * colours, contrast, *relative], dim=1)

    values = cues.flatten(2)
    mean = values.mean(2, keepdim=True)
    spread = ((values - mean).square().mean(2) + 1e-4).log() / 2
    summary = torch.cat([mean[..., 0], spread, values.amin(2) / 2, values.amax(2) / 2], dim=1)
    return cues, summary, torch.stack([centre.flatten(1), unit.flatten(1)], dim=1)


def haze_matrices(terms: Tensor, moments: Tensor) -> Tensor:
    """Each cell's 3×7 matrix, (N, 21, h, w), for the change from the balanced colours.

    `terms` holds such a matrix for standardised planes, and then the way back to the raw colours.
    That levels off at 1, so a picture that needs nothing comes back all but exactly; and slowly,
    so one that was wrongly taken for such a picture still has a gradient.
    """
    expect_map("terms", terms, 22)
    n, _, h, w = terms.shape
    expect("moments", moments, (n, 2, 6), terms)
    if is_cpu_inference(terms, moments):
        out = terms.new_empty(n, 21, h, w)
        launch("haze_matrices", channels_last(terms), terms.shape, moments.contiguous(), out)
        return out

    centre, unit = moments[..., None, None].chunk(2, dim=1)
    rows, back = terms[:, :-1].unflatten(1, (3, 7)), terms[:, -1:]
    gains = rows[:, :, :6] * (unit / 16)
    shifts = rows[:, :, 6:] / 4 - (gains * centre).sum(2, keepdim=True)
    matrices = torch.cat([gains, shifts], dim=2).flatten(1, 2)
    return matrices.lerp(back_to_raw(terms), back * (1 + back * back).rsqrt())


def keep_grey(matrices: Tensor, picture: Tensor, step: int) -> Tensor:
    """For a picture with under a level or two of colour, each matrix's three rows become one."""
    expect_map("picture", picture, 3)
    if is_cpu_inference(matrices, picture):
        expect("matrices", matrices, (len(picture), 21, *matrices.shape[2:]), picture)
        out, sample = (
            matrices.new_empty(matrices.shape),
            (picture.contiguous(), picture.shape, step),
        )
        launch("keep_grey", matrices.contiguous(), matrices[0].numel() // 3, *sample, out)
        return out
    colours = picture[..., ::step, ::step]
    levels = 255 * (colours - colours[:, 1:2]).abs().mean((1, 2, 3), keepdim=True)
    rows = matrices.unflatten(1, (3, -1))
    return rows.mean(1, keepdim=True).lerp(rows, (levels - 0.5).clamp(0, 1)[:, None]).flatten(1, 2)


def back_to_raw(like: Tensor) -> Tensor:
    """The matrix whose change undoes the balance."""
    eye = torch.eye(3, dtype=like.dtype, device=like.device)
    return torch.cat([eye, -eye, 0 * eye[:, :1]], dim=1).view(1, -1, 1, 1)
