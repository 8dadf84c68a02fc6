"""Respells the command's options that a message advises as keywords of `compile`."""

import json
import re
import shlex

_KEYWORDS = {"--dim": "dims", "--shape": "shapes", "--constant": "constants"}
_SIZE = r"(?:\d+|[A-Z]+)(?:\.\.(?:\d+|[A-Z]+))?"
_VALUE = rf"={_SIZE}(?:x{_SIZE})*"
# A name is quoted where a shell needs that.
_OPTION = rf"(?:{'|'.join(_KEYWORDS)}) (?:'.*?{_VALUE}'|[^\s']+{_VALUE}\b)"
_SINGLES = {
    r"--state variables\b": 'state="variables"',
    r"--function NAME\b": "function=NAME",
    r"--max-computed-size (N|\d+)\b": r"max_computed_size=\1",
    r"--max-computed-size\b": "max_computed_size",
}


def with_keywords(message: str) -> str:
    """Turns `--dim a=1 --dim b=MIN..MAX` into `dims={"a": 1, "b": (MIN, MAX)}`."""
    for pattern, keyword in _SINGLES.items():
        message = re.sub(pattern, keyword, message)
    return re.sub(rf"{_OPTION}(?: {_OPTION})*", _keywords, message)


def _keywords(options: re.Match[str]) -> str:
    try:
        words = shlex.split(options[0])
    except ValueError:  # A name that only looks quoted.
        return options[0]
    entries: dict[str, list[str]] = {}
    for flag, word in zip(words[::2], words[1::2], strict=False):
        if flag not in _KEYWORDS:
            return options[0]
        name, _, value = word.rpartition("=")
        sizes = [f"({s.replace('..', ', ')})" if ".." in s else s for s in value.split("x")]
        text = ", ".join(sizes)
        if flag == "--shape":
            text = f"({text},)" if len(sizes) == 1 else f"({text})"
        entries.setdefault(flag, []).append(f"{json.dumps(name, ensure_ascii=False)}: {text}")
    return ", ".join(f"{_KEYWORDS[flag]}={{{', '.join(each)}}}" for flag, each in entries.items())
