//! `holes.toml`: the baseline, limits and rules that a project commits. `docs/gate.md` describes
//! each key.
//!
//! An unknown key is an error, since a misspelt limit would otherwise check nothing and pass.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::abi::Abi;
use crate::analysis::Patterns;
use crate::load::object::Mapped;
use crate::problem::Cause;
use crate::text::{clean, edited, shown};

/// Why the configuration cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub(crate) enum ConfigError {
    #[error("{} {cause}", shown(.path))]
    Unreadable { path: PathBuf, cause: Cause },
    #[error("{} {cause}", shown(.path))]
    NotText { path: PathBuf, cause: &'static str },
    /// Bad TOML, an unknown key, or a value of the wrong kind.
    #[error("{} line {line}: {}", shown(.path), clean(.error.message().as_bytes()))]
    Invalid { path: PathBuf, line: usize, error: Box<toml::de::Error> },
}

/// A project's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The snapshot or binary to compare with. In the file, the path is relative to the file
    /// itself; [`Config::read`] makes it relative to the working directory.
    pub baseline: Option<PathBuf>,
    /// Globs of the types to leave out of rules and listings.
    pub ignore: Vec<String>,
    /// Limits on static data.
    pub limits: Limits,
    /// How many instances of each type live on the heap or in pools, which a binary cannot show.
    pub counts: BTreeMap<String, u64>,
    /// Rules about types.
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    /// The file that these settings were read from, or `None` for the defaults.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

/// Limits on static data, in bytes.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub(crate) struct Limits {
    pub max_ram: Option<u64>,
    pub max_rom: Option<u64>,
    pub max_ram_growth: Option<u64>,
    pub max_rom_growth: Option<u64>,
    pub max_ram_padding: Option<u64>,
    pub max_rom_padding: Option<u64>,
}

/// One `[[rule]]` table: what the types that match it must keep to. Sizes are in bytes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub(crate) struct Rule {
    /// Globs over names and aliases.
    pub types: Vec<String>,
    pub max_size: Option<u64>,
    /// How much a type may grow since the baseline. Without this key, any growth fails.
    pub max_growth: Option<u64>,
    pub max_cache_lines: Option<u64>,
    /// The most padding allowed, counting the padding inside members.
    pub max_padding: Option<u64>,
    /// No member may be added, removed, moved or resized.
    #[serde(default)]
    pub frozen: bool,
    /// The targets on which offsets and sizes must be the same as in this build.
    #[serde(default)]
    pub portable: Vec<Abi>,
    /// Never suggest reordering.
    #[serde(default)]
    pub keep_order: bool,
}

impl<'de> Deserialize<'de> for Abi {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Abi, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Config {
    /// Reads the settings in the file at `path`.
    pub(crate) fn read(path: &Path) -> Result<Config, ConfigError> {
        let bytes = Mapped::open_named(path)
            .map_err(|cause| ConfigError::Unreadable { path: path.into(), cause })?;
        let text =
            edited(&bytes).map_err(|cause| ConfigError::NotText { path: path.into(), cause })?;
        let config: Config = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            ConfigError::Invalid { path: path.into(), line, error: Box::new(error) }
        })?;
        let baseline =
            config.baseline.as_ref().map(|baseline| path.with_file_name("").join(baseline));
        Ok(Config { baseline, path: Some(path.to_owned()), ..config })
    }

    /// The types that `ignore` leaves out.
    pub(crate) fn ignored(&self) -> Patterns {
        Patterns::new(&self.ignore)
    }

    /// The types for which no reordering is suggested: the ignored ones, and any under a
    /// `keep_order` rule.
    pub(crate) fn kept_in_order(&self) -> Patterns {
        Patterns::new(
            self.rules
                .iter()
                .filter(|rule| rule.keep_order)
                .flat_map(|rule| &rule.types)
                .chain(&self.ignore),
        )
    }
}
