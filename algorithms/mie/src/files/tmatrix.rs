//! T-matrices in the `tmat.h5` layout of Asadova et al. 2025 (JQSRT 333, 109310).

use super::Unit;
use crate::basis::{condon_shortley, degrees, mode, modes};
use crate::{Complex64, Optics, Sphere, TMatrix};
use rust_hdf5::{H5Dataset, H5File, H5Group, H5Type, VarLenUnicode};
use scicube_formats::{Error, Result, refuse};
use std::path::Path;

/// Each sphere is a group of its own, which HDF5 is slow to hold many of.
const MOST_DESCRIBED_SPHERES: usize = 1000;
const MOST_ENTRIES: usize = 1 << 27;

fn write<T: H5Type>(
    group: &H5Group,
    name: &str,
    shape: &[usize],
    values: &[T],
) -> rust_hdf5::Result<H5Dataset> {
    let builder = group.new_dataset::<T>();
    let builder = match shape {
        [] => builder.scalar(),
        _ => builder.shape(Vec::from_iter(shape.iter().map(|&len| len as u64))),
    };
    let dataset = builder.create(name)?;
    dataset.write_raw(values)?;
    Ok(dataset)
}

fn set_unit(dataset: &H5Dataset, unit: &str) -> rust_hdf5::Result<()> {
    dataset
        .new_attr::<VarLenUnicode>()
        .shape(())
        .create("unit")?
        .write_string(unit)
}

fn stored(value: Complex64) -> rust_hdf5::Complex64 {
    rust_hdf5::Complex64 {
        re: value.re,
        im: value.im,
    }
}

fn write_material(
    parent: &H5Group,
    name: &str,
    indices: impl Iterator<Item = Complex64>,
) -> rust_hdf5::Result<()> {
    let (group, values) = (
        parent.create_group(name)?,
        Vec::from_iter(indices.map(|index| stored(index * index))),
    );
    write(&group, "relative_permittivity", &[values.len()], &values)?;
    write(&group, "relative_permeability", &[], &[1.0]).map(drop)
}

/// Lengths are multiplied by the factor that comes with their unit.
fn write_file(
    path: &Path,
    spheres: &[Sphere],
    all: &[(&Optics, &TMatrix)],
    order: usize,
    (unit, factor): (&str, f64),
) -> rust_hdf5::Result<()> {
    let file = H5File::create(path)?;
    let root = file.root_group();
    file.set_attr_string("name", &format!("A cluster of {} spheres", spheres.len()))?;
    file.set_attr_string(
        "description",
        "About the centre of the spheres' volume, which is modes/positions",
    )?;
    file.set_attr_string("keywords", "reciprocal, passive")?;
    file.set_attr_string("storage_format_version", "v1")?;

    // Electric, then magnetic, for each l and m. The layout's waves have the Condon–Shortley phase.
    let waves = Vec::from_iter(degrees(order).flat_map(|(l, m)| [(l, m, 1), (l, m, 0)]));
    let mut entries = Vec::with_capacity(all.len() * waves.len().pow(2));
    for (_, matrix) in all {
        let size = modes(matrix.order);
        let place = |&(l, m, kind): &(usize, isize, usize)| {
            (l <= matrix.order).then(|| (kind * size / 2 + mode(l, m), condon_shortley(m)))
        };
        for row in waves.iter().map(place) {
            let entry = |column: Option<(usize, f64)>| {
                row.zip(column).map(|(row, column)| {
                    matrix.entries[row.0 * size + column.0] * (row.1 * column.1)
                })
            };
            entries.extend(
                waves
                    .iter()
                    .map(place)
                    .map(|column| stored(entry(column).unwrap_or_default())),
            );
        }
    }
    write(
        &root,
        "tmatrix",
        &[all.len(), waves.len(), waves.len()],
        &entries,
    )?;
    let wavelengths = Vec::from_iter(all.iter().map(|(optics, _)| optics.wavelength * factor));
    set_unit(
        &write(&root, "vacuum_wavelength", &[all.len()], &wavelengths)?,
        unit,
    )?;
    let group = root.create_group("modes")?;
    write(
        &group,
        "l",
        &[waves.len()],
        &Vec::from_iter(waves.iter().map(|wave| wave.0 as i64)),
    )?;
    write(
        &group,
        "m",
        &[waves.len()],
        &Vec::from_iter(waves.iter().map(|wave| wave.1 as i64)),
    )?;
    group.write_vlen_strings(
        "polarization",
        &Vec::from_iter(waves.iter().map(|wave| ["magnetic", "electric"][wave.2])),
    )?;
    set_unit(
        &write(
            &group,
            "positions",
            &[1, 3],
            &all[0].1.origin.map(|length| length * factor),
        )?,
        unit,
    )?;
    write_material(
        &root,
        "embedding",
        all.iter().map(|(optics, _)| optics.host.into()),
    )?;

    let group = root.create_group("computation")?;
    group.set_attr_string("method", "superposition T-matrix")?;
    group.set_attr_string("software", concat!("scicube=", env!("CARGO_PKG_VERSION")))?;
    group.set_attr_string("keywords", "semi-analytical")?;
    for (number, sphere) in spheres
        .iter()
        .enumerate()
        .filter(|_| spheres.len() <= MOST_DESCRIBED_SPHERES)
    {
        let scatterer = root.create_group(&format!("scatterer_{number}"))?;
        write_material(
            &scatterer,
            "material",
            all.iter()
                .map(|(optics, _)| optics.indices[sphere.material]),
        )?;
        let geometry = scatterer.create_group("geometry")?;
        geometry.set_attr_string("shape", "sphere")?;
        geometry.set_attr_string("unit", unit)?;
        write(&geometry, "radius", &[], &[sphere.radius * factor])?;
        write(
            &geometry,
            "position",
            &[3],
            &sphere.centre.map(|length| length * factor),
        )?;
    }
    file.close()
}

/// The file of one cluster's T-matrices, which are padded with zeros to one order. It describes the
/// spheres too, up to 1000 of them.
///
/// # Errors
/// If there are none, or they take over 2 GiB.
pub fn tmatrix_bytes(
    spheres: &[Sphere],
    matrices: &[(&Optics, &TMatrix)],
    unit: Unit,
) -> Result<Vec<u8>> {
    let order = matrices
        .iter()
        .map(|(_, matrix)| matrix.order)
        .max()
        .unwrap_or(0);
    if !(1..=MOST_ENTRIES).contains(&(matrices.len() * modes(order).pow(2))) {
        refuse!(
            "a file holds from 1 to {MOST_ENTRIES} entries, and there are {} T-matrices of order {order}",
            matrices.len()
        );
    }
    // The layout knows only the metre, with its prefixes.
    let (unit, factor) = match unit.to_string().replace('µ', "u") {
        name if name.ends_with('m') && name.len() <= 2 => (name, 1.0),
        _ => ("nm".to_owned(), unit.over(Unit::NANOMETRE)),
    };
    let encode = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("tmat.h5");
        write_file(&path, spheres, matrices, order, (&unit, factor))?;
        Ok(std::fs::read(path)?)
    };
    encode().map_err(|cause| Error::system(format!("the T-matrix cannot be encoded: {cause}")))
}
