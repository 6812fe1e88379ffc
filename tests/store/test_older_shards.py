from pathlib import Path

from mcmot.config import Config
from mcmot.store import open_features


def test_the_user_is_told_where_dead_pictures_were_not_looked_for(store):
    older = open_features(Path(__file__).with_name("version-1") / "store")
    assert any("market, park" in note and "filmed time" in note for note in older.check(Config()))
    assert not any("filmed time" in note for note in open_features(store).check(Config()))
