"""What a method needs of a camera's boxes."""

from mcmot.errors import McmotError
from mcmot.tables.views import View


def check_embeddings(view: View, method: str) -> None:
    if view.boxes.embedding is None and len(view.boxes):
        raise McmotError(
            f"`{method}` matches by appearance, but camera {view.camera} of {view.recording} has no embeddings. "
            "Use --method learned, or extract with an --embedder, or import a table with an `embedding` column."
        )
