import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import mcmot
from mcmot.config import METHODS, Config, with_flags

PROGRAM = """
import json, mcmot
mcmot.import_boxes("labels.csv", store="store", frame_size=(1280, 720))
before = mcmot.track("store", out="before", method="nearest")
tuning = mcmot.tune("store", labels="labels.csv", out="tuned", method="nearest", workers=1)
after = mcmot.track("store", out="after", config="tuned")
mcmot.report(after, labels="labels.csv")
vehicles = [int(tracks.to_pandas()["id"].nunique()) for tracks in (before, after)]
print(json.dumps([*vehicles, tuning.config.defaults.reach_pixels]))
"""


def test_a_method_of_one_file_and_one_line_is_tracked_tuned_and_reported(tmp_path):
    package = shutil.copytree(Path(mcmot.__file__).parent, tmp_path / "src" / "mcmot")
    shutil.copy(Path(__file__).with_name("toy_method.py"), package / "config" / "methods" / "nearest.py")
    registry = package / "config" / "methods" / "__init__.py"
    registry.write_text(registry.read_text().replace("_NAMES = (", '_NAMES = ("nearest", '))
    rows = [("a", 1 + 5 * car + n, car + 1, 100 + 40 * n, 100 + 200 * (car % 3)) for car in range(30) for n in range(8)]
    labels = pd.DataFrame(rows, columns=["camera", "frame", "id", "x", "y"]).assign(w=80, h=50)
    labels.to_csv(tmp_path / "labels.csv", index=False)

    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment)

    assert json.loads(output) == [240, 30, 60]
    assert "reach_pixels" in (tmp_path / "after" / "report.html").read_text()
    assert "Table 4" not in (tmp_path / "tuned" / "tables.md").read_text()


@pytest.mark.parametrize("section", ["settings", "across_settings"])
def test_no_two_methods_give_a_setting_the_same_name(section):
    sections = {getattr(method, section) for method in METHODS.values()}
    assert max(Counter(name for own in sections for name in own.model_fields).values()) == 1


def test_an_unknown_method_is_refused_with_the_known_ones():
    with pytest.raises(mcmot.McmotError, match=r"'sort'.*'learned' and 'buffer'"):
        with_flags(Config(), method="sort")
