#!/usr/bin/env python3
"""Turns text into a WAV file with a Piper voice. Needs piper-tts, for its phonemes, and soundfile.

A voice is an .onnx file with its .onnx.json beside it:
    hf download rhasspy/piper-voices --local-dir voices --include 'en/en_US/ljspeech/medium/*'
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import soundfile
from piper.phoneme_ids import phonemes_to_ids
from piper.phonemize_espeak import EspeakPhonemizer

import ingot

MOST_PHONEMES = 256  # In one run; a longer sentence is cut between words.
MOST_FRAMES = 2048  # Of 256 samples. The model works out how many a sentence takes.


def pieces(phonemes: list[str]) -> list[list[str]]:
    if len(phonemes) <= MOST_PHONEMES:
        return [phonemes]
    spaces = [place for place in range(1, MOST_PHONEMES) if phonemes[place] == " "]
    cut = max(spaces, default=MOST_PHONEMES)
    return [phonemes[:cut], *pieces(phonemes[cut:])]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("voice", type=Path)
    parser.add_argument("text")
    parser.add_argument("wav", type=Path)
    parser.add_argument("--speaker", type=int, default=0, help="for a voice that has several")
    parser.add_argument("--device", default="")
    args = parser.parse_args()

    settings = json.loads(Path(f"{args.voice}.json").read_text(encoding="utf-8"))
    sentences = EspeakPhonemizer().phonemize(settings["espeak"]["voice"], args.text)
    if not any(sentences):
        sys.exit("the text has nothing to say")
    # A blank follows each phoneme, and there are marks at both ends.
    dims = {"batch_size": (1, 1), "phonemes": (3, 2 * MOST_PHONEMES + 3)}
    model = ingot.compile(args.voice, args.device, dims=dims, max_computed_size=MOST_FRAMES)
    session = model.session()

    scales = [settings["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
    inputs = {"scales": np.array(scales, np.float32)}
    if settings["num_speakers"] > 1:
        inputs["sid"] = np.array([args.speaker])
    sounds = []
    for phonemes in (piece for sentence in sentences for piece in pieces(sentence)):
        ids = phonemes_to_ids(phonemes, settings["phoneme_id_map"])
        inputs |= {"input": np.array([ids]), "input_lengths": np.array([len(ids)])}
        sounds.append(session.run(inputs)["output"].ravel())
    soundfile.write(args.wav, np.concatenate(sounds), settings["audio"]["sample_rate"])


if __name__ == "__main__":
    try:
        main()
    except (ingot.Error, OSError, soundfile.SoundFileError) as error:
        sys.exit(str(error))
