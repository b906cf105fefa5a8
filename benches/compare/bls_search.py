"""The whole transit search beside Transit Least Squares, and its detrending beside wotan's."""

import warnings
from functools import partial
from importlib.metadata import version

import numpy as np
from transitleastsquares import transitleastsquares
from transitleastsquares.results import transitleastsquaresresults
from wotan import flatten

from scicube import Result, bls

from .bls_stars import NOISES, Star, is_its_period, simulate
from .harness import CORES, Bench, timed

#: Of each kind of noise: the stars with no planet, and those with one.
EMPTY, HOSTS = 100, 50
WEAK, STRONG = (10, 18), (20, 150)
#: wotan's best methods for spotted stars (Hippke et al. 2019), each at several windows in days.
METHODS = {"biweight": (0.25, 0.5), "lowess": (0.25, 0.5), "hspline": (0.25, 0.5), "cosine": (0.5, 1.0)}


def search(stars: list[Star], **options: bool) -> list[Result]:
    plan = bls.Plan(device="cpu", precision="f32", **options)
    return plan.run([(star.time, star.flux, star.error) for star in stars])


def tls(times: np.ndarray, flux: np.ndarray) -> transitleastsquaresresults:
    model = transitleastsquares(times, flux, verbose=False)
    return model.power(period_min=0.5, use_threads=CORES, show_progress_bar=False, verbose=False)


def wotan_and_tls(star: Star) -> transitleastsquaresresults:
    """A biweight, high points clipped, and the search."""
    flat = flatten(star.time, star.flux, window_length=0.5, method="biweight")
    kept = flat < 1 + 4 * 1.4826 * np.nanmedian(np.abs(flat - 1))
    return tls(star.time[kept], flat[kept])


def speed(bench: Bench) -> None:
    for minutes, target in [(30, 30), (2, 20)]:
        star = simulate(1, "red", (14, 14), minutes)
        file = bench.workloads / "bls-sector.csv"
        np.savetxt(file, np.c_[star.time, star.flux, star.error], delimiter=",", header="time,flux,flux_err")
        seconds, theirs = timed(partial(tls, star.time, star.flux), repeat=5)
        ours, printed = bench.warm(["bls", "search", file, "--precision", "f32"], repeat=41)
        period = printed["objects"][0]["candidates"][0]["period"]
        answers = f"{period:.4f} d against {theirs.period:.4f}", is_its_period(star, period)
        bench.row(
            f"a sector at {minutes} min", ("whole search, f32", ours), ("TLS alone", seconds), target, answers
        )


def covered(stars: list[Star], results: list[Result]) -> dict[str, list[bool]]:
    """Whether each true value is within the fit's error, for the planets that were found."""
    within: dict[str, list[bool]] = {name: [] for name in stars[0].truth}
    for star, best in zip(stars, (result.candidates[0] for result in results), strict=True):
        if not best.flags and is_its_period(star, best.period):
            for name, truth in star.truth.items():
                miss = best.fit[name] - truth
                if name == "transit_time":
                    miss -= round(miss / best.period) * star.truth["period"]
                within[name].append(abs(miss) < best.fit[f"{name}_error"])
    return within


def injections() -> None:
    """TLS gets the threshold at which it has as many false alarms as scicube, in each kind of noise."""
    empty = {noise: [simulate(seed, noise, None) for seed in range(EMPTY)] for noise in NOISES}
    hosts = {noise: [simulate(seed, noise, WEAK) for seed in range(HOSTS)] for noise in NOISES}
    alarms = {noise: sum(not own.candidates[0].flags for own in search(empty[noise])) for noise in NOISES}
    peaks = {noise: np.array([wotan_and_tls(star).SDE for star in empty[noise]]) for noise in NOISES}
    print(f"\n{EMPTY} stars with no planet and {HOSTS} with one in each noise\n")
    print(
        "| noise | false alarms (target: under 3%) | TLS's SDE there | planets kept (target: 80%) | TLS's |\n"
        + "|---" * 5
        + "|"
    )
    for noise, stars in hosts.items():
        threshold = np.sort(np.nan_to_num(peaks[noise]))[-1 - alarms[noise]]
        best = [result.candidates[0] for result in search(stars)]
        ours = [
            not own.flags and is_its_period(star, own.period) for star, own in zip(stars, best, strict=True)
        ]
        theirs = [
            (own := wotan_and_tls(star)).SDE > threshold and is_its_period(star, own.period) for star in stars
        ]
        print(
            f"| {noise} | {alarms[noise] / EMPTY:.0%} | {threshold:.1f} | {np.mean(ours):.0%} | {np.mean(theirs):.0%} |"
        )

    print("\nTrue values within one error of the fit (target: 60 to 76%)\n")
    for snr in WEAK, STRONG:
        stars = [simulate(seed, noise, snr) for noise in NOISES for seed in range(2 * HOSTS)]
        shares = (f"{name} {np.mean(own):.0%}" for name, own in covered(stars, search(stars)).items())
        print(f"- SNR {snr[0]} to {snr[1]}: {', '.join(shares)}")


def detrending() -> None:
    """The scatter of 2.5 h means out of transit, and the share of the depth that is left, on spotted stars."""
    stars = [simulate(seed, "spots", (20, 40)) for seed in range(HOSTS)]

    def report(name: str, flattened: list[np.ndarray]) -> None:
        kept, noise = [], []
        for star, flat in zip(stars, flattened, strict=True):
            dip = np.nan_to_num(1 - flat)
            outside = dip[star.transits == 0]
            kept.append((dip - np.median(outside)) @ star.transits / (star.transits @ star.transits))
            noise.append(np.convolve(outside, np.full(5, 0.2), "valid").std())
        scatter, share, snr = np.median(noise), np.median(kept), np.median(np.divide(kept, noise))
        print(f"| {name} | {share:.0%} | {1e6 * scatter:.0f} | {1e6 / snr:.0f} |")

    print(
        "\n| spotted stars | depth kept | ppm in 2.5 h | the same over the depth kept |\n" + "|---" * 4 + "|"
    )
    report("scicube", [result.flattened.flux for result in search(stars, keep_flattened=True)])
    for method, windows in METHODS.items():
        for window in windows:
            flats = [
                flatten(star.time, star.flux, window_length=window, method=method, robust=True)
                for star in stars
            ]
            report(f"wotan's {method}, {window} d", flats)


def compare(bench: Bench) -> None:
    warnings.filterwarnings("ignore", module="transitleastsquares|wotan|statsmodels|sklearn")
    bench.heading(f"Transit search: TLS {version('transitleastsquares')}, wotan {version('wotan')}")
    speed(bench)
    injections()
    detrending()
