//! The groups of `scicube bench`, in criterion.

use scicube::bls::Bls;
use scicube::lsp::Lsp;
use scicube::matching::TemplateMatch;
use scicube::mie::Mie;
use scicube::ot::SensorSelection;

scicube::benchmarks!(Bls, Lsp, TemplateMatch, SensorSelection, Mie);
