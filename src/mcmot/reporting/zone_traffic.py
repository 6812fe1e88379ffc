"""The traffic that the editor's lines are counted on."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mcmot.answers import Survey
from mcmot.answers.cameras import CameraSurvey
from mcmot.config import Config
from mcmot.config.survey import SurveySettings
from mcmot.errors import McmotError
from mcmot.reporting.wording import counted, duration
from mcmot.store import FeatureSet
from mcmot.store.manifest import by_camera
from mcmot.tracking.pipeline import track_recording
from mcmot.tracks.folder import Tracks

MAX_FRAMES = 3_600
_SURVEY_SETTINGS = set(SurveySettings.model_fields)


class Traffic:
    """That of a tracks folder, or else of a store's camera, tracked when it is first asked for."""

    def __init__(self, features: FeatureSet, tracks: Tracks | None) -> None:
        self._features, self._tracks = features, tracks
        self._tracked: dict[str, tuple[object, Survey]] = {}
        self._latest: tuple[object, CameraSurvey, str] | None = None

    def of(self, recording: str, camera: str, config: Config) -> tuple[CameraSurvey, str]:
        """A camera's survey under a config, and a sentence on what it covers."""
        key = recording, camera, config
        if self._latest is None or self._latest[0] != key:
            survey = self._of_tracks if self._tracks else self._of_store(recording, camera, config)
            totals = survey.totals[survey.totals["camera"] == camera].sort_values("count")
            if totals.empty:
                raise McmotError(f"These tracks lack camera {camera}. Give the store in their place to count it.")
            own = totals.iloc[-1]
            basis = (
                f"{counted(own['count'], 'vehicle')} passed in {duration(own['seconds_filmed'])} of {own['recording']}."
            )
            if self._tracks and self._tracks.config.camera(camera).zones != config.camera(camera).zones:
                basis += " These tracks were made with other zones."
            self._latest = key, CameraSurvey(survey.observed[own["recording"], camera], config.camera(camera)), basis
        return self._latest[1:]

    @cached_property
    def _of_tracks(self) -> Survey:
        return Survey.of(self._tracks)

    def _of_store(self, recording: str, camera: str, config: Config) -> Survey:
        """Tracked again whenever a setting that shapes tracks has changed."""
        key = config.method, config.fitted, config.camera(camera).model_dump(exclude=_SURVEY_SETTINGS)
        if camera not in self._tracked or self._tracked[camera][0] != key:
            [view] = self._opening(recording, camera).read(recording)
            self._tracked[camera] = key, Survey.of_batches([track_recording([view], config)], view.frames, config)
        return self._tracked[camera][1]

    def _opening(self, recording: str, camera: str) -> FeatureSet:
        """A camera's first shards, up to about `MAX_FRAMES`."""
        sources, frames = [], 0
        for source in by_camera(self._features.by_recording[recording])[recording, camera]:
            before = frames + np.cumsum([0, *source.shard_frames])
            keys = [key * bool(start < MAX_FRAMES) for key, start in zip(source.detections, before, strict=False)]
            sources.append(source._replace(detections=keys))
            frames = before[-1]
        return replace(self._features, sources=sources)
