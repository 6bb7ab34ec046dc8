"""rust.py RELEASE TODAY [CRATE...]: no crate that the release published has a breaking change.

It reads what `describe-crates` wrote in each tree. cargo-semver-checks sees one crate at a time,
and in this form no manifest, so features and the names taken from other crates are compared here.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def published(tree: str) -> dict[str, dict[str, list[str]]]:
    """The features of each crate."""
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    packages = json.loads(subprocess.check_output(command, cwd=tree))["packages"]
    return {each["name"]: each["features"] for each in packages if each["publish"] != []}


def description(tree: str, crate: str) -> Path:
    return Path(tree, "target/rustdoc-json", crate.replace("-", "_") + ".json")


def borrowed_names(crate: dict[str, Any], module: int, path: str) -> Iterator[str]:
    """Each public name under `module` for an item of another crate, with what it stands for."""
    for member in crate["index"][str(module)]["inner"]["module"]["items"]:
        item = crate["index"][str(member)]
        if item["visibility"] != "public":
            continue
        if "module" in item["inner"]:
            yield from borrowed_names(crate, member, f"{path}::{item['name']}")
        elif use := item["inner"].get("use"):
            name = "*" if use["is_glob"] else use["name"]
            origin = crate["paths"].get(str(use["id"]))
            if origin and origin["crate_id"] != 0:
                # The modules in between are private to that crate, and may change.
                owner, last = origin["path"][0], origin["path"][-1]
                yield f"{path}::{name}, the {origin['kind']} {last} of {owner}"
            elif "module" in crate["index"].get(str(use["id"]), {}).get("inner", {}):
                inner = path if use["is_glob"] else f"{path}::{name}"
                yield from borrowed_names(crate, use["id"], inner)


def unseen_api(tree: str, crate: str, features: dict[str, list[str]]) -> set[str]:
    described = json.loads(description(tree, crate).read_bytes())
    return {
        *borrowed_names(described, described["root"], crate.replace("-", "_")),
        *(f"the feature {name}" for name in features),
        *(f"the default feature {name}" for name in features.get("default", [])),
    }


def passes_semver_checks(release: str, today: str, crate: str) -> bool:
    # Left to the versions, it would allow anything from 0.1 to 0.2.
    command = [os.environ["SEMVER_CHECKS"], "semver-checks", "--release-type=minor"]
    command += [f"--baseline-rustdoc={description(release, crate)}"]
    command += [f"--current-rustdoc={description(today, crate)}"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{crate}:\n{result.stdout}", file=sys.stderr)
    return result.returncode == 0


def main(release: str, today: str, *crates: str) -> int:
    old, new = published(release), published(today)
    status = 0
    for crate in crates or sorted(old):
        if crate not in new:
            print(f"{crate} is not published any more", file=sys.stderr)
            status = 1
            continue
        lost = unseen_api(release, crate, old[crate]) - unseen_api(today, crate, new[crate])
        for name in sorted(lost):
            print(f"{crate} has lost {name}", file=sys.stderr)
        if not passes_semver_checks(release, today, crate) or lost:
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
