//! Tests of the public interface.

mod columns;
mod damage;
mod fits;
mod fuzz;
mod hdf5;
mod lists;
mod output;
mod real_files;
mod scattering;
mod support;
mod survey;
mod tables;
mod text;
