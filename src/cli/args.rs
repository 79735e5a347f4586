//! The command line, as clap's derive macros take it.
//!
//! The doc comments on commands, options and values are the text of `--help`, the man page and the
//! completions, so editing one changes the output. Options that pahole also has keep its spelling,
//! such as `--class_name`, and take the usual hyphens as an alias.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::abi::Abi;
use crate::analysis::Sort;
use crate::units::Align;

const EXAMPLES: &str = "\
Examples:
  holes app.elf                              where the bytes go, and what a fix would free
  holes app.elf -C sample_t                  one layout, and why each hole is there
  holes app.elf -C sample_t -R --format c    its smallest order, to paste
  holes app.elf -C wire_hdr --as x86_64      the same declaration on another target
  holes vmlinux -C task_struct --at 0x5c8    the member at an offset
  holes check app.elf --baseline holes.lock  fail if a type grew

Exit status: 0 done, 1 a gate or verification failed, 2 the question could not be answered.";

/// Finds the padding in a binary's structs, and the RAM and ROM that a better order frees
#[derive(Parser)]
#[command(
    name = "holes",
    version,
    after_help = EXAMPLES,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
#[command(
    override_usage = "holes [OPTIONS] <FILE>...\n       holes <COMMAND> [OPTIONS] <FILE>...",
    disable_help_subcommand = true
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub list: ListArgs,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check every layout against the ABI's rules, and look for hazards
    Verify(Box<VerifyArgs>),
    /// Write a baseline to commit
    Snapshot(SnapshotArgs),
    /// Show what changed between two builds, and why
    Diff(DiffArgs),
    /// Fail if a type grew or a rule of holes.toml is broken
    Check(CheckArgs),
    /// Print shell completions, the man page or the JSON Schema
    Generate {
        /// What to print
        what: Generated,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Generated {
    Bash,
    Zsh,
    Fish,
    Powershell,
    Man,
    Schema,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Table,
    C,
    Json,
    Markdown,
    Sarif,
    Html,
}

/// The values of `--sort`.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum SortKey {
    /// Bytes freed, then the saving in each instance
    Freed,
    /// The saving in each instance
    Saving,
    /// Bytes of padding
    Padding,
    /// Size
    Size,
    /// Number of instances
    Instances,
    /// Name
    Name,
}

impl From<SortKey> for Sort {
    fn from(key: SortKey) -> Sort {
        match key {
            SortKey::Freed => Sort::Freed,
            SortKey::Saving => Sort::Saving,
            SortKey::Padding => Sort::Padding,
            SortKey::Size => Sort::Size,
            SortKey::Instances => Sort::Instances,
            SortKey::Name => Sort::Name,
        }
    }
}

// The options that every command takes.
#[derive(Args)]
pub(crate) struct Common {
    /// The form of the output
    #[arg(long, global = true, value_enum, default_value = "table", help_heading = "Output")]
    pub format: Format,
    /// The most rows in a table or list; 0 for all [default: 10]
    #[arg(long, global = true, value_name = "N", help_heading = "Output")]
    pub top: Option<usize>,
    /// The columns to fit; 0 for no limit [default: the terminal's, or 80]
    #[arg(long, global = true, value_name = "N", help_heading = "Output")]
    pub width: Option<usize>,
    /// When to colour the output
    #[arg(
        long,
        global = true,
        value_enum,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Output"
    )]
    pub color: clap::ColorChoice,
    /// The size of a cache line [default: the target's]
    #[arg(
        short = 'c',
        long = "cacheline_size",
        alias = "cacheline-size",
        global = true,
        value_name = "BYTES",
        value_parser = clap::value_parser!(u64).range(1..),
        help_heading = "Reading"
    )]
    pub cache_line: Option<u64>,
    /// The rules to use in place of those that the file names
    #[arg(long, global = true, help_heading = "Reading")]
    pub abi: Option<Abi>,
    /// Another folder to look for debug files in
    #[arg(long = "debug-dir", global = true, value_name = "DIR", help_heading = "Reading")]
    pub debug_dirs: Vec<PathBuf>,
    /// The settings [default: ./holes.toml, if it is there]
    #[arg(long, global = true, value_name = "PATH", help_heading = "Reading")]
    pub config: Option<PathBuf>,
    /// The number of threads [default: one for each core]
    #[arg(
        short,
        long,
        global = true,
        value_name = "N",
        value_parser = clap::value_parser!(u16).range(1..=1024),
        help_heading = "Reading"
    )]
    pub jobs: Option<u16>,
}

// The options that choose types, which the listing and `verify` share.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Choosing types")]
pub(crate) struct Selection {
    /// Show these types: tags, typedefs or globs, separated by commas
    #[arg(short = 'C', long = "class_name", aliases = ["class-name", "type"], value_name = "TYPE")]
    pub types: Vec<String>,
    /// Only names that match
    #[arg(long = "name", value_name = "GLOB")]
    pub names: Vec<String>,
    /// Only types declared in a path that contains or matches this
    #[arg(long = "source", value_name = "GLOB")]
    pub sources: Vec<String>,
    /// Only types at least this large
    #[arg(long, value_name = "BYTES", value_parser = number)]
    pub min_size: Option<u64>,
    /// Only types with at least this much padding
    #[arg(long, value_name = "BYTES", value_parser = number)]
    pub min_padding: Option<u64>,
    /// Only names that start with this
    #[arg(short = 'y', long = "prefix_filter", alias = "prefix-filter", value_name = "PREFIX")]
    pub prefixes: Vec<String>,
    /// Leave out names that start with this
    #[arg(short = 'x', long = "exclude", value_name = "PREFIX")]
    pub excluded: Vec<String>,
    /// Only types with at least this many gaps between members
    #[arg(short = 'H', long, value_name = "N")]
    pub holes: Option<usize>,
    /// Only types with at least this many holes in bitfields' units
    #[arg(short = 'B', long = "bit_holes", alias = "bit-holes", value_name = "N")]
    pub bit_holes: Option<usize>,
    /// Only structs and classes
    #[arg(long, conflicts_with = "unions")]
    pub structs: bool,
    /// Only unions
    #[arg(long)]
    pub unions: bool,
    /// The types that hold this one by value
    #[arg(short = 'i', long, value_name = "TYPE")]
    pub contains: Option<String>,
    /// The members that point to this type
    #[arg(short = 'f', long = "find_pointers_to", alias = "find-pointers-to", value_name = "TYPE")]
    pub pointers_to: Option<String>,
}

// The options of `holes FILE...` without a command.
#[derive(Args, Default, PartialEq)]
pub(crate) struct ListArgs {
    /// Executables, libraries, object files or archives built with -g
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
    /// Show every layout
    #[arg(long)]
    pub all: bool,
    /// The order of the types [default: freed, or name for whole listings]
    #[arg(long, value_enum, value_name = "KEY")]
    pub sort: Option<SortKey>,

    /// Show the smallest order
    #[arg(short = 'R', long = "reorganize", alias = "reorder", help_heading = "Questions")]
    pub reorder: bool,
    /// Leave the first N members where they are
    #[arg(long, value_name = "N", help_heading = "Questions")]
    pub keep_first: Option<usize>,
    /// Add instances on the heap or in pools
    #[arg(long = "count", value_name = "TYPE=N", value_parser = count, help_heading = "Questions")]
    pub counts: Vec<(String, u64)>,
    /// Lay the declarations out for other targets: ABI names or triples, separated by commas
    #[arg(long = "as", value_name = "ABI", value_delimiter = ',', help_heading = "Questions")]
    pub targets: Vec<Abi>,
    /// Lay the declarations out under #pragma pack(N)
    #[arg(long, value_name = "N", value_parser = pack, help_heading = "Questions")]
    pub pack: Option<Align>,
    /// Name the member at this offset of the -C type
    #[arg(
        long,
        value_name = "OFFSET",
        value_parser = number,
        requires = "types",
        conflicts_with_all = ["reorder", "sizes", "packable", "asserts"],
        help_heading = "Questions"
    )]
    pub at: Option<u64>,

    /// List name, size and number of gaps, separated by tabs
    #[arg(short, long, conflicts_with = "packable", help_heading = "Output")]
    pub sizes: bool,
    /// List name, size, best size and saving, separated by tabs
    #[arg(short = 'P', long, help_heading = "Output")]
    pub packable: bool,
    /// Write out nested types
    #[arg(
        short = 'E',
        long = "expand_types",
        aliases = ["expand-types", "expand"],
        help_heading = "Output"
    )]
    pub expand: bool,
    /// Write offsets and sizes in hexadecimal
    #[arg(long, help_heading = "Output")]
    pub hex: bool,
    /// With --format c, write assertions of size, alignment and offsets
    #[arg(long, conflicts_with = "reorder", help_heading = "Output")]
    pub asserts: bool,

    // These two are accepted and ignored, so that command lines written for pahole still work.
    /// What pahole must be asked for and holes always does.
    #[arg(
        short = 'a',
        short_aliases = ['A', 'I'],
        long = "anon_include",
        aliases = ["nested_anon_include", "show_decl_info"],
        action = clap::ArgAction::Count,
        hide = true
    )]
    always: u8,
    #[arg(short = 'F', long = "format_path", value_parser = ["dwarf"], hide = true)]
    debug_format: Option<String>,
}

#[derive(Args)]
pub(crate) struct VerifyArgs {
    /// Executables, libraries, object files or archives built with -g
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Also fail on unexplained layouts and on warnings
    #[arg(long)]
    pub strict: bool,
    /// List the notes too
    #[arg(long)]
    pub notes: bool,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub(crate) struct SnapshotArgs {
    /// Executables, libraries, object files or archives built with -g
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Where to write it; - for standard output
    #[arg(short, long, value_name = "PATH", default_value = super::LOCK_FILE)]
    pub output: PathBuf,
}

#[derive(Args)]
pub(crate) struct DiffArgs {
    /// A binary or a snapshot
    pub old: PathBuf,
    /// A binary or a snapshot
    pub new: PathBuf,
}

#[derive(Args)]
pub(crate) struct CheckArgs {
    /// Executables, libraries, object files or archives built with -g
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The snapshot or binary to compare with [default: the one in holes.toml]
    #[arg(long, value_name = "OLD")]
    pub baseline: Option<PathBuf>,
    /// Accept the changes: write this build to the baseline
    #[arg(long)]
    pub update: bool,
}

/// Parses `1480` or `0x5c8`.
fn number(text: &str) -> Result<u64, String> {
    let parsed = text
        .to_lowercase()
        .strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.map_err(|_| "give a decimal number, or a hexadecimal one after 0x".into())
}

/// Parses the `TYPE=N` of `--count`.
fn count(text: &str) -> Result<(String, u64), String> {
    let (name, count) =
        text.rsplit_once('=').ok_or("give a type and a number, as in tcp_pcb=32")?;
    Ok((name.to_owned(), number(count)?))
}

/// Parses the N of `#pragma pack(N)`.
fn pack(text: &str) -> Result<Align, String> {
    Align::new(number(text)?)
        .filter(|align| align.bytes() <= 16)
        .ok_or("give 1, 2, 4, 8 or 16".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_decimal_or_hexadecimal() {
        assert_eq!(["010", "0x10", "0XfF"].map(number), [Ok(10), Ok(16), Ok(255)]);
        for text in ["", "0x", "ff", "-1", "1k"] {
            assert!(number(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_count_follows_the_last_equals_sign() {
        assert_eq!(count("Tag<'='>=0x20"), Ok(("Tag<'='>".into(), 32)));
        assert!(count("tcp_pcb").is_err());
    }
}
