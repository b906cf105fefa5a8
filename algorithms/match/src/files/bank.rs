//! A bank as PyCBC and sbank read it.

use std::io::Write;
use std::path::Path;

use flate2::write::GzEncoder;
use rust_hdf5::{DatatypeMessage, H5File};

use super::Parameters;
use scicube_formats::output::{
    Column, TABLE_EXTENSIONS, check_destination, has_extension, table_bytes,
};
use scicube_formats::{Error, Result};

const HDF5_EXTENSIONS: &[&str] = &["hdf", "h5", "hdf5"];

type Field = fn(&Parameters) -> f64;

/// Each column's name, and whether it is written even if it is 0 throughout.
const COLUMNS: [(&str, bool, Field); 9] = [
    ("mass1", true, |row| row.masses[0]),
    ("mass2", true, |row| row.masses[1]),
    ("spin1z", true, |row| row.spins[0]),
    ("spin2z", true, |row| row.spins[1]),
    ("lambda1", false, |row| row.lambdas[0]),
    ("lambda2", false, |row| row.lambdas[1]),
    ("f_lower", true, |row| row.f_lower),
    ("f_final", false, |row| row.f_final),
    ("template_duration", true, |row| row.duration),
];

fn is_xml(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.ends_with(".xml") || name.ends_with(".xml.gz")
}

/// Checks, before long work, that a bank with these templates among others can be written to `path`.
///
/// # Errors
/// As [`check_destination`], or if the name asks for XML and that cannot hold the templates.
pub fn check_bank(path: &Path, rows: &[Parameters]) -> Result<()> {
    if !is_xml(path) {
        return check_destination(
            path,
            &[HDF5_EXTENSIONS, &["xml", "xml.gz"], TABLE_EXTENSIONS].concat(),
        );
    }
    check_destination(path, &[])?;
    let is_unfit =
        |row: &Parameters| row.lambdas != [0.0; 2] || row.approximant != rows[0].approximant;
    if rows.iter().any(is_unfit) {
        let fault = "a bank in XML has one model and no tides; write this one as .hdf";
        return Err(Error::bad_input(fault).in_file(path));
    }
    Ok(())
}

/// Encodes a bank in the format that the name asks for: HDF5, LIGO_LW XML or a table.
///
/// # Errors
/// As [`check_bank`], or if no temporary file can be written.
pub fn bank_bytes(path: &Path, rows: &[Parameters]) -> Result<Vec<u8>> {
    check_bank(path, rows)?;
    let models = Vec::from_iter(
        rows.iter()
            .map(|row| row.approximant.clone().unwrap_or_default()),
    );
    let is_table = TABLE_EXTENSIONS.iter().any(|own| has_extension(path, own));
    let is_written = |&&(name, is_usual, field): &&(&str, bool, Field)| match name {
        "lambda1" | "lambda2" => is_table || rows.iter().any(|row| row.lambdas != [0.0; 2]),
        "template_duration" => !is_table,
        _ => is_usual || rows.iter().any(|row| field(row) != 0.0),
    };
    let numbers = |(name, _, field): &(&'static str, bool, Field)| {
        (*name, Vec::from_iter(rows.iter().map(field)))
    };
    let columns = Vec::from_iter(COLUMNS.iter().filter(is_written).map(numbers));
    if is_table {
        let numbers = columns
            .iter()
            .map(|(name, numbers)| (*name, Column::Numbers(numbers)));
        return table_bytes(
            path,
            &Vec::from_iter(numbers.chain([("approximant", Column::Text(&models))])),
        );
    }
    let encode = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        if !is_xml(path) {
            let folder = tempfile::tempdir()?;
            let copy = folder.path().join("bank.hdf");
            write_hdf5(&copy, &columns, &models)?;
            return Ok(std::fs::read(copy)?);
        }
        let xml = xml(rows, models.first().map_or("", String::as_str));
        if has_extension(path, "xml") {
            return Ok(xml.into_bytes());
        }
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(xml.as_bytes())?;
        Ok(encoder.finish()?)
    };
    encode().map_err(|cause| Error::system(format!("the bank cannot be encoded: {cause}")))
}

fn write_hdf5(
    path: &Path,
    columns: &[(&str, Vec<f64>)],
    models: &[String],
) -> rust_hdf5::Result<()> {
    let (file, shape) = (H5File::create(path)?, [models.len() as u64]);
    for (name, numbers) in columns {
        file.new_dataset::<f64>()
            .shape(shape)
            .create(name)?
            .write_raw(numbers)?;
    }
    let width = 1 + models.iter().map(String::len).max().unwrap_or(0);
    let padded = models
        .iter()
        .flat_map(|name| name.bytes().chain(std::iter::repeat(0)).take(width));
    file.new_dataset::<u8>()
        .datatype(DatatypeMessage::fixed_string(width as u32))
        .shape(shape)
        .create("approximant")?
        .write_raw_bytes(&Vec::from_iter(padded))?;
    let names = Vec::from_iter(columns.iter().map(|own| own.0).chain(["approximant"]));
    file.set_attr_string_array("parameters", &names)?;
    file.close()
}

fn xml_table(name: &str, columns: &[(&str, &str)], rows: impl Iterator<Item = String>) -> String {
    let columns = columns
        .iter()
        .map(|(name, kind)| format!("\t\t<Column Name=\"{name}\" Type=\"{kind}\"/>\n"));
    format!(
        "\t<Table Name=\"{name}:table\">\n{}\t\t<Stream Name=\"{name}:table\" Delimiter=\",\" Type=\"Local\">\n\t\t\t{}\n\t\t</Stream>\n\t</Table>\n",
        String::from_iter(columns),
        Vec::from_iter(rows).join(",\n\t\t\t")
    )
}

/// LIGO_LW's table of templates, by the types of its columns. PyCBC needs every one.
const SNGL_INSPIRAL: [(&str, &str); 5] = [
    ("int_8s", "process:process_id event_id"),
    ("lstring", "ifo search channel"),
    (
        "int_4s",
        "end_time end_time_ns impulse_time impulse_time_ns chisq_dof bank_chisq_dof cont_chisq_dof",
    ),
    (
        "real_8",
        "end_time_gmst template_duration event_duration sigmasq",
    ),
    (
        "real_4",
        "mass1 mass2 mchirp mtotal eta spin1x spin1y spin1z spin2x spin2y spin2z f_final amplitude eff_distance \
         coa_phase kappa chi tau0 tau2 tau3 tau4 tau5 ttotal psi0 psi3 alpha alpha1 alpha2 alpha3 alpha4 alpha5 \
         alpha6 beta snr chisq bank_chisq cont_chisq rsqveto_duration Gamma0 Gamma1 Gamma2 Gamma3 Gamma4 Gamma5 \
         Gamma6 Gamma7 Gamma8 Gamma9",
    ),
];

/// The model is recorded as a program's flag, as sbank does, and `alpha6` is the starting frequency.
fn xml(rows: &[Parameters], model: &str) -> String {
    let process = [("process_id", "int_8s"), ("program", "lstring")];
    let process = xml_table("process", &process, ["0,\"scicube\"".into()].into_iter());
    let texts = ["program", "param", "type", "value"].map(|name| (name, "lstring"));
    let flag = format!(
        "0,\"scicube\",\"--approximant\",\"lstring\",\"{}\"",
        quick_xml::escape::escape(model)
    );
    let flags = xml_table(
        "process_params",
        &[&[("process:process_id", "int_8s")], &texts[..]].concat(),
        [flag].into_iter(),
    );

    let columns = SNGL_INSPIRAL
        .iter()
        .flat_map(|&(kind, names)| names.split(' ').map(move |name| (name, kind)));
    let columns = Vec::from_iter(columns);
    let line = |(number, row): (usize, &Parameters)| {
        let total = row.masses[0] + row.masses[1];
        let eta = row.masses[0] * row.masses[1] / (total * total);
        let cell = |&(name, kind): &(&str, &str)| match name {
            _ if kind == "lstring" => "\"\"".to_owned(),
            "event_id" => number.to_string(),
            "mtotal" => total.to_string(),
            "mchirp" => (total * eta.powf(0.6)).to_string(),
            "eta" => eta.to_string(),
            "alpha6" => row.f_lower.to_string(),
            _ => COLUMNS
                .iter()
                .find(|own| own.0 == name)
                .map_or(0.0, |own| own.2(row))
                .to_string(),
        };
        Vec::from_iter(columns.iter().map(cell)).join(",")
    };
    let templates = xml_table("sngl_inspiral", &columns, rows.iter().enumerate().map(line));
    format!(
        "<?xml version='1.0' encoding='utf-8'?>\n<LIGO_LW>\n{process}{flags}{templates}</LIGO_LW>\n"
    )
}
