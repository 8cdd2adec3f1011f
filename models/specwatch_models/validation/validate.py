"""Testing a finished model on samples whose class or value is known."""

from dataclasses import replace

from specwatch_models.classification.validate import validate_classes
from specwatch_models.fitting.preparation import as_model_sees
from specwatch_models.fitting.result import Assessment
from specwatch_models.library.library import Library
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.regression.validate import validate_quantity


def validate(
    model: Model, library: Library, *, memory: RetainedSpectra | None = None, report: bool = True
) -> Assessment:
    """Test `model` on a `library` of known samples. With `report`, the result has an HTML report too.

    memory: from `load_memory`. It shows which samples the model was trained on, whose figures are optimistic.

    >>> validate(specwatch.load_model("feed.model"), load_library("test set")).figures["error"]
    """
    library = replace(as_model_sees(library, model), simulated=library.simulated or model.simulated)
    return (validate_classes if model.classes else validate_quantity)(model, library, memory=memory, report=report)
