"""Which settings shape tracks."""

from mcmot.config.model import Config
from mcmot.config.survey import SurveySettings
from mcmot.io.digests import digest

_COUNTING = set(SurveySettings.model_fields)


def settings_key(config: Config) -> str:
    """A digest of all in a config that shapes the tracks. A count line does not, so drawing one tracks nothing anew."""
    named = [name for name, own in config.cameras.items() if not set() < own.model_fields_set <= _COUNTING]
    cameras = {name: config.camera(name).model_dump(exclude=_COUNTING, exclude_defaults=True) for name in named}
    shared = [own.model_dump(exclude=_COUNTING, exclude_defaults=True) for own in (config.defaults, config.across)]
    models = {name: digest(content) for name, content in config.fitted.models.items()}
    return digest(config.method, shared, cameras, models)
