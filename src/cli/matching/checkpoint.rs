//! A placement on the disk, so that an interrupted one goes on.

use scicube_cli::{Failure, Outcome};
use scicube_formats::output::write_whole;
use scicube_match::Placement;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Saved {
    format: u32,
    settings: Value,
    placement: Placement,
}

pub struct Checkpoint {
    pub path: PathBuf,
    /// Everything that the bank depends on.
    settings: Value,
}

impl Checkpoint {
    pub fn beside(bank: &Path, settings: Value) -> Self {
        Self {
            path: bank.with_added_extension("checkpoint"),
            settings,
        }
    }

    pub fn load(&self) -> Outcome<Option<Placement>> {
        let refusal = |fault: String| {
            Failure::input(format!(
                "{fault}; delete it to start anew, or choose another --out"
            ))
            .about(self.path.display())
        };
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| refusal(format!("cannot be read: {error}")))?,
        };
        let saved: Saved = serde_json::from_slice(&bytes)
            .map_err(|error| refusal(format!("is damaged: {error}")))?;
        match self
            .settings
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, value)| saved.settings[key] != **value)
        {
            _ if saved.format != FORMAT => Err(refusal(format!(
                "has format {}, from a later scicube",
                saved.format
            ))),
            Some((key, _)) => Err(refusal(format!(
                "is from a run with another {}",
                key.replace('_', " ")
            ))),
            None => Ok(Some(saved.placement)),
        }
    }

    pub fn save(&self, placement: &Placement) -> Outcome {
        Ok(write_whole(
            &self.path,
            json!({ "format": FORMAT, "settings": self.settings, "placement": placement })
                .to_string()
                .as_bytes(),
        )?)
    }

    pub fn remove(&self) -> Outcome {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Failure::other(format!("cannot be removed: {error}"))
                    .about(self.path.display()))
            }
            _ => Ok(()),
        }
    }
}
