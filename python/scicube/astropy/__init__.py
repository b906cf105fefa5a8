"""astropy's `BoxLeastSquares`, `LombScargle` and `LombScargleMultiband`, with their signatures and results.

All also take `device` and `precision`. Rows that are masked or not finite are left out. astropy
itself is needed only to pass its `Quantity` and `Time` objects.
"""

from ._box_least_squares import BoxLeastSquares, BoxLeastSquaresResults
from ._lomb_scargle import LombScargle
from ._multiband import LombScargleMultiband

__all__ = ["BoxLeastSquares", "BoxLeastSquaresResults", "LombScargle", "LombScargleMultiband"]
