"""The two networks: a U-Net that outlines, and a small one that tells how a picture lies."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _layer(ins: int, outs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(ins, outs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outs), nn.ReLU(inplace=True))


def _with_local_contrast(ranks: Tensor) -> Tensor:
    def smooth(values: Tensor) -> Tensor:
        coarse = functional.avg_pool2d(functional.avg_pool2d(values, 4), 5, 1, 2, False, False)
        return functional.interpolate(coarse, scale_factor=4.0, mode="bilinear")

    detail = ranks - smooth(ranks)
    return torch.cat([4 * ranks - 2, detail / (smooth(detail * detail) + 4e-4).sqrt()], 1)


class Segmenter(nn.Module):
    """A logit for each structure and pixel. Structures may overlap."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 96, 128)) -> None:
        super().__init__()
        steps = list(zip((2, *widths), widths, strict=False))
        self.down = nn.ModuleList(nn.Sequential(_layer(a, b, 2), _layer(b, b)) for a, b in steps)
        self.down[-1].append(_layer(widths[-1], widths[-1]))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in reversed(steps[1:]))
        self.up = nn.ModuleList(
            nn.Sequential(_layer(a, a), _layer(a, a)) for a, _ in reversed(steps[1:])
        )
        self.head = nn.Conv2d(widths[0], 3, 1)

    def forward(self, ranks: Tensor) -> Tensor:
        values = _with_local_contrast(ranks).contiguous(memory_format=torch.channels_last)
        skips = []
        for stage in self.down:
            skips.append(values := stage(values))
        for narrow, stage, skip in zip(self.narrow, self.up, reversed(skips[:-1]), strict=True):
            values = stage(skip + functional.interpolate(narrow(values), scale_factor=2.0))
        return functional.interpolate(self.head(values).float(), scale_factor=2.0, mode="bilinear")


class Layout(nn.Module):
    """Logits: a whole chest, inverted, mirrored, and then each of four quarter turns."""

    def __init__(self) -> None:
        super().__init__()
        steps = ((2, 16, 2), (16, 32, 2), (32, 32, 1), (32, 48, 2), (48, 48, 1), (48, 64, 2))
        self.body = nn.Sequential(*(_layer(*each) for each in steps))
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(1024, 48), nn.ReLU(), nn.Linear(48, 7))

    def forward(self, ranks: Tensor) -> Tensor:
        return self.head(self.body(_with_local_contrast(ranks))).float()
