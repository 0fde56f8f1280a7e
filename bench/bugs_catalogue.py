"""The planted bugs, as the headers of bugs/*.patch describe them."""

import re
from dataclasses import dataclass
from pathlib import Path

# What a header's `Fidelity:` line may say, and what to call several such bugs.
FIDELITIES = {
    "the real defect": "real defects of HotSpot",
    "the real defect, as inferred from the code": "real defects with an inferred mechanism",
    "a design change undone": "design changes undone",
    "an analogy": "analogies",
}


@dataclass(frozen=True)
class Bug:
    patch: Path
    fidelity: str
    race: bool
    harm: bool
    needs_tsan: bool

    @property
    def name(self) -> str:
        return self.patch.stem


def read_bug(patch: Path) -> Bug:
    text = patch.read_text(encoding="utf-8-sig")

    def header(key: str, values: str) -> str:
        found = re.search(rf"^{key}: *({values}) *$", text, re.MULTILINE)
        if not found:
            raise ValueError(f"{patch} has no line '{key}: {values}'")
        return found[1]

    return Bug(
        patch,
        fidelity=header("Fidelity", "|".join(FIDELITIES)),
        race=header("Race", "yes|no") == "yes",
        harm=header("Harm", "yes|no") == "yes",
        needs_tsan="--sanitizer thread" in header("Replay", ".*"),
    )


def read_catalogue(source: Path) -> dict[str, Bug]:
    return {patch.stem: read_bug(patch) for patch in sorted(source.glob("bugs/*.patch"))}
