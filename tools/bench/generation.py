#!/usr/bin/env python3
"""Times a language model through a session, from host token to host token, and prints JSON.

The model is a Llama with seeded weights, exported for any prompt and cache length. A prompt is
timed beside torch.compile as a CUDA graph; both give the last position's logits to the host. Needs
torch, onnx and the ingot package.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import ingot

DEPTH, WORDS, PROMPT, TOKENS = 64, 49152, 512, 64
# Layers, heads, heads of keys, hidden width, and the cache's length at the timed tokens.
MODELS = {"135m": (30, 9, 3, 1536, 256), "1b": (16, 32, 8, 8192, 1024)}


class Norm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.rand(width) + 0.5)

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        return self.gain * (wide * torch.rsqrt(wide.pow(2).mean(-1, True) + 1e-5)).to(x.dtype)


class Layer(nn.Module):
    def __init__(self, heads: int, groups: int, hidden: int) -> None:
        super().__init__()
        width, self.repeats = heads * DEPTH, heads // groups
        self.projections = nn.ModuleList(
            nn.Linear(width, count * DEPTH, bias=False) for count in (heads, groups, groups)
        )
        self.mix = nn.Linear(width, width, bias=False)
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)
        self.norms = nn.ModuleList(Norm(width) for _ in range(2))

    def forward(
        self, x: Tensor, angles: tuple[Tensor, Tensor], mask: Tensor | None, *past: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        def rotated(t: Tensor) -> Tensor:
            turned = torch.cat([-t[..., DEPTH // 2 :], t[..., : DEPTH // 2]], -1)
            return t * angles[0] + turned * angles[1]

        h = self.norms[0](x)
        q, k, v = (
            p(h).reshape(1, -1, p.out_features // DEPTH, DEPTH).transpose(1, 2)
            for p in self.projections
        )
        cache = [torch.cat([past[0], rotated(k)], 2), torch.cat([past[1], v], 2)]
        k, v = (t[:, :, None].expand(-1, -1, self.repeats, -1, -1).flatten(1, 2) for t in cache)
        h = functional.scaled_dot_product_attention(rotated(q), k, v, mask, is_causal=mask is None)
        x = x + self.mix(h.transpose(1, 2).reshape(1, -1, self.mix.in_features))
        h = self.norms[1](x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h)), cache


class Llama(nn.Module):
    def __init__(self, layers: int, heads: int, groups: int, hidden: int) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, heads * DEPTH)
        self.layers = nn.ModuleList(Layer(heads, groups, hidden) for _ in range(layers))
        self.norm = Norm(heads * DEPTH)
        self.scores = nn.Linear(heads * DEPTH, WORDS, bias=False)

    def forward(self, tokens: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        x, seen = self.words(tokens), past[0].shape[2]
        places = torch.arange(seen + tokens.shape[1], device=x.device)
        rates = 1e4 ** (-2 / DEPTH * (torch.arange(DEPTH, device=x.device) % (DEPTH // 2)))
        angles = places[seen:, None] * rates
        turns = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        # PyTorch's fastest kernels take no mask.
        mask = None if x.is_cuda else torch.where(places <= places[seen:, None], 0.0, -torch.inf)
        present = []
        for i, layer in enumerate(self.layers):
            x, cache = layer(x, turns, mask, *past[2 * i : 2 * i + 2])
            present += cache
        return self.scores(self.norm(x[:, -1:])), *present


def median_ms(run: Callable[[], object]) -> float:
    times = []
    for _ in range(TOKENS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return round(1e3 * statistics.median(times), 4)


def export(model: Llama, groups: int, path: Path) -> None:
    caches = range(2 * len(model.layers))
    names = [f"past.{i}" for i in caches]
    torch.onnx.export(
        model,
        (torch.tensor([[1, 2]]), *(torch.randn(1, groups, 3, DEPTH) for _ in caches)),
        str(path),
        input_names=["tokens", *names],
        output_names=["logits", *(f"present.{i}" for i in caches)],
        dynamic_axes={"tokens": {1: "new"}} | {name: {2: "past"} for name in names},
        opset_version=17,
        dynamo=False,
    )


def compiled_prompt(model: Llama, groups: int, prompt: np.ndarray) -> Callable[[], Tensor]:
    compiled = torch.compile(model.to("cuda", torch.half), options={"freezing": True})
    tokens = torch.tensor(prompt, device="cuda")
    past = [torch.zeros(1, groups, 0, DEPTH).to("cuda", torch.half)] * (2 * len(model.layers))
    for _ in range(3):
        compiled(tokens, *past)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = compiled(tokens, *past)[0]

    def run() -> Tensor:
        tokens.copy_(torch.from_numpy(prompt))
        graph.replay()
        return logits.cpu()

    return run


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--weights", default="keep")
    parser.add_argument("--device", default="cl:nvidia")
    parser.add_argument("--no-peer", action="store_true", help="leave out torch.compile")
    args = parser.parse_args()
    layers, heads, groups, hidden, length = MODELS[args.model]
    torch.manual_seed(0)
    model = Llama(layers, heads, groups, hidden).eval()
    with tempfile.TemporaryDirectory() as folder:
        export(model, groups, Path(folder, "model.onnx"))
        compiled = ingot.compile(
            Path(folder, "model.onnx"),
            args.device,
            precision="fp16",
            weights=args.weights,
            cache=False,
            dims={"new": (1, PROMPT), "past": (0, 2048)},
            state={"present.*": "past.*"},
        )
    session = compiled.session()
    prompt = np.random.default_rng(0).integers(WORDS, size=(1, PROMPT))
    peer = None if args.no_peer else compiled_prompt(model, groups, prompt)

    def read_prompt() -> np.ndarray:
        session.truncate_state(0)
        return session.run(prompt)["logits"]

    report = {"model": args.model, "weights": args.weights, "prompt_ms": median_ms(read_prompt)}
    if peer:
        want = peer().float().numpy()
        report["error"] = float(np.linalg.norm(read_prompt() - want) / np.linalg.norm(want))
        report["compiled_prompt_ms"] = median_ms(peer)

    token = np.array([[7]])

    def step() -> None:
        token[0, 0] = session.run(token)["logits"].argmax()

    session.run(prompt)
    session.truncate_state(length - TOKENS // 2)
    report["token_ms"] = median_ms(step)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
