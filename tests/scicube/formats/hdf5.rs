//! Banks as h5py stores them.

use scicube::matching::files::{Waveforms, read_waveforms};

use super::support::{gzip, test_data, with_file};

#[test]
fn every_kind_of_storage_gives_the_same_bank() {
    let mut files = Vec::from(
        ["plain", "gzip", "growing", "lzf"].map(|way| test_data(&format!("files/bank-{way}.hdf"))),
    );
    files.push(gzip(&files[0]));
    for (number, file) in files.iter().enumerate() {
        let Waveforms::Binaries(bank) = with_file(file, read_waveforms).unwrap() else {
            panic!("file {number} is no bank");
        };
        let rows = bank
            .rows
            .iter()
            .map(|row| (row.masses, row.spins, row.approximant.as_deref().unwrap()));
        assert_eq!(
            Vec::from_iter(rows),
            [
                ([30.0, 20.0], [0.5, 0.0], "IMRPhenomD"),
                ([29.0, 21.0], [0.0, 0.25], "TaylorF2"),
                ([12.0, 8.0], [-0.25, 0.0], "IMRPhenomD")
            ],
            "file {number}"
        );
    }
}

#[test]
fn a_bank_of_the_first_release_opens() {
    let Waveforms::Binaries(bank) =
        with_file(test_data("files/bank-0.1.hdf"), read_waveforms).unwrap()
    else {
        panic!("it is no bank");
    };
    let row = &bank.rows[1];
    assert_eq!(
        (bank.rows.len(), row.masses, row.f_lower),
        (20, [20.0, 17.0], 30.0)
    );
    assert_eq!(row.approximant.as_deref(), Some("IMRPhenomD"));
}
