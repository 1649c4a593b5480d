"""A case's own process: `python -m benchmarks.worker REQUEST RESULT`, both JSON files."""

import json
import os
import pkgutil
import sys
from importlib.util import find_spec
from pathlib import Path


def main(request: Path, result: Path) -> None:
    case = json.loads(request.read_text("utf-8"))
    # Before any import, because libraries size their thread pools as they load.
    if case["cores"] and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-case["cores"] :])
    if case["needs"] and not find_spec(case["needs"]):
        outcome = {"skipped": f"{case['needs']} is not installed"}
    else:
        function = pkgutil.resolve_name(f"benchmarks.{case['function']}")
        outcome = {"figures": function(**case["arguments"])}
    result.write_text(json.dumps(outcome), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
