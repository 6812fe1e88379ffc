"""The accuracy of `learned` on real data that it was not designed on, beside norfair and boxmot."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import mcmot
from benchmarks.learned.ablation import VARIANTS
from benchmarks.learned.cases import Case, aicup, road, table
from benchmarks.learned.peers import BYTETRACK, NORFAIR, OC_SORT, Peer
from benchmarks.reference import write_results
from mcmot.config import Config
from mcmot.runtime.cluster import ray_session

# The peers are slow, so they are tuned on one day recording and one night recording.
PEER_RECORDINGS = ("0902_150000_151900", "0925_190000_191900")
RATES = (0.25, 0.5, 1, 2.5, 5, 12.5, 25)


@dataclass(frozen=True)
class Row:
    """A line of the main table."""

    name: str
    case: Case
    noisy: Case  # the same boxes with random embeddings
    training: Case  # what the peers are tuned on
    tuned: Config | None = None
    figure: str = "idf1"
    plain: Case | None = None  # the same boxes with no embeddings, where `case` has them

    def cells(self) -> list[str]:
        ours = self.case.scores(self.case.tracks(self.tuned), reference=True)
        bare, noisy = (case.scores(case.tracks(self.tuned)) for case in (self.plain or self.case, self.noisy))
        peers = [self._peer(peer) for peer in (NORFAIR, OC_SORT)]
        return [
            self.name,
            "none" if self.tuned is None else "`train`",
            {"idf1": "camera-mean IDF1", "overall": "overall IDF1 + MOTA"}[self.figure],
            f"**{ours[self.figure]:.3f}**",
            *(f"{scores[self.figure]:.3f}" for scores in peers),
            f"{noisy[self.figure] - bare[self.figure]:+.3f}",
        ]

    def _peer(self, peer: Peer) -> dict[str, float]:
        views = [view for view in self.training.views if view.recording in PEER_RECORDINGS]
        labels = self.training.labels
        setting = peer.tuned(views, labels.take(labels.recording.isin(PEER_RECORDINGS)))
        return self.case.scores(peer.track(self.case.views, [setting])[0])


def main_table(scratch: Path) -> str:
    def val(name: str, boxes: str, every: int = 1, tuned: Config | None = None, level: str | None = None) -> Row:
        bare, noisy, given = (aicup(scratch, "val", boxes, every=every, appearance=a) for a in (None, "random", level))
        figure = "idf1" if boxes == "boxes" else "overall"
        return Row(
            name, given, noisy, aicup(scratch, "train", boxes, every=every), tuned, figure, bare if level else None
        )

    def on_road(name: str, fps: float) -> Row:
        bare, noisy, real = (road(scratch, fps, appearance=kind) for kind in (None, "random", "real"))
        return Row(name, real, noisy, aicup(scratch, "train", "boxes", every=1 if fps == 1 else 3), plain=bare)

    def tune(boxes: str) -> Config:
        train = aicup(scratch, "train", boxes)
        return mcmot.tune(train.store, labels=train.labels, out=scratch / f"tuned-{boxes}", method="learned").config

    rows = [
        val("`val` boxes, no appearance", "boxes"),
        val("the same", "boxes", tuned=tune("boxes")),
        val("the same, one frame in three", "boxes", every=3),
        val("`val` boxes, simulated `trained` appearance", "boxes", level="trained"),
        val("`val` boxes, simulated `generic` appearance", "boxes", level="generic"),
        val("`val` real detections, no appearance", "detections"),
        val("the same", "detections", tuned=tune("detections")),
        on_road("`road` boxes at 1 FPS, real embeddings", 1),
        on_road("the same at 0.5 FPS", 0.5),
    ]
    header = ("input", "labels to fit on", "figure", "`learned`", "norfair", "boxmot OC-SORT", "random embeddings")
    return table(header, (row.cells() for row in rows))


def ablation_table(scratch: Path) -> str:
    cases = {
        "`val` boxes": aicup(scratch, "val", "boxes"),
        "one frame in three": aicup(scratch, "val", "boxes", every=3),
        "simulated `trained` appearance": aicup(scratch, "val", "boxes", appearance="trained"),
        "`val` detections": aicup(scratch, "val", "detections"),
        "`road`, 0.5 FPS, real embeddings": road(scratch, 0.5, appearance="real"),
    }
    inputs = [(case.views, case.labels) for case in cases.values()]
    rows = ([name, *(f"{variant.idf1(*given):.3f}" for given in inputs)] for name, variant in VARIANTS.items())
    return table(("", *cases), rows)


def rate_table(scratch: Path) -> str:
    def cells(fps: float) -> list[str]:
        case = road(scratch, fps)
        theirs = BYTETRACK.track(case.views, [{"frame_rate": 30, "track_buffer": max(round(3 * fps), 1)}])[0]
        return [f"{fps:g}", *(f"{case.scores(tracks)['idf1']:.3f}" for tracks in (case.tracks(), theirs))]

    return table(("frames a second", "`learned`", "boxmot ByteTrack"), map(cells, RATES))


def pixel_table(scratch: Path) -> str:
    def cells(fps: float) -> list[str]:
        case = road(scratch, fps, detect=True)
        scores = case.scores(case.tracks())
        return [f"{fps:g}", f"{scores['idf1']:.3f}", f"{scores['mota']:.3f}"]

    return table(("frames a second", "IDF1", "MOTA"), map(cells, (1, 0.5)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ray_session(cpus=1):
        scratch = Path(folder)
        write_results(
            "learned",
            f"""
# The accuracy of `learned` within a camera

The shipped trees are fitted on simulated traffic alone. The design was chosen on the simulator and on AI CUP `train`;
`val` and `road` serve only for these figures. `road` is model-labelled and has 51 vehicles, so a difference of 0.02
there is a vehicle or two. Settings are the defaults unless a row names labels, which go to `mcmot tune`.

{main_table(scratch)}

The bold figures are from the reference scorer (motmetrics at IoU 0.5). The paper's Table 3 has a camera-mean IDF1 of
0.940 on `val` boxes, with a trained ReID model and labels for every camera. norfair 2.3 and boxmot 25 use no
appearance. Each is given the best point of a six-point grid on two `train` recordings with the same kind of boxes (for
`road`, AI CUP's). A separate tuning, not repeated by this command, reached 0.854 (norfair) and 0.842 (boxmot) on `val`
boxes. The last column is the change in `learned`'s figure from no embeddings to random ones. With no embeddings nothing
is linked across cameras, which caps overall IDF1.

## What each part adds

Camera-mean IDF1 with no labels. A part is switched off in the shipped tracker, and the trees are not refitted.

{ablation_table(scratch)}

## IDF1 against frame rate

`road`'s labelled boxes with no appearance. ByteTrack has its default thresholds, and remembers lost tracks for about
3 s. The labels were themselves linked by overlap at 25 FPS.

{rate_table(scratch)}

## `road` from pixels

YOLO11n and the default embedder, with a zone over the unlabelled top of the frame. The labels come from the same
detector, which flatters MOTA.

{pixel_table(scratch)}
""",
        )


if __name__ == "__main__":
    main()
