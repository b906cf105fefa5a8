"""Calls LALSimulation for scicube, which starts this as a process.

A request is a line of JSON with a `model`, and for a waveform its `row` and what is to be `inserted`
among LAL's options. A reply is a line with a `version`, an `error`, the cause of LAL's being `absent`,
or the number of `bins` that follow it as little-endian complex numbers.
"""

import json
import math
import os
import re
import select
import signal
import sys
import tempfile
from typing import IO, Any

# The parent decides what an interruption ends.
signal.signal(signal.SIGINT, signal.SIG_IGN)
# A model may run for hours, or for ever. A copy of this process ends it when the parent has gone.
if hasattr(os, "fork") and (worker := os.getpid()) and os.fork() == 0:
    os.closerange(1, 3)
    watch = select.poll()
    watch.register(0, select.POLLHUP)
    watch.poll()
    if os.getppid() == worker:
        os.kill(worker, signal.SIGKILL)
    os._exit(0)
try:
    import lal
    import lalsimulation as sim
    import numpy as np
except ImportError as absence:
    input()
    print(json.dumps({"absent": str(absence)}))
    sys.exit()

Row = dict[str, Any]
Series = lal.REAL8TimeSeries | lal.COMPLEX16FrequencySeries

#: A time series starts this many times as long before the merger as the band needs, and fades in.
LEAD = 1.5
#: Times the total mass: the frequency that a sample rate should hold, if that is under `USUAL_RATE`.
RINGDOWN = 0.15
USUAL_RATE = 8192
#: Some models refuse a rate that cannot hold their ringdown. It is doubled up to this.
MOST_RATE = 1 << 17
MOST_SAMPLES = 1 << 27
#: These end where they are told to, even past their last stable orbit.
INSPIRALS = re.compile("Taylor|Eccentric")
#: The others ignore an eccentricity in silence.
ECCENTRIC = re.compile("Ecc|TEOB|NR_hdf5")


def orbit(row: Row, f_ref: float) -> list[float]:
    """The arguments from the masses to the mean anomaly. bilby's angles become LAL's spins and inclination."""
    masses = [row[name] * lal.MSUN_SI for name in ("mass1", "mass2")]
    components = [row.get(f"spin{body}{axis}", 0.0) for body in (1, 2) for axis in "xyz"]
    inclination, phase = row["inclination"], row.get("coa_phase", 0.0)
    if "phi_jl" in row:
        tilts = [row.get(f"tilt_{body}", math.atan2(0, row[f"spin{body}z"])) for body in (1, 2)]
        sizes = [row.get(f"a_{body}", abs(row[f"spin{body}z"])) for body in (1, 2)]
        angles = [row.get("theta_jn", inclination), row["phi_jl"], *tilts, row.get("phi_12", 0.0)]
        inclination, *components = sim.SimInspiralTransformPrecessingNewInitialConditions(
            *angles, *sizes, *masses, f_ref, phase
        )
    shape = [row.get(name, 0.0) for name in ("long_asc_nodes", "eccentricity", "mean_per_ano")]
    return [*masses, *components, row["distance"] * 1e6 * lal.PC_SI, inclination, phase, *shape]


def options(model: str, row: Row, inserted: Row) -> lal.Dict:
    chosen = lal.CreateDict()
    named = (
        {"PNPhaseOrder": sim.GetOrderFromString(model)}
        if re.search("(PN|newtonian)$", model, re.IGNORECASE)
        else {}
    )
    tides = {f"TidalLambda{body}": row[f"lambda{body}"] for body in (1, 2)}
    for name, value in (named | tides | inserted).items():
        insert = getattr(sim, f"SimInspiralWaveformParamsInsert{name}")
        # An order of 7 or 8 in a name or a column means all that the model has.
        if name == "PNPhaseOrder" and value >= 7:
            insert(chosen, -1)
        elif name.endswith("Order"):
            insert(chosen, int(value))
        elif value:
            insert(chosen, value)
    return chosen


def detected(row: Row, plus: Series, cross: Series) -> np.ndarray:
    angle = 2 * row["polarization"]
    return math.cos(angle) * plus.data.data - math.sin(angle) * cross.data.data


def from_time_series(approximant: int, row: Row, f_ref: float, chosen: lal.Dict) -> np.ndarray:
    seconds = (row["mass1"] + row["mass2"]) * lal.MTSUN_SI
    eta = row["mass1"] * row["mass2"] / (row["mass1"] + row["mass2"]) ** 2

    def chirp_time(frequency: float) -> float:
        return float(5 / 256 * seconds / eta * (math.pi * seconds * frequency) ** (-8 / 3))

    arguments, needed = orbit(row, f_ref), max(row["f_lower"], row["f_low"])
    start = min(row["f_lower"], needed * LEAD ** (-3 / 8))
    # An earlier start would change the meaning of spins, or of an eccentricity, that are given there.
    precesses = any(arguments[place] for place in (2, 3, 5, 6))
    at_start = sim.SimInspiralGetSpinFreqFromApproximant(approximant) == sim.SIM_INSPIRAL_SPINS_FLOW
    if (precesses and at_start) or row.get("eccentricity"):
        start = row["f_lower"]
    least_rate = max(2 * row["f_high"], min(2 * RINGDOWN / seconds, USUAL_RATE))
    length = 1 << math.ceil(math.log2(least_rate / row["delta_f"]))
    while True:
        rate = length * row["delta_f"]
        if rate * chirp_time(start) > MOST_SAMPLES:
            raise ValueError(f"from {start:.3g} Hz it has more samples than the limit of {MOST_SAMPLES}")
        try:
            plus, cross = sim.SimInspiralChooseTDWaveform(
                *arguments, 1 / rate, start, f_ref, chosen, approximant
            )
            break
        except RuntimeError:
            if 2 * rate > MOST_RATE:
                raise
            length *= 2

    fading = min(int(0.8 * (chirp_time(start) - chirp_time(needed)) * rate), plus.data.length // 2)
    for part in (plus, cross):
        if "END" in str(row.get("taper", "")).upper():
            sim.SimInspiralREAL8WaveTaper(part.data, sim.SIM_INSPIRAL_TAPER_END)
        if fading < rate / start:
            sim.SimInspiralREAL8WaveTaper(part.data, sim.SIM_INSPIRAL_TAPER_START)
    samples = detected(row, plus, cross)
    samples[:fading] *= np.sin(np.linspace(0, math.pi / 2, fading)) ** 2
    # What is longer than the period wraps, which samples the spectrum exactly.
    folded = np.pad(samples, (0, -len(samples) % length)).reshape(-1, length).sum(axis=0)
    bins = np.fft.rfft(folded)[: int(row["f_high"] / row["delta_f"]) + 1] / rate
    frequencies = np.arange(len(bins)) * row["delta_f"]
    is_inside = (frequencies > row["f_lower"] - row["delta_f"]) & (
        frequencies <= (row["f_final"] or math.inf)
    )
    return bins * is_inside * np.exp(-2j * math.pi * frequencies * float(plus.epoch))


def spectrum(approximant: int, model: str, row: Row, inserted: Row) -> np.ndarray:
    name = sim.GetStringFromApproximant(approximant)
    for key, value in row.items():
        if isinstance(value, str) and key not in ("taper", "numrel_data"):
            raise ValueError(f"its {key} is not a number")
    if row.get("eccentricity") and not ECCENTRIC.search(name):
        raise ValueError("it has no eccentricity")
    chosen, f_ref = options(model, row, inserted), row.get("f_ref") or row["f_lower"]
    if not sim.SimInspiralImplementedFDApproximants(approximant):
        return from_time_series(approximant, row, f_ref, chosen)
    end = row["f_final"] or (0.0 if INSPIRALS.search(name) else row["f_high"])
    band = [row["delta_f"], row["f_lower"], end, f_ref]
    plus, cross = sim.SimInspiralChooseFDWaveform(*orbit(row, f_ref), *band, chosen, approximant)
    return detected(row, plus, cross)[: int(row["f_high"] / row["delta_f"]) + 1]


def answer(request: Row, log: IO[bytes]) -> tuple[Row, bytes]:
    log.seek(0)
    log.truncate()
    try:
        approximant = sim.GetApproximantFromString(request["model"])
        if "row" not in request:
            return {"version": sim.__version__}, b""
        bins = spectrum(approximant, **request)
        return {"bins": len(bins)}, bins.astype("<c16").tobytes()
    except (ArithmeticError, AttributeError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        # LAL's first message has the cause, and its exception only the kind.
        log.seek(0)
        said = re.search(
            r"XLAL Error(?: - \S+ ?(?:\(.*?\))?:)?[ :]*(.+)", log.read().decode(errors="replace")
        )
        return {"error": " ".join((said[1] if said else str(error)).split())}, b""


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as replies, tempfile.TemporaryFile(buffering=0) as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
        for line in sys.stdin.buffer:
            reply, bins = answer(json.loads(line), log)
            replies.write(json.dumps(reply).encode() + b"\n" + bins)
            replies.flush()


main()
