"""The networks that the benchmarks time, with seeded weights. Needs torch and torchvision.

A name is one of these, and may end in @SIZE for a picture's side or a text's length:
  any of torchvision's classifiers or segmenters
  bert_base, unet, style_transfer
  recurrent layers: lstm_256x2_200 has two layers of 256 units and takes 200 steps, and
  bigru_64x1_100 goes both ways
"""

import re

import torch
import torchvision
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

WIDTH, HEADS, WORDS, POSITIONS = 768, 12, 30522, 512
FEATURES = 80

# NAME:PRECISION:BATCH. One or more of each kind of work.
CASES = [
    *(
        f"{name}:{setting}"
        for name in ("mobilenet_v2", "resnet50")
        for setting in ("fp16:1", "fp32:1", "fp16:32")
    ),
    "vit_b_16:fp16:32",
    *(
        f"{name}:fp16:1"
        for name in (
            "vit_b_16",
            "swin_t",
            "bert_base@128",
            "efficientnet_b0",
            "convnext_tiny",
            "densenet121",
            "resnext50_32x4d",
            "deeplabv3_mobilenet_v3_large@512",
            "unet@512",
            "style_transfer@512",
            "lstm_256x2_200",
        )
    ),
]


class BertLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        heads = (p(x).reshape(*x.shape[:2], HEADS, -1).transpose(1, 2) for p in self.projections)
        attended = functional.scaled_dot_product_attention(*heads, bias)
        x = self.norms[0](x + self.mix(attended.transpose(1, 2).reshape(x.shape)))
        return self.norms[1](x + self.feed(x))


class Bert(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.positions = nn.Embedding(POSITIONS, WIDTH)
        self.layers = nn.ModuleList(BertLayer() for _ in range(12))

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.words(tokens) + self.positions(torch.arange(tokens.shape[1], device=tokens.device))
        bias = (tokens == 0)[:, None, None, :].to(x.dtype) * -1e4
        for layer in self.layers:
            x = layer(x, bias)
        return x


class Recurrent(nn.Module):
    def __init__(self, name: re.Match[str]) -> None:
        super().__init__()
        both, cell, units, layers, steps = name.groups()
        make = getattr(nn, cell.upper())
        self.layers = make(FEATURES, int(units), int(layers), bidirectional=bool(both))
        self.steps = int(steps)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[0]


class Segmenter(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.whole = torchvision.models.get_model(name, weights_backbone=None)

    def forward(self, x: Tensor) -> Tensor:
        return self.whole(x)["out"]


class Level(nn.Module):
    """One resolution of a U-Net with group norms, and all those below it."""

    def __init__(self, inputs: int, width: int, below: int) -> None:
        super().__init__()
        self.encode = self.stage(inputs, width)
        self.detour: nn.Module | None = None
        if below > 0:
            inner = Level(width, 2 * width, below - 1)
            up = nn.ConvTranspose2d(2 * width, width, kernel_size=2, stride=2)
            self.detour = nn.Sequential(nn.MaxPool2d(2), inner, up)
            self.decode = self.stage(2 * width, width)

    @staticmethod
    def stage(inputs: int, width: int) -> nn.Module:
        layers: list[nn.Module] = []
        for channels in (inputs, width):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.GroupNorm(8, width), nn.SiLU()]
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        x = self.encode(x)
        return x if self.detour is None else self.decode(torch.cat([self.detour(x), x], 1))


def style_transfer() -> nn.Module:
    """Large windows over three channels, mirrored borders and instance norms."""

    def layer(inputs: int, outputs: int, window: int, stride: int = 1) -> nn.Module:
        convolution = nn.Conv2d(
            inputs, outputs, window, stride, window // 2, padding_mode="reflect"
        )
        return nn.Sequential(convolution, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU())

    down = [layer(3, 32, 9), layer(32, 64, 3, 2), layer(64, 128, 3, 2)]
    middle = [layer(128, 128, 3) for _ in range(6)]
    up = [nn.Sequential(nn.Upsample(scale_factor=2), layer(2 * n, n, 3)) for n in (64, 32)]
    return nn.Sequential(*down, *middle, *up, nn.Conv2d(32, 3, 9, padding=4))


def calibrated(network: nn.Module) -> nn.Module:
    """Makes every layer show in the output, and folds batch norm."""
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = None
        norm.weight.data.fill_(0.5)
        norm.bias.data.fill_(0.5)
    for layer in network.modules():
        if isinstance(layer, nn.Linear) and not layer.weight.any():
            layer.weight.data.normal_(std=0.02)
        if hasattr(layer, "layer_scale"):
            layer.layer_scale.data.fill_(0.1)
    if not norms:
        return network.eval()
    network(torch.randn(8, 3, 224, 224))
    return fuse(network.eval())


def make_network(name: str) -> nn.Module:
    torch.manual_seed(0)
    name = name.partition("@")[0]
    if recurrent := re.fullmatch(r"(bi)?(lstm|gru|rnn)_(\d+)x(\d+)_(\d+)", name):
        return Recurrent(recurrent).eval()
    if name == "bert_base":
        return Bert().eval()
    if name == "unet":
        return nn.Sequential(Level(3, 32, below=3), nn.Conv2d(32, 3, 1)).eval()
    if name == "style_transfer":
        return style_transfer().eval()
    if name in torchvision.models.list_models(torchvision.models.segmentation):
        return calibrated(Segmenter(name))
    return calibrated(torchvision.models.get_model(name))


def make_input(name: str, network: nn.Module, batch: int) -> Tensor:
    size = int(name.partition("@")[2] or 224)
    seeded = torch.Generator().manual_seed(1)
    if isinstance(network, Recurrent):
        return torch.randn(network.steps, batch, FEATURES, generator=seeded)
    if isinstance(network, Bert):
        return torch.randint(1, WORDS, (batch, size), generator=seeded)
    return torch.randn(batch, 3, size, size, generator=seeded)
