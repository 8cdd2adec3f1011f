"""The part of a recipe that says how a value is predicted."""

from specwatch_models.stored import Stored


class QuantifierRecipe(Stored):
    pass
