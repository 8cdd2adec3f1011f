"""Making a second instrument's spectra look like the library's."""

from specwatch_drivers.spectra import Floats
from specwatch_models.stored import Stored


class Transfer(Stored):
    def apply(self, y: Floats) -> Floats:
        """(spectra, points) on the model's grid, as the library's instrument would have measured them."""
        raise NotImplementedError
