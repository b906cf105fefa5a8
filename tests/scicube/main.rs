//! The tests of the whole product, in one binary because each one links LLVM.

mod batches;
mod bls_cli;
mod bls_library;
mod bls_real_files;
mod bls_reference;
mod commands;
mod little_memory;
mod lsp_cli;
mod lsp_library;
mod lsp_real_files;
mod lsp_reference;
mod manual;
mod match_cli;
mod match_library;
mod match_reference;
mod mie_cli;
mod mie_library;
mod mie_real_files;
mod mie_reference;
mod ot_cli;
mod ot_library;
mod ot_real_files;
mod ot_reference;
mod properties;
mod support;
