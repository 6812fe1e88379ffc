"""python -m benchmarks.adaptation [PART ...]

With parts, it measures those again and keeps their figures. With none, it measures what is missing and writes the page.
"""

import json
import sys
from collections.abc import Callable

from benchmarks.adaptation import ablation, accuracy, cost
from benchmarks.adaptation.accuracy import FOLDER, TOWN_SECONDS, Row
from benchmarks.reference import write_results
from benchmarks.training import table

_ACCURACY = (accuracy.sites, accuracy.overhead, accuracy.harm, accuracy.night, accuracy.detr, accuracy.heavy_classes)
PARTS: dict[str, Callable[[], list[Row]]] = {part.__name__: part for part in (*_ACCURACY, ablation.ablation, cost.cost)}


def measured(name: str, *, again: bool = False) -> list[Row]:
    file = FOLDER / f"{name}.json"
    if again or not file.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(PARTS[name]()))
    return json.loads(file.read_text())


def page() -> str:
    tracked = ["input", "`--adapt`", "IDF1", "MOTA", "cameras with a student", "named as poor"]
    return f"""
# Adapting the detector

From pixels to tracks with YOLO11n's COCO weights and default settings, each clip alone. mcmot sees no label.

## Real sites

Three cameras high over a freeway, scored by the reference scorer at IoU 0.5. Only cars are labelled, so a found bus or
lorry counts as false, which costs a right answer about 0.03 of precision. "Estimated" is the check's own figure.

{table(["clip", "`--adapt`", "F1", "precision", "recall", "estimated recall", "cars called cars"], measured("sites"))}

The design was chosen on `freeway-4` and on the simulator, so that clip's figure is not held out. `road`, `overhead` and
the AI CUP sample were looked at, without their labels, to mend how motion is found among leaves, under a shaking camera
and in headlights. The other two clips were scored twice before as the design grew: `freeway-1` gave 0.944 and 0.939,
and `freeway-2` 0.964 and 0.967. The first of those runs also showed the estimate to be too low, and its threshold was
then set anew on `freeway-4`. A student learns from some of the frames that it is then scored on, as it does in use.

On `freeway-1`, about a third of the false boxes are one panel on the verge, which the student takes for a parked car.
Most misses are small cars that overlap on a far ramp, or lie under a tree.

Vehicles in `overhead`, which has 4 cars seen from straight above and is too short to learn from:

{table(["`--adapt`", "vehicles"], measured("overhead"))}

## Other inputs

`road` is model-labelled by YOLO11n itself, which favours leaving that detector alone. The town is simulated, lasts
{TOWN_SECONDS} s, and is seen by the demo's detector, which knows only daylight. A first run of the town with
`always` lost 0.017 of IDF1, which led to the rule that a student must find more than a detector that is already good.

{table(tracked, [*measured("harm"), *measured("night"), *measured("detr")])}

The share of the town's found boxes that have their true class:

{table(["`--adapt`", "car", "bus", "lorry"], measured("heavy_classes"))}

## What each part adds

On `freeway-4`, with one seed. A difference of 0.01 in F1 may be chance. Painting adds nothing here, where the
teacher and the movers together label nearly every car.

{table(["without", "F1", "precision", "recall", "cars called cars"], measured("ablation"))}

## Cost

Seconds for one camera, with the teacher already converted for the processor. Adapting includes converting the student.
The ratios are of whole extractions with the default embedder, so the student also pays for embedding the vehicles
that the teacher misses. The last row runs an untrained YOLOv9-c beside YOLO11n on each frame that the teacher sees.

{table(["clip", "check", "adapting", "student against its teacher", "against `--adapt never`"], measured("cost"))}
"""


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, *measured(name, again=True), sep="\n", flush=True)
    if not sys.argv[1:]:
        write_results("adaptation", page())
