//! `holes.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Error;
use crate::abi::Abi;
use crate::analysis::Patterns;
use crate::load::object::Mapped;
use crate::text::{clean, edited, shown};

/// A project's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The snapshot or binary to compare with. [`Config::read`] makes it relative to the working directory.
    pub baseline: Option<PathBuf>,
    /// Globs of the types to leave out.
    pub ignore: Vec<String>,
    /// Limits on static data.
    pub limits: Limits,
    /// Instances on the heap or in pools, by type.
    pub counts: BTreeMap<String, u64>,
    /// Rules about types.
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    /// The file that it was read from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

/// Limits on static data, in bytes.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Limits {
    pub max_ram: Option<u64>,
    pub max_rom: Option<u64>,
    pub max_ram_growth: Option<u64>,
    pub max_rom_growth: Option<u64>,
    pub max_ram_padding: Option<u64>,
    pub max_rom_padding: Option<u64>,
}

/// What some types must keep to. Sizes are in bytes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Rule {
    /// Globs over names and aliases.
    pub types: Vec<String>,
    pub max_size: Option<u64>,
    /// The growth allowed, in place of none.
    pub max_growth: Option<u64>,
    pub max_cache_lines: Option<u64>,
    /// Nested padding included.
    pub max_padding: Option<u64>,
    /// No member may be added, removed, moved or resized.
    #[serde(default)]
    pub frozen: bool,
    /// The targets on which the layout must be the same.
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
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Config, Error> {
        let fail = |cause: &dyn std::fmt::Display| Error(format!("{} {cause}", shown(path)));
        let bytes = Mapped::open_named(path).map_err(|error| fail(&error))?;
        let text = edited(&bytes).map_err(|cause| fail(&cause))?;
        let config: Config = toml::from_str(text).map_err(|error| {
            let line = 1 + text
                .bytes()
                .take(error.span().map_or(0, |span| span.start))
                .filter(|&byte| byte == b'\n')
                .count();
            fail(&format_args!("line {line}: {}", clean(error.message().as_bytes())))
        })?;
        let baseline =
            config.baseline.as_ref().map(|baseline| path.with_file_name("").join(baseline));
        Ok(Config { baseline, path: Some(path.to_owned()), ..config })
    }

    /// The types to leave out.
    pub fn ignored(&self) -> Patterns {
        Patterns::new(&self.ignore)
    }

    /// The types for which no order is suggested.
    pub fn kept_in_order(&self) -> Patterns {
        Patterns::new(
            self.rules
                .iter()
                .filter(|rule| rule.keep_order)
                .flat_map(|rule| &rule.types)
                .chain(&self.ignore),
        )
    }
}
