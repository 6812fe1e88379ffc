"""The ReID training task: SwinReID's three losses on any timm backbone."""

from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
from numpy.random import Generator

from mcmot.config import ExtractSettings
from mcmot.errors import McmotError
from mcmot.io.digests import digest
from mcmot.models.cache import Weights
from mcmot.models.reid import ReidNetwork, load_reid, reid_bytes
from mcmot.models.resolving import SWINREID_BACKBONE, resolve_embedder
from mcmot.training.reid.augmentation import augmented, scaled
from mcmot.training.reid.batches import balanced_batches, triplet_batches
from mcmot.training.reid.crops import Crops, Test, ranking_groups
from mcmot.training.reid.losses import center_loss, hard_triplet_loss, triplet_loss
from mcmot.training.reid.ranking import Seen, ranking_scores
from mcmot.training.settings import ReidRecipe
from mcmot.training.task import Batch, TrainingTask, decoded, mixed_precision, rgb_batch

_CROP_SIZE = 224
_SCORING_BATCH = 32


@dataclass(frozen=True)
class ReidExamples:
    """See `Examples`."""

    crops: Crops
    identity: np.ndarray
    recipe: ReidRecipe
    size: int

    def steps(self, rng: Generator) -> np.ndarray:
        if self.recipe.batches == "triplets":
            return triplet_batches(rng, self.identity, self.recipe.batch_size)
        return balanced_batches(rng, self.identity, self.crops.camera, self.recipe.batch_size, self.recipe.views)

    def batch(self, rng: Generator, rows: np.ndarray) -> Batch:
        changes = self.size, self.recipe.part_probability, self.recipe.light_jitter
        images = [augmented(rng, decoded(jpeg), *changes) for jpeg in self.crops.jpeg[rows]]
        return {"images": rgb_batch(images), "identity": torch.from_numpy(self.identity[rows])}


class ReidLearner(torch.nn.Module):
    """The network, with the classifier and the centers that only training needs. See `TrainingTask`."""

    def __init__(self, network: ReidNetwork, vehicles: int, held_out: Crops, recipe: ReidRecipe) -> None:
        super().__init__()
        self.network, self._held_out, self._recipe = network, held_out, recipe
        self.classifier = torch.nn.Parameter(0.001 * torch.randn(vehicles, network.dimensions))
        self.centers = torch.nn.Parameter(torch.zeros(vehicles, network.dimensions))

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        recipe, identity = self._recipe, batch["identity"]
        with mixed_precision(identity.device, pays_on_cpu=not _is_convolutional(self.network)):
            features = self.network.features(batch["images"] / 255).float()
        logits = self.network.norm(features) @ self.classifier.T
        if recipe.batches == "triplets":
            triplet = triplet_loss(features, recipe.margin)
        else:
            triplet = hard_triplet_loss(features, identity, recipe.margin)
        return {
            "triplet": triplet,
            "center": recipe.center_weight * center_loss(features, identity, self.centers),
            "identity": torch.nn.functional.cross_entropy(logits, identity, label_smoothing=recipe.label_smoothing),
        }

    def score(self) -> dict[str, float]:
        crops = self._held_out
        seen = Seen(self._embed(crops), crops.identity, ranking_groups(crops))
        return ranking_scores(seen, seen)

    def weights(self) -> bytes:
        return reid_bytes(self.network)

    @torch.no_grad()
    def test(self, weights: bytes, test: Test) -> dict[str, float]:
        """The scores of a checkpoint of this network."""
        self.network.eval().load_state_dict(safetensors.torch.load(weights))
        return ranking_scores(*(Seen(self._embed(crops), crops.vehicle, crops.camera) for crops in test))

    def _embed(self, crops: Crops) -> np.ndarray:
        vectors = []
        for start in range(0, len(crops), _SCORING_BATCH):
            images = [scaled(decoded(jpeg), self.network.size) for jpeg in crops.jpeg[start : start + _SCORING_BATCH]]
            vectors.append(self.network(rgb_batch(images).to(self.centers.device) / 255))
        return torch.nn.functional.normalize(torch.cat(vectors)).cpu().numpy()


def starting_weights(recipe: ReidRecipe, init: str | None, *, on_gpu: bool) -> Weights:
    """`init`, else the backbone's published weights."""
    if init is not None and recipe.backbone is not None:
        raise McmotError("--init brings its own backbone. Give one of --init and --backbone.")
    name = init or recipe.backbone or ("swinreid" if on_gpu else ExtractSettings().embedder)
    settings = ExtractSettings(embedder=SWINREID_BACKBONE if name == "swinreid" else name)
    size = recipe.size or (None if init else _CROP_SIZE)
    try:
        weights = resolve_embedder(settings.model_copy(update={"embedder_size": size}))
    except McmotError as error:
        message = str(error).replace("--embedder", "--init" if init else "--backbone").replace(", or `none`", "")
        raise McmotError(message.replace("`embedder_size`", "--size")) from error
    if weights is None:
        raise McmotError("`none` is no network to train. Give --backbone a timm model, or --init a checkpoint.")
    return weights


def reid_task(start: Weights, train: Crops, held_out: Crops, recipe: ReidRecipe) -> TrainingTask:
    torch.manual_seed(recipe.seed)
    network = load_reid(start.path)
    if network.architecture["dimensions"] is None:
        network.add_neck(recipe.dimensions)
    rate = recipe.learning_rate or (4e-4 if _is_convolutional(network) else 1e-4)
    recipe = recipe.model_copy(update={"learning_rate": rate, **network.architecture})
    identity = train.identity
    vehicles, held = identity.max() + 1, held_out.identity.max() + 1
    data = (part for crops in (train, held_out) for part in (*crops.jpeg, crops.vehicle, crops.camera))
    return TrainingTask(
        learner=ReidLearner(network, vehicles, held_out, recipe),
        examples=ReidExamples(train, identity, recipe, network.size),
        recipe=recipe,
        held_out=f"{held:,} vehicles; {vehicles:,} others are trained on, in {len(train):,} crops",
        key=digest(start.digest, recipe.model_dump(), *data),
    )


def _is_convolutional(network: ReidNetwork) -> bool:
    """Told by batch norms, which transformers lack."""
    return any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.backbone.modules())
