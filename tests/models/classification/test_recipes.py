import tomllib

import pytest

from specwatch_models.recipes.loading import RecipeError, load_recipe, recipe_names, recipe_toml
from specwatch_models.recipes.recipe import Recipe


def test_the_feed_recipe_has_the_papers_axis_and_eight_values_of_c():
    recipe = load_recipe("feed-nirm")
    grid = recipe.axis.grid()
    assert (grid.x.size, grid.x[0], grid.x[-1], grid.y_unit) == (291, 1288, 2448, "log_inverse_reflectance")
    assert len(recipe.classifier.C) == 8
    assert 45 in recipe.classifier.C


@pytest.mark.parametrize("name", recipe_names())
def test_a_printed_recipe_reads_back(name):
    quantitative = name == "bitumen-atr"
    written = load_recipe(name, quantitative=quantitative).as_json(quantitative=quantitative)
    assert Recipe.model_validate(tomllib.loads(recipe_toml(written))).as_json(quantitative=quantitative) == written


@pytest.mark.parametrize(
    ("setting", "value", "expected"),
    [
        ("C=45", lambda recipe: recipe.classifier.C, (45,)),
        ("classifier.C = [1, 2]", lambda recipe: recipe.classifier.C, (1, 2)),
        ("C=1,2.5", lambda recipe: recipe.classifier.C, (1, 2.5)),
        ("kernel=[linear,rbf]", lambda recipe: recipe.classifier.kernel, ("linear", "rbf")),
        ("gamma=scale", lambda recipe: recipe.classifier.gamma, ("scale",)),
        ("compare=neighbours", lambda recipe: recipe.classifier.compare, ("neighbours",)),
        ("compare=[]", lambda recipe: recipe.classifier.compare, ()),
        ("folds=3", lambda recipe: recipe.validation.folds, 3),
        ("nested=True", lambda recipe: recipe.validation.nested, True),
        ("seed=7", lambda recipe: recipe.seed, 7),
        ("components=5", lambda recipe: recipe.steps[1].components, 5),
        ("pca.components=5", lambda recipe: recipe.steps[1].components, 5),
        ("steps.pca.components=5", lambda recipe: recipe.steps[1].components, 5),
        ("steps.0.low=250", lambda recipe: recipe.steps[0].low, 250),
        ('steps=[{step="snv"}]', lambda recipe: [step.step for step in recipe.steps], ["snv"]),
    ],
)
def test_set_changes_any_value(setting, value, expected):
    assert value(load_recipe("wine-uvvis", [setting])) == expected


def test_set_reaches_the_axis_and_every_alternative():
    assert load_recipe("feed-nirm", ["low=1300", "axis.step=8"]).axis.grid().x[:2].tolist() == [1300, 1308]
    alternatives = load_recipe("auto", ["window=7"]).classifier.pretreatments
    assert {step.window for steps in alternatives for step in steps if step.step == "savitzky_golay"} == {7}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("C", "KEY=VALUE"),
        ("cost=1", "no such key"),
        ("classifier.cost=1", "classifier.cost: there is no such key"),
        ("steps.9.low=1", "no such key"),
        ("steps.pca.a.b=1", "no such key"),
        ("seed.x=1", "seed"),
        ("C=-1", "classifier.C"),
        ("C=nan", "classifier.C"),
        ("C=", "classifier.C"),
        ("kernel=poly", "'linear' or 'rbf'"),
        ("pca.mean=1", "learned in training"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(RecipeError, match=message):
        load_recipe("wine-uvvis", [setting])


def test_a_file_from_windows_is_read(tmp_path):
    (tmp_path / "ours.toml").write_bytes(b"\xef\xbb\xbf[classifier]\r\nC = 3\r\n")
    recipe = load_recipe(tmp_path / "ours.toml")
    assert (recipe.name, recipe.classifier.C) == ("ours", (3,))


def test_a_recipe_that_cannot_be_used_says_why(tmp_path):
    (tmp_path / "cut.toml").write_text("[classifier")
    with pytest.raises(RecipeError, match="not valid TOML"):
        load_recipe(tmp_path / "cut.toml")
    (tmp_path / "empty.toml").touch()
    with pytest.raises(RecipeError, match="is empty"):
        load_recipe(tmp_path / "empty.toml")
    with pytest.raises(RecipeError, match="feed-nirm, wine-uvvis"):
        load_recipe("feed")
    with pytest.raises(RecipeError, match="cannot be used with --target"):
        load_recipe("feed-nirm", quantitative=True)
    with pytest.raises(RecipeError, match="needs --target"):
        load_recipe("bitumen-atr")
