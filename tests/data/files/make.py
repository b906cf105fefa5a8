"""Writes one bank in each of the ways that h5py stores it."""

from pathlib import Path

import h5py
import numpy as np

COLUMNS = {"mass1": [30, 29, 12], "mass2": [20, 21, 8], "spin1z": [0.5, 0, -0.25], "spin2z": [0, 0.25, 0]}
MODELS = ["IMRPhenomD", "TaylorF2", "IMRPhenomD"]
WAYS = {
    "plain": ("earliest", "<f8", "S16", {}),
    "gzip": (
        "earliest",
        "<f4",
        h5py.string_dtype(),
        {"chunks": (2,), "compression": "gzip", "shuffle": True},
    ),
    "growing": (
        "latest",
        ">f8",
        h5py.string_dtype("ascii"),
        {"maxshape": (None,), "chunks": (2,), "fletcher32": True},
    ),
    "lzf": ("earliest", "<f8", "S10", {"compression": "lzf", "maxshape": (None,), "chunks": (64,)}),
}

for name, (version, numbers, text, storage) in WAYS.items():
    with h5py.File(Path(__file__).with_name(f"bank-{name}.hdf"), "w", libver=version) as file:
        for column, values in COLUMNS.items():
            file.create_dataset(column, data=np.array(values, numbers), **storage)
        kept = {key: value for key, value in storage.items() if key != "fletcher32"}
        file.create_dataset("approximant", data=MODELS, dtype=text, **kept)
