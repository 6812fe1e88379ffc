"""Write `docs/config.md` from the config's model."""

import json
from pathlib import Path

from mcmot.config import AcrossSettings, CameraSettings, Config, ExtractSettings, Fitted
from mcmot.config.section import Section

PAGE = Path(__file__).parents[1] / "docs" / "config.md"
INTRODUCTION = """\
# Config reference

<!-- Written by `python scripts/config_reference.py`. -->

`--config FILE` goes with any command that has settings. A flag beats the file, and the file beats the defaults.

```yaml
method: learned
extract:
  detector: yolo11n.pt
defaults:
  min_score: 0.2
cameras:
  north:
    zones:
      - [[0, 0], [1, 0], [1, 0.25], [0, 0.25]]  # ignore the top quarter
```

- A camera's entry overrides `defaults` key by key. A camera with no entry gets the defaults, and the run says so.
- A config that names none of the store's cameras, or was fitted on another embedder, is refused. So is an unknown key.
- A box is in a zone when the middle of its lower edge is.
- Durations are in seconds; only the paper's buffer counts frames.
- Weights files are sought beside the config first.
"""
SECTIONS: dict[str, type[Section]] = {
    "Top level": Config,
    "`extract`": ExtractSettings,
    "`defaults`, and each entry of `cameras`": CameraSettings,
    "`across`": AcrossSettings,
    "`fitted`": Fitted,
}


def page() -> str:
    parts = [INTRODUCTION]
    for title, section in SECTIONS.items():
        defaults, lines = (
            section().model_dump(mode="json"),
            [f"## {title}\n", "| key | default | meaning |", "|---|---|---|"],
        )
        for name, field in section.model_fields.items():
            if field.description:
                default = "" if defaults[name] in (None, [], {}) else f"`{json.dumps(defaults[name])}`".replace('"', "")
                lines.append(f"| `{name}` | {default} | {' '.join(field.description.split())} |")
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
