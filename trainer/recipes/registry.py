"""The recipes by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from genretag.shared.errors import GenretagError
from genretag.trainer.recipes.accurate import Accurate
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.recipes.baselines import BASELINES
from genretag.trainer.recipes.bow_mlp import BowMlp
from genretag.trainer.recipes.combined import Combined
from genretag.trainer.recipes.default import Default
from genretag.trainer.recipes.distilgpt2 import DistilGpt2
from genretag.trainer.recipes.musicnn import Musicnn
from genretag.trainer.recipes.spectro_cnn import SpectroCnn

RECIPES: dict[str, type[Recipe]] = {
    "default": Default,
    "accurate": Accurate,
    "bow-mlp": BowMlp,
    "spectro-cnn": SpectroCnn,
    "combined": Combined,
    "distilgpt2": DistilGpt2,
    "musicnn": Musicnn,
    **BASELINES,
}


def create_recipe(name: str, options: Mapping[str, Any]) -> Recipe:
    """Return the recipe `name` with `options`. Raise `GenretagError` if either is invalid."""
    if name not in RECIPES:
        raise GenretagError(f"Unknown recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    try:
        return RECIPES[name].model_validate(options)
    except ValidationError as error:
        first_error, valid_options = (
            error.errors()[0],
            ", ".join(RECIPES[name].model_fields) or "none",
        )
        option = first_error["loc"][0]
        if first_error["type"] == "extra_forbidden":
            raise GenretagError(
                f"The recipe {name} has no option {option!r}. Valid options: {valid_options}."
            ) from None
        raise GenretagError(f"The option {option} is not valid. {first_error['msg']}.") from None
