//! What every command needs: reading its inputs and configuration, and answering in the chosen
//! format.
//!
//! Programs, audits and snapshots are leaked on purpose. The process exits as soon as it has
//! answered, and freeing millions of small allocations first would only delay that.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::args::{Common, Format, ListArgs};
use super::checkout::Checkout;
use super::output::LenientStdout;
use super::progress::with_progress;
use crate::analysis::{Audit, NoSuchType, Settings, find};
use crate::compare::Snapshot;
use crate::gate::{Config, lockfile};
use crate::load::object::Mapped;
use crate::load::{self, Options, Progress};
use crate::model::{Program, Source};
use crate::problem::{Cause, Problem};
use crate::report::json::Answer;
use crate::report::terminal::Page;
use crate::report::{self, Look};

const CONFIG_FILE: &str = "holes.toml";
const USUAL_TOP: usize = 10;
const USUAL_WIDTH: usize = 80;

/// Something that leaves the answer incomplete, without stopping the command.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Shortfall {
    #[error(transparent)]
    Unread(&'static Problem),
    /// One of several names given to `-C` matches nothing.
    #[error(transparent)]
    Named(NoSuchType),
    /// A name in `--count` or `[counts]` matches nothing.
    #[error("instances are counted, but {0}")]
    Counted(NoSuchType),
    /// `verify --strict` could check no type, and so must not pass.
    #[error("the rules were checked for no type. Name the target with --abi")]
    NothingChecked,
}

/// The state of one run of one command.
pub(crate) struct Session<'a> {
    pub common: &'a Common,
    pub look: Look,
    pub out: BufWriter<LenientStdout>,
    /// The shortfalls met so far. They are printed last, and make the exit status 2.
    pub problems: Vec<Shortfall>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(common: &'a Common, list: &ListArgs) -> Self {
        let for_terminal = common.format == Format::Table;
        let colour = match common.color {
            clap::ColorChoice::Auto => {
                anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
            }
            choice => choice == clap::ColorChoice::Always,
        };
        let terminal =
            || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        let width = match common.width.or_else(|| if for_terminal { terminal() } else { Some(0) }) {
            Some(0) => usize::MAX,
            width => width.unwrap_or(USUAL_WIDTH).max(40),
        };
        let look =
            Look { colour: colour && for_terminal, width, hex: list.hex, expand: list.expand };
        Session {
            common,
            look,
            out: BufWriter::with_capacity(1 << 16, LenientStdout),
            problems: Vec::new(),
        }
    }

    /// The most rows in a table or list.
    pub(crate) fn top(&self) -> usize {
        self.top_or(USUAL_TOP)
    }

    /// The most rows in a table or list, or `usual` if `--top` was not given.
    pub(crate) fn top_or(&self, usual: usize) -> usize {
        self.common.top.map_or(usual, |top| if top == 0 { usize::MAX } else { top })
    }

    /// The settings in the `--config` file, or else in `./holes.toml`, or else the defaults.
    pub(crate) fn config(&self) -> Result<Config> {
        // Not `exists`, which follows links: a broken link must be an error, not a silent default.
        let usual = Some(Path::new(CONFIG_FILE)).filter(|path| path.symlink_metadata().is_ok());
        Ok(self
            .common
            .config
            .as_deref()
            .or(usual)
            .map(Config::read)
            .transpose()?
            .unwrap_or_default())
    }

    /// Reads binaries. Any part that cannot be read becomes a shortfall.
    pub(crate) fn load(&mut self, files: &[PathBuf]) -> Result<&'static Program> {
        self.load_opened(load::open(files))
    }

    fn load_opened(
        &mut self,
        files: Vec<(PathBuf, Result<Mapped, Cause>)>,
    ) -> Result<&'static Program> {
        let options = Options {
            abi: self.common.abi,
            debug_dirs: self.common.debug_dirs.clone(),
            progress: Progress::default(),
        };
        let program = Box::leak(Box::new(with_progress(&options.progress, || {
            load::load_opened(files, &options)
        })?));
        self.problems.extend(program.problems.iter().map(Shortfall::Unread));
        Ok(program)
    }

    /// Lays a program out under `settings`, with the configuration and the common options added.
    /// `counts` comes from `--count`, and overrides the configuration's count of the same type.
    pub(crate) fn audit(
        &mut self,
        program: &'static Program,
        config: &Config,
        counts: &[(String, u64)],
        settings: Settings,
    ) -> Result<&'static Audit<'static>> {
        let mut found = BTreeMap::new();
        for (name, &count) in
            config.counts.iter().chain(counts.iter().map(|(name, count)| (name, count)))
        {
            match find(program, name) {
                Ok(records) => found.extend(records.into_iter().map(|id| (id, count))),
                Err(error) => self.problems.push(Shortfall::Counted(error)),
            }
        }
        let settings = Settings {
            keep_order: config.kept_in_order(),
            counts: found.into_iter().collect(),
            cache_line: self.common.cache_line,
            ..settings
        };
        Ok(Box::leak(Box::new(Audit::new(program, settings))))
    }

    /// Fails if there has been a shortfall. A snapshot or comparison of part of a build would look
    /// like a true one, with types missing.
    pub(crate) fn require_whole(&self) -> Result<()> {
        if !self.problems.is_empty() {
            bail!("nothing was written or compared, since the answer would be incomplete");
        }
        Ok(())
    }

    /// Reads a snapshot, or takes one of a binary.
    pub(crate) fn snapshot_of(&mut self, path: &Path) -> Result<&'static Snapshot> {
        let files = load::open(&[path]);
        let snapshot = match &files[0].1 {
            Ok(bytes) if lockfile::is_snapshot(bytes) => lockfile::parse(path, bytes)?,
            _ => {
                let is_lock = path.extension().is_some_and(|extension| extension == "lock");
                let unread = |error| {
                    if is_lock {
                        anyhow!(
                            "{error}\nIf it should be a snapshot, take it again with holes snapshot"
                        )
                    } else {
                        error
                    }
                };
                let program = self.load_opened(files).map_err(unread)?;
                self.require_whole()?;
                Snapshot::of(self.audit(program, &Config::default(), &[], Settings::default())?)
            }
        };
        Ok(Box::leak(Box::new(snapshot)))
    }

    /// Writes an answer in the chosen format: `page` for people, or `answer` for programs. In
    /// SARIF, a finding without a source location is attached to the file `anchor`.
    pub(crate) fn answer(
        &mut self,
        answer: &Answer<'_, '_>,
        anchor: &Path,
        page: impl FnOnce(&Look) -> Page,
    ) -> Result<()> {
        match self.common.format {
            Format::Table => self.out.write_all(page(&self.look).text(&self.look).as_bytes())?,
            Format::Markdown => self.out.write_all(page(&self.look).markdown().as_bytes())?,
            Format::Json => answer.write(false, &mut self.out)?,
            Format::Html => report::html::write(answer, &mut self.out)?,
            Format::Sarif => {
                let checkout = Checkout::around_here();
                let locate =
                    |source: &Source| checkout.source(Path::new(&source.file.path), source.path());
                report::sarif::write(
                    answer.findings,
                    locate,
                    &checkout.named(anchor),
                    &mut self.out,
                )?;
            }
            Format::C => bail!(
                "--format c shows layouts. This command takes table, json, markdown, sarif or html"
            ),
        }
        Ok(())
    }
}
