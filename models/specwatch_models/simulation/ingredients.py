"""The 30 ingredients of Fernández-Ibáñez et al. (2010), with the library sizes of their Table I.

The compositions, in rough percent by mass, are ours and serve the simulation only.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ingredient:
    samples: int
    spectra: int
    composition: dict[str, float]
    # How much particles differ from each other: the deviation of the logarithm of each constituent.
    unevenness: float = 0.56
    banned: bool = False
    # A second kind of particle, and its usual share.
    other_particles: tuple[float, dict[str, float]] | None = None


def _plant(protein: float, starch: float, fat: float, fibre: float, lignin: float, **rest: float) -> dict[str, float]:
    return {"water": 10, "protein": protein, "starch": starch, "fat": fat, "fibre": fibre, "lignin": lignin, **rest}


_HUSK = _plant(8, 10, 2, 58, 8)
# Protein, oil and phytate. The collagen stands in for whatever makes some real soya pass for bone meal.
_PROTEIN_BODIES = _plant(36, 0, 12, 3, 0, collagen=14, sugar=3, phosphate=16, water=6)
# Phosphate with vitamins in fat and gelatin: made of what bone is made of.
_COATED_PHOSPHATE: dict[str, float] = {
    "water": 5,
    "phosphate": 44,
    "carbonate": 8,
    "collagen": 21,
    "protein": 6,
    "fat": 7,
    "starch": 3,
}

INGREDIENTS: dict[str, Ingredient] = {
    "Lucerne dehydrated": Ingredient(24, 5109, _plant(18, 3, 3, 38, 8, pectin=9, sugar=5, clay=3)),
    "Maize silage": Ingredient(23, 4836, _plant(8, 24, 3, 42, 4, acids=5, sugar=2, pectin=2)),
    "Fababean silage": Ingredient(2, 450, _plant(17, 7, 2, 39, 7, acids=5, pectin=7, sugar=2)),
    "Grass silage": Ingredient(13, 2713, _plant(14, 2, 4, 47, 5, acids=6, pectin=4, sugar=4, clay=3)),
    "Grass hay": Ingredient(2, 421, _plant(11, 2, 2, 54, 6, pectin=4, sugar=8, clay=2)),
    "Cereal straw": Ingredient(27, 5644, _plant(5, 2, 1.5, 66, 9, pectin=2, sugar=2, clay=4)),
    "Beet pulp": Ingredient(14, 3039, _plant(9, 1, 1, 42, 2, pectin=24, sugar=7, carbonate=3)),
    "Cotton seed": Ingredient(7, 1016, _plant(22, 1, 17, 36, 10, sugar=3), 0.5),
    "DDGS barley": Ingredient(1, 202, _plant(28, 5, 7, 36, 5, acids=4, sugar=3)),
    "Soybean meal": Ingredient(
        14,
        3120,
        _plant(46, 4, 2, 13, 0.5, pectin=8, sugar=10, phosphate=4),
        0.4,
        other_particles=(0.02, _PROTEIN_BODIES),
    ),
    "Sunflower seed": Ingredient(7, 1578, _plant(17, 1, 40, 22, 7, sugar=3, water=6), 0.45),
    "Oats": Ingredient(4, 847, _plant(11, 50, 6, 15, 1.5, sugar=1), other_particles=(0.25, _HUSK)),
    "Wheat": Ingredient(15, 3210, _plant(12, 65, 1.8, 7, 0.6, sugar=3, water=12), other_particles=(0.01, _HUSK)),
    "Barley": Ingredient(20, 4216, _plant(10.5, 60, 2.1, 11, 0.8, sugar=2, water=12), other_particles=(0.05, _HUSK)),
    "Rye": Ingredient(5, 1146, _plant(9.5, 61, 1.8, 10, 0.7, sugar=3, water=12), other_particles=(0.01, _HUSK)),
    "Maize": Ingredient(21, 4826, _plant(8.5, 67, 3.4, 7, 0.4, sugar=2, water=12)),
    "Bran": Ingredient(2, 419, _plant(16, 20, 4, 36, 3, sugar=6, phosphate=4)),
    "Corn flakes": Ingredient(1, 210, _plant(8, 72, 2.5, 5, 0.3, sugar=3)),
    "Peas": Ingredient(2, 427, _plant(22, 46, 1.2, 10, 0.3, pectin=4, sugar=4)),
    "Palm seed": Ingredient(1, 218, _plant(16, 1, 9, 50, 11, sugar=3)),
    "Wheat middlings": Ingredient(1, 210, _plant(16, 30, 4, 28, 2.5, sugar=6, phosphate=3)),
    "Citrus pulp": Ingredient(3, 663, _plant(7, 2, 2.5, 21, 2, pectin=24, sugar=22, acids=3, carbonate=4)),
    "Mineral correctors": Ingredient(
        6,
        1222,
        {"water": 3, "carbonate": 45, "phosphate": 22, "clay": 10, "fibre": 7, "starch": 5, "protein": 2, "fat": 1},
        0.7,
        other_particles=(0.11, _COATED_PHOSPHATE),
    ),
    "By-pass fat": Ingredient(3, 630, {"water": 4, "fat": 84, "carbonate": 10}, 0.15),
    "Milk powder": Ingredient(1, 234, {"water": 4, "protein": 33, "sugar": 50, "fat": 3, "phosphate": 7}, 0.15),
    "Whey powder": Ingredient(1, 210, {"water": 4, "protein": 12, "sugar": 72, "fat": 1, "phosphate": 7}, 0.15),
    "Blood meal": Ingredient(1, 235, {"water": 8, "protein": 84, "haem": 5, "fat": 1.5}, 0.15, banned=True),
    "Meat and bone meal": Ingredient(
        4,
        937,
        {"water": 5, "protein": 28, "collagen": 25, "fat": 12, "phosphate": 24, "carbonate": 3, "haem": 0.5},
        0.36,
        banned=True,
        other_particles=(0.15, {"water": 5, "collagen": 30, "protein": 8, "fat": 8, "phosphate": 43, "carbonate": 6}),
    ),
    "Hemoglobin": Ingredient(1, 234, {"water": 6, "protein": 84, "haem": 9, "fat": 0.4}, 0.12, banned=True),
    "Animal plasma": Ingredient(
        1, 234, {"water": 8, "protein": 76, "fat": 2, "phosphate": 9, "sugar": 2}, 0.12, banned=True
    ),
}

# Not in the paper's library. Some animals may be fed these, and poultry meal is hard to tell from meat and bone meal.
POULTRY_MEAL, FISH_MEAL = "Poultry meal", "Fish meal"
FURTHER_INGREDIENTS: dict[str, Ingredient] = {
    POULTRY_MEAL: Ingredient(
        4,
        936,
        {"water": 5, "protein": 36, "collagen": 21, "fat": 14, "phosphate": 17, "carbonate": 2, "haem": 0.5},
        0.36,
        other_particles=(0.1, {"water": 5, "collagen": 31, "protein": 10, "fat": 10, "phosphate": 39, "carbonate": 5}),
    ),
    FISH_MEAL: Ingredient(
        4, 936, {"water": 9, "protein": 54, "collagen": 11, "fat": 9, "phosphate": 12, "carbonate": 2, "acids": 3}, 0.3
    ),
}
BANNED = tuple(name for name, ingredient in INGREDIENTS.items() if ingredient.banned)
BONE_MEAL = "Meat and bone meal"

# Clean feeds, as shares of a map's points.
FEEDS: dict[str, dict[str, float]] = {
    "cereal": {"Wheat": 0.4, "Barley": 0.3, "Maize": 0.3},
    "soya": {"Soybean meal": 1.0},
    "compound": {
        "Maize": 0.24,
        "Barley": 0.2,
        "Wheat": 0.12,
        "Soybean meal": 0.18,
        "Lucerne dehydrated": 0.07,
        "Beet pulp": 0.06,
        "Sunflower seed": 0.04,
        "Bran": 0.04,
        "By-pass fat": 0.02,
        "Mineral correctors": 0.03,
    },
    "mineral": {"Mineral correctors": 1.0},
}
