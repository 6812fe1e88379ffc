"""The Parquet feature store."""

from mcmot.store.features import FeatureSet, list_features, open_features

__all__ = ["FeatureSet", "list_features", "open_features"]
