"""RTMPose and RTMO in miniature: their layers and deployed post-processing, with few channels."""

import math

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

JOINTS = 17


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.SiLU())


class CspStage(nn.Module):
    """Halves the sides, then a split block with a large depthwise kernel and channel attention."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.down, self.main = conv(inputs, outputs, 3, 2), conv(outputs, half)
        self.short, self.last = conv(outputs, half), conv(outputs, outputs)
        self.block = nn.Sequential(conv(half, half, 3), conv(half, half, 5, groups=half), conv(half, half))
        self.attention = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(outputs, outputs, 1), nn.Hardsigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        main = self.main(x)
        x = torch.cat([main + self.block(main), self.short(x)], 1)
        return self.last(x * self.attention(x))


class PyramidPool(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.merge = conv(4 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([x] + [functional.max_pool2d(x, k, 1, k // 2) for k in (5, 9, 13)], 1))


def scale_norm(x: Tensor) -> Tensor:
    return x / (torch.linalg.norm(x, dim=-1, keepdim=True) * x.shape[-1] ** -0.5).clamp(min=1e-5)


class GatedAttention(nn.Module):
    def __init__(self, width: int, keys: int = 32) -> None:
        super().__init__()
        self.sizes = [2 * width, 2 * width, keys]
        self.into, self.out = nn.Linear(width, sum(self.sizes)), nn.Linear(2 * width, width)
        self.gamma, self.beta = nn.Parameter(torch.rand(2, keys)), nn.Parameter(torch.rand(2, keys))

    def forward(self, x: Tensor) -> Tensor:
        gate, value, base = torch.split(functional.silu(self.into(scale_norm(x))), self.sizes, dim=-1)
        query, key = torch.unbind(base.unsqueeze(-2) * self.gamma + self.beta, dim=-2)
        weights = torch.square(functional.relu(query @ key.transpose(-1, -2) / math.sqrt(self.sizes[2])))
        return x + self.out(gate * (weights @ value))


class RtmPose(nn.Module):
    """[N, 3, 256, 192] to SimCC vectors."""

    def __init__(self) -> None:
        super().__init__()
        stages = [CspStage(c, 2 * c) for c in (8, 16, 32, 64)]
        head = nn.Conv2d(128, JOINTS, 7, padding=3)
        self.features = nn.Sequential(conv(3, 8, 3, 2), *stages, PyramidPool(128), head)
        self.embed, self.attention = nn.Linear(48, 64), GatedAttention(64)
        self.x, self.y = nn.Linear(64, 384), nn.Linear(64, 512)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.attention(self.embed(scale_norm(self.features(image).flatten(2))))
        return self.x(tokens), self.y(tokens)


class Rtmo(nn.Module):
    """[1, 3, 256, 256] to boxes and joints. How many there are depends on the picture."""

    STRIDE, WIDTH, BINS = 16, 32, 48

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(12, 8, 3), CspStage(8, 16), CspStage(16, 32), CspStage(32, 64))
        self.coarse = nn.Sequential(CspStage(64, 64), PyramidPool(64))
        self.encoder = nn.TransformerEncoderLayer(64, 4, 128, activation="gelu", batch_first=True)
        self.head = nn.Conv2d(128, 5 + JOINTS + self.WIDTH, 1)
        self.to_joints = nn.Linear(self.WIDTH, JOINTS * self.WIDTH)
        self.attention, self.bin_code = GatedAttention(self.WIDTH), nn.Linear(self.WIDTH, self.WIDTH)

    def cells(self, image: Tensor) -> Tensor:
        fine = self.fine(torch.cat([image[..., y::2, x::2] for x in (0, 1) for y in (0, 1)], 1))
        coarse = self.coarse(fine)
        coarse = self.encoder(coarse.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(coarse.shape)
        return self.head(torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1))

    def classify(self, tokens: Tensor, low: Tensor, high: Tensor) -> Tensor:
        """Each joint's coordinate, as the expectation over bins that span its box."""
        bins = low[:, None] + (high - low)[:, None] * torch.linspace(0, 1, self.BINS)
        phases = bins[..., None] / 300 ** torch.linspace(0, 1, self.WIDTH // 2)
        codes = self.bin_code(torch.cat([phases.cos(), phases.sin()], -1))
        return (torch.einsum("nkc,nbc->nkb", tokens, codes).softmax(-1) * bins[:, None]).sum(-1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.cells(image)
        rows, columns = torch.meshgrid(
            torch.arange(grid.shape[2]), torch.arange(grid.shape[3]), indexing="ij"
        )
        cells = grid[0].flatten(1).T
        centres = (torch.stack([columns, rows], -1).reshape(-1, 2) + cells[:, :2]) * self.STRIDE
        reach = cells[:, 2:4].exp() * self.STRIDE
        scores, best = cells[:, 4].sigmoid().topk(40)
        boxes = torch.cat([centres - reach, centres + reach], 1)[best]
        kept = torchvision.ops.nms(boxes, scores, 0.3)
        boxes, cells = boxes[kept], cells[best[kept]]

        tokens = self.attention(self.to_joints(cells[:, 5 + JOINTS :]).reshape(-1, JOINTS, self.WIDTH))
        x, y = (self.classify(tokens, boxes[:, axis], boxes[:, axis + 2]) for axis in (0, 1))
        joints = torch.stack([x, y, cells[:, 5 : 5 + JOINTS].sigmoid()], -1)
        return torch.cat([boxes, scores[kept, None]], 1)[None], joints[None]
