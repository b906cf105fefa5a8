"""Writes two short light curves in Parquet and as VOTables."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.table import MaskedColumn, Table

folder = Path(__file__).parent
IDS = [2**62 + 1, 2**62 + 2]
table = Table(
    {
        "id": np.repeat(IDS, 3),
        "mjd": 58000.5 + np.arange(6),
        "value": MaskedColumn(
            np.arange(10, 16, dtype="f4"), mask=np.arange(6) == 1, unit="mag", description="In the aperture"
        ),
        "band": list("grgrgr"),
    }
)
for kind in ("tabledata", "binary2"):
    table.write(folder / f"stars-{kind}.vot", format="votable", tabledata_format=kind, overwrite=True)
table.write(folder / "stars.parquet", overwrite=True)

lists = {
    "id": IDS,
    "mjd": table["mjd"].reshape(2, 3).tolist(),
    "mag": table["value"].reshape(2, 3).tolist(),
    "band": table["band"].reshape(2, 3).tolist(),
}
pq.write_table(pa.table(lists), folder / "lists.parquet", compression="zstd", store_schema=False)
