//! Banks cover their regions, and nudging makes them smaller.

use crate::match_library::plan;
use crate::support::*;
use scicube::Watch;
use scicube::matching::*;

#[test]
fn a_grown_bank_covers_its_region_and_stops_by_the_rule() {
    let (plan, region) = (plan(&Params::new(30.0, 1024.0, 0.25)), sample::region());
    let mut grown = Placement::new(0.97, Vec::new());
    while !plan.grow(&mut grown, &region, 5, 30.0).unwrap() {}
    assert_eq!(grown.convergence(), 30.0);
    let mut listed = Placement::new(0.97, Vec::new());
    let measure = |number: u64| {
        [Measure::ChirpTimes, Measure::Masses][usize::from(number >= grown.stage_start)]
    };
    let proposals = Vec::from_iter(
        (0..grown.proposals).map(|number| region.draw(measure(number), 5, number).unwrap()),
    );
    proposals
        .chunks(101)
        .for_each(|batch| plan.propose(&mut listed, batch).unwrap());
    assert_eq!(
        (&listed.templates, &listed.kept),
        (&grown.templates, &grown.kept)
    );
    let fits = plan
        .fitting_factors(
            &Waveforms::Binaries(proposals),
            &Waveforms::Binaries(grown.templates),
            &Watch::default(),
        )
        .unwrap();
    assert!(fits.iter().all(|fit| fit.fitting_factor >= 0.97));
}

#[test]
fn proposals_are_uniform_in_the_chirp_times() {
    let mut region = Region::new(
        Approximant::TaylorF2,
        [[1.0, 40.0], [1.0, 40.0]],
        [-0.9, 0.9],
    );
    region.light_spin = Some((3.0, [0.0, 0.05]));
    let times = |[first, second]: [f64; 2]| {
        [-5.0, -2.0].map(|thirds| (first + second).powf(2.0 + thirds / 3.0) / (first * second))
    };
    let proposals = Vec::from_iter((0..200_000).map(|number| region.proposal(1, number).unwrap()));
    // Two equal boxes, well inside the region.
    let [few, more] = [[4.0, 1.3], [12.0, 1.6]].map(|masses| {
        let is_near = |own: &&Binary| {
            (0..2).all(|axis| {
                (times(own.masses)[axis] - times(masses)[axis]).abs() < [0.012, 0.08][axis]
            })
        };
        proposals.iter().filter(is_near).count() as f64
    });
    assert!(
        few > 300.0 && (few - more).abs() < 4.0 * (few + more).sqrt(),
        "{few} and {more}"
    );
    assert!(proposals.iter().all(|own| own.masses[0] >= own.masses[1]
        && (own.masses[1] >= 3.0 || (0.0..=0.05).contains(&own.spins[1]))));
}

#[test]
fn nudging_gives_a_smaller_bank_that_covers_what_it_reports() {
    let (plan, region) = (plan(&Params::new(30.0, 1024.0, 0.25)), sample::region());
    let seed = Binary::new(Approximant::ImrPhenomXas, [21.0, 19.0], [0.1, 0.1]);
    let [plain, nudged] = [Placement::new, Placement::nudged].map(|start| {
        let mut placement = start(0.97, vec![seed]);
        while !plan.grow(&mut placement, &region, 1, 300.0).unwrap() {}
        placement
    });
    let sizes = [&plain, &nudged].map(|own| own.templates.len() as f64);
    assert!(sizes[1] < 0.88 * sizes[0], "{sizes:?}");
    assert_eq!(nudged.templates[0], seed);
    let is_inside = |own: &Binary| {
        own.masses.iter().all(|mass| (15.0..=25.0).contains(mass))
            && own.spins.iter().all(|spin| spin.abs() <= 0.5)
    };
    assert!(nudged.templates.iter().all(is_inside));
    let (coverage, bank) = (
        nudged.coverage().unwrap(),
        Waveforms::Binaries(nudged.templates),
    );
    for (measure, reported) in [
        (Measure::ChirpTimes, coverage.by_chirp_times),
        (Measure::Masses, coverage.by_masses),
    ] {
        let fresh = (0..2000).map(|number| region.draw(measure, 77, number).unwrap());
        let fits = plan.fitting_factors(
            &Waveforms::Binaries(fresh.collect()),
            &bank,
            &Watch::default(),
        );
        let covered = fits
            .unwrap()
            .into_iter()
            .filter(|fit| fit.fitting_factor >= 0.97);
        let share = covered.count() as f64 / 2000.0;
        assert!(
            share > 0.99 && (share - reported).abs() < 0.007,
            "{share} for {reported}"
        );
    }
}

#[test]
fn the_heavy_corner_is_covered() {
    let folder = tempfile::tempdir().unwrap();
    let bank = folder.path().join("bank.hdf");
    for flags in ["", "--no-nudge"] {
        let placed = json(
            &format!("match place --precision f32 --mass1 7,100 --f-high 1024 {flags} --out"),
            &[&bank],
        );
        assert!(
            number(&placed["coverage"]["by_masses"]) > 0.998,
            "{}",
            placed["coverage"]
        );
        let fits = json(
            &untidy(
                "match",
                "match verify --precision f32 --signals @heavy_signals.csv --bank",
            ),
            &[&bank],
        );
        assert!(
            numbers(&fits["fitting_factor"])
                .iter()
                .all(|&fit| fit >= 0.97),
            "{fits}"
        );
    }
}
