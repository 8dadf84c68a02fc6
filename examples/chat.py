#!/usr/bin/env python3
"""Chats with a language model, a line of input for each turn. Needs transformers and Jinja2.

The folder is an export by Optimum or by ONNX Runtime GenAI: see docs/language-models.md.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoTokenizer, TextStreamer

import ingot

MOST_NEW_TOKENS = 128  # In one run; a longer prompt takes several.


class Decoder:
    """Keeps the keys and values of the tokens so far on the device."""

    def __init__(self, folder: Path, context: int, **options: Any) -> None:
        dims: dict[str, Any] = {
            "batch_size": 1,
            "sequence_length": (1, MOST_NEW_TOKENS),
            "past_sequence_length": (0, context),
        }
        if (settings := folder / "genai_config.json").exists():
            dims["total_sequence_length"] = (1, context + MOST_NEW_TOKENS)
            dims["kv_cache_dim"] = json.loads(settings.read_text())["model"]["decoder"]["head_size"]
        state = {"present.*": "past_key_values.*"}
        model = ingot.compile(
            folder / "model.onnx", dims=dims, state=state, keep_last=["logits"], **options
        )
        self.session = model.session()
        self.takes_positions = any(port.name == "position_ids" for port in model.inputs)
        self.seen: list[int] = []

    def scores_after(self, tokens: list[int]) -> np.ndarray:
        """Runs only those that it has not seen."""
        same = sum(takewhile(bool, map(eq, tokens[:-1], self.seen)))
        if same < len(self.seen):
            self.session.truncate_state(same)
            del self.seen[same:]
        for start in range(len(self.seen), len(tokens), MOST_NEW_TOKENS):
            new = tokens[start : start + MOST_NEW_TOKENS]
            end = start + len(new)
            inputs = {"input_ids": np.array([new]), "attention_mask": np.ones((1, end), np.int64)}
            if self.takes_positions:
                inputs["position_ids"] = np.arange(start, end)[None]
            scores = self.session.run(inputs)["logits"][0, -1]
            self.seen += new
        return scores


def sample(scores: np.ndarray, args: argparse.Namespace, random: np.random.Generator) -> int:
    if args.temperature <= 0:
        return int(scores.argmax())
    best = np.argpartition(-scores, min(args.top_k, scores.size - 1))[: args.top_k]
    best = best[np.argsort(-scores[best])]
    weights = np.exp((scores[best].astype(float) - scores[best[0]]) / args.temperature)
    weights[np.cumsum(weights) - weights > args.top_p * weights.sum()] = 0
    return int(random.choice(best, p=weights / weights.sum()))


def lines() -> Iterator[str]:
    while True:
        try:
            yield input("> " if sys.stdin.isatty() else "")
        except EOFError:
            return


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--context", type=int, default=2048, help="the most tokens in all")
    parser.add_argument("--max-tokens", type=int, default=256, help="in one answer")
    parser.add_argument("--temperature", type=float, default=0.7, help="0 takes the likeliest")
    parser.add_argument("--top-k", type=int, default=40)
    parser.add_argument("--top-p", type=float, default=0.9)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--precision", default="fp16")
    parser.add_argument("--device", default="")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.folder)
    decoder = Decoder(args.folder, args.context, device=args.device, precision=args.precision)
    random = np.random.default_rng(args.seed)
    messages: list[dict[str, str]] = []
    for line in lines():
        asked = [*messages, {"role": "user", "content": line}]
        text = tokenizer.apply_chat_template(asked, add_generation_prompt=True, tokenize=False)
        prompt = tokenizer.encode(text, add_special_tokens=False)
        room = min(args.max_tokens, args.context - len(prompt))
        if room <= 0:
            print(f"That would pass the --context of {args.context} tokens.", file=sys.stderr)
            continue
        streamer = TextStreamer(tokenizer, skip_special_tokens=True)
        answer: list[int] = []
        times = []
        while len(answer) < room and answer[-1:] != [tokenizer.eos_token_id]:
            answer.append(sample(decoder.scores_after(prompt + answer), args, random))
            times.append(time.perf_counter())
            streamer.put(np.array(answer[-1:]))
        streamer.end()
        if len(times) > 1:
            print(f"[{(len(times) - 1) / (times[-1] - times[0]):.1f} tokens/s]", file=sys.stderr)
        said = tokenizer.decode(answer, skip_special_tokens=True)
        messages = [*asked, {"role": "assistant", "content": said}]


if __name__ == "__main__":
    try:
        main()
    except (ingot.Error, OSError) as error:
        sys.exit(str(error))
