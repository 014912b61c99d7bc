"""Compare the cells of `gate run --json` with the outcome and the words expected of each."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("expected", type=Path, help="{cell: [outcome, words of its summary]}")
    arguments = parser.parse_args()
    cells = json.loads(arguments.result.read_bytes())["receipt"]["cells"]
    expected: dict[str, list[str]] = json.loads(arguments.expected.read_bytes())

    faults = []
    for cell in cells:
        print(f"{cell['name']:22}{cell['outcome']:12}{cell['summary']}")
        outcome, words = expected.pop(cell["name"], ["absent", ""])
        if cell["outcome"] != outcome or words not in cell["summary"]:
            faults.append(f"error: {cell['name']} should be {outcome}, with `{words}`")
    faults += [f"error: {name} is not in the receipt" for name in expected]
    if faults:
        raise SystemExit("\n".join(faults))
    print(f"All {len(cells)} cells ended as they should.")


if __name__ == "__main__":
    main()
