"""Counts the test cases of one `bazel test`, and says why any were skipped.

Usage: count_tests.py BUILD_EVENT_JSON_FILE BAZEL_EXIT_STATUS
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcome_of(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def cases_of(result: dict[str, Any]) -> Iterator[ElementTree.Element]:
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            yield from ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testcase")


def skips(events: list[dict[str, Any]]) -> Iterator[str]:
    """A line for each skipped case, with its reason."""
    for event in events:
        with suppress(OSError, ElementTree.ParseError):  # `count` makes that a failure.
            for case in cases_of(event.get("testResult", {})):
                if outcome_of(case) == "skipped":
                    note = case.find("skipped")
                    message = "" if note is None else note.get("message", "").strip()
                    # GoogleTest puts the file and line first.
                    reason = message.rpartition("\n")[2] or "no reason is given"
                    yield f"Skipped {case.get('classname')}.{case.get('name')}: {reason}"


def count_cases(result: dict[str, Any]) -> Counter[str]:
    """Counts one test program's cases. A crash or a timeout counts as a failure."""
    try:
        counts = Counter(outcome_of(case) for case in cases_of(result))
    except (OSError, ElementTree.ParseError):
        return Counter(failed=1)
    if result.get("status") != "PASSED" and not counts["failed"]:
        counts["failed"] = 1
    return counts


def count(events: list[dict[str, Any]], bazel_status: int) -> Counter[str]:
    """Each target that did not build is one failure, and so is any other fault of Bazel's."""
    counts: Counter[str] = Counter()
    for event in events:
        if "testResult" in event:
            counts += count_cases(event["testResult"])
        elif "completed" in event and not event["completed"].get("success"):
            counts["failed"] += 1
    if bazel_status != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main() -> int:
    events = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    counts = count(events, int(sys.argv[2]))
    for line in skips(events):
        print(line)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
