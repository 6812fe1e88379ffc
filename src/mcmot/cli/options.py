"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Store = Annotated[str, Argument(metavar="STORE", help="The feature store: a folder or a URI.")]
TracksFolder = Annotated[str, Argument(metavar="TRACKS", help="The folder that `track` or `run` wrote.")]
TracksOrTable = Annotated[
    str, Argument(metavar="TRACKS", help="The folder that `track` or `run` wrote, or a box table.")
]
OutFolder = Annotated[str, Option("--out", metavar="DIR", help="The folder to write.")]
Labels = Annotated[str, Option("--labels", metavar="TABLE", help="The true boxes and ids.")]
OptionalLabels = Annotated[str | None, Option("--labels", metavar="TABLE", help="The true boxes and ids, to score on.")]
ConfigFile = Annotated[str | None, Option("--config", metavar="FILE", help="A YAML config; flags beat it.")]
SurveyConfig = Annotated[
    str | None, Option("--config", metavar="FILE", help="Lines and names, in place of the tracks' own.")
]
Features = Annotated[str | None, Option("--features", metavar="NAME", help="The store's feature set.")]
MovedStore = Annotated[str | None, Option("--store", metavar="STORE", help="The feature store, if it has moved.")]
Method = Annotated[str | None, Option("--method", metavar="learned|buffer", help="How boxes are joined into tracks.")]
Pictures = Annotated[
    str, Option("--pictures", metavar="all|blurred|none", help="How much of the footage the output may show.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Address = Annotated[
    str | None,
    Option("--address", metavar="ADDRESS", help="A Ray cluster; by default the job's cluster, else an embedded Ray."),
]
TargetStore = Annotated[str, Option("--store", metavar="STORE", help="The feature store to add to: a folder or a URI.")]
Recording = Annotated[str | None, Option("--recording", metavar="NAME", help="The name to give the recording.")]
Camera = Annotated[str | None, Option("--camera", metavar="NAME", help="The name to give the camera.")]
Start = Annotated[
    str | None, Option("--start", metavar="TIME", help="When the recording began, such as 2026-03-02T08:00.")
]
Timezone = Annotated[
    str | None, Option("--timezone", metavar="ZONE", help="The site's time zone, such as Europe/Berlin or +01:00.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would be computed and what reused, and write nothing.")]

# The exit status of a command that finished, but not for all of its input.
INCOMPLETE = 3
