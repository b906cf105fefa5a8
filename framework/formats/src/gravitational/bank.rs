//! A bank as PyCBC and sbank read it.

use super::Parameters;
use crate::{Error, Result};
use rust_hdf5::{DatatypeMessage, H5File};
use std::path::Path;

/// Encodes a bank in HDF5, with the datasets that PyCBC's `TemplateBank` expects.
///
/// # Errors
/// If no temporary file can be written.
pub fn bank_bytes(rows: &[Parameters]) -> Result<Vec<u8>> {
    let encode = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("bank.hdf");
        write(&path, rows)?;
        Ok(std::fs::read(path)?)
    };
    encode().map_err(|cause| Error::system(format!("the bank cannot be encoded: {cause}")))
}

fn write(path: &Path, rows: &[Parameters]) -> rust_hdf5::Result<()> {
    let (file, shape) = (H5File::create(path)?, [rows.len() as u64]);
    let has_tides = rows.iter().any(|row| row.lambdas != [0.0; 2]);
    let mut names = [
        "mass1", "mass2", "spin1z", "spin2z", "f_lower", "lambda1", "lambda2",
    ][..if has_tides { 7 } else { 5 }]
        .to_vec();
    for (column, name) in names.iter().enumerate() {
        let numbers = rows.iter().map(|row| {
            [&row.masses[..], &row.spins, &[row.f_lower], &row.lambdas].concat()[column]
        });
        file.new_dataset::<f64>()
            .shape(shape)
            .create(name)?
            .write_raw(&Vec::from_iter(numbers))?;
    }
    let models = || {
        rows.iter()
            .map(|row| row.approximant.as_deref().unwrap_or("").as_bytes())
    };
    let width = 1 + models().map(<[u8]>::len).max().unwrap_or(0);
    let padded = Vec::from_iter(
        models().flat_map(|name| name.iter().copied().chain(std::iter::repeat(0)).take(width)),
    );
    file.new_dataset::<u8>()
        .datatype(DatatypeMessage::fixed_string(width as u32))
        .shape(shape)
        .create("approximant")?
        .write_raw_bytes(&padded)?;
    names.push("approximant");
    file.set_attr_string_array("parameters", &names)?;
    file.close()
}
