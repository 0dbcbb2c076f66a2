"""Recipes: each defines the features to extract, and fits encoders and probes to them."""

from genretag.trainer.recipes.base import Recipe
from genretag.trainer.recipes.registry import RECIPES, create_recipe

__all__ = ["RECIPES", "Recipe", "create_recipe"]
