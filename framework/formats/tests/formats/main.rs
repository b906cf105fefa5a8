//! Tests of the public interface.

mod damage;
mod fits;
mod lists;
mod output;
mod real_files;
mod scattering;
mod support;
mod text;
