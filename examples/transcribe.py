#!/usr/bin/env python3
"""Turns a WAV file into text with Whisper. Needs transformers, soundfile and SciPy.

The folder is an ONNX export as Hugging Face has them:
    hf download Xenova/whisper-tiny --local-dir whisper --include '*.json' \\
        --include onnx/encoder_model.onnx --include onnx/decoder_model_merged.onnx
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy.signal import resample_poly
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor

import ingot


class Whisper:
    def __init__(self, folder: Path, device: ingot.Device, language: str) -> None:
        self.features = WhisperFeatureExtractor.from_pretrained(folder)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.settings = json.loads((folder / "generation_config.json").read_text())
        task = [f"<|{language}|>", "<|transcribe|>"] if self.settings["is_multilingual"] else []
        words = ["<|startoftranscript|>", *task, "<|notimestamps|>"]
        self.prompt = [self.tokenizer.token_to_id(word) for word in words]
        if None in self.prompt:
            sys.exit(f'the model knows no language "{language}"')

        shape = (1, self.features.feature_size, self.features.nb_max_frames)
        encoder = folder / "onnx/encoder_model.onnx"
        self.encoder = ingot.compile(encoder, device, shapes={"input_features": shape}).session()
        dims: dict[str, Any] = {
            "batch_size": 1,
            "decoder_sequence_length": (1, len(self.prompt)),
            "past_decoder_sequence_length": (0, self.settings["max_length"]),
            "encoder_sequence_length / 2": shape[2] // 2,
            "encoder_sequence_length_out": shape[2] // 2,
        }
        # The keys and values of the text so far never leave the device.
        parts = ["decoder.key", "decoder.value"]
        state = {f"present.*.{part}": f"past_key_values.*.{part}" for part in parts}
        decoder = folder / "onnx/decoder_model_merged.onnx"
        model = ingot.compile(decoder, device, dims=dims, state=state)
        self.decoder = model.session()
        self.audio_caches = [port for port in model.inputs if port.name.startswith("past_")]

    def transcribe(self, samples: np.ndarray) -> str:
        """Up to 30 seconds of them."""
        features = self.features(samples, sampling_rate=self.features.sampling_rate)
        audio = self.encoder.run(np.asarray(features.input_features))["last_hidden_state"]
        inputs = {port.name: np.zeros(port.shape, port.dtype) for port in self.audio_caches}
        inputs["encoder_hidden_states"] = audio
        self.decoder.reset()
        tokens: list[int] = []
        while len(self.prompt) + len(tokens) < self.settings["max_length"]:
            inputs["input_ids"] = np.array([tokens[-1:] or self.prompt])
            inputs["use_cache_branch"] = np.array([bool(tokens)])
            outputs = self.decoder.run(inputs)
            scores = outputs["logits"][0, -1]
            scores[self.settings["suppress_tokens"]] = -np.inf
            if not tokens:
                scores[self.settings["begin_suppress_tokens"]] = -np.inf
                for port in self.audio_caches:
                    inputs[port.name] = outputs[port.name.replace("past_key_values", "present")]
            tokens.append(int(scores.argmax()))
            if tokens[-1] == self.settings["eos_token_id"]:
                break
        return self.tokenizer.decode(tokens).strip()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("wav", type=Path)
    parser.add_argument("--language", default="en")
    parser.add_argument("--device", default="")
    args = parser.parse_args()

    channels, rate = soundfile.read(args.wav, dtype="float32", always_2d=True)
    whisper = Whisper(args.folder, ingot.Device(args.device), args.language)
    samples = resample_poly(channels.mean(axis=1), whisper.features.sampling_rate, rate)
    for start in range(0, len(samples), whisper.features.n_samples):
        print(whisper.transcribe(samples[start : start + whisper.features.n_samples]), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (ingot.Error, OSError, soundfile.SoundFileError) as error:
        sys.exit(str(error))
