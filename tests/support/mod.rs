//! Running `holes` as a user does, and reading the answers that a compiler left in a binary.
#![allow(dead_code, reason = "each test crate uses a part")]

pub mod crafted;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The path of something in `testdata`.
pub fn data(path: &str) -> String {
    format!("{ROOT}/testdata/{path}")
}

pub fn firmware() -> String {
    data("firmware.elf")
}

/// The files in a folder of `testdata/bin`.
pub fn fixtures(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(data(&format!("bin/{folder}"))).unwrap();
    let mut files: Vec<_> =
        entries.map(|entry| entry.unwrap().path().display().to_string()).collect();
    files.sort();
    files
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn ends(self, status: i32) -> Run {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        let flat = format!("{} {}", self.stdout, self.stderr)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert!(flat.contains(text), "wanted {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Run { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn command(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holes"));
    command.current_dir(folder).env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
    command
}

pub fn holes(args: &[&str]) -> Run {
    run(command(Path::new(ROOT)).args(args))
}

/// Every type of a file that must be read without complaint.
#[track_caller]
pub fn report(file: &str, more: &[&str]) -> Value {
    let run = holes(&[&[file, "--all", "--format", "json"], more].concat()).ends(0);
    assert_eq!(run.stderr, "", "{file}");
    run.json()
}

pub fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no list {key} in {value}"))
}

/// The only item of a list that has a name.
#[track_caller]
pub fn named<'a>(value: &'a Value, list: &str, name: &str) -> &'a Value {
    let found: Vec<_> = items(value, list).iter().filter(|item| item["name"] == name).collect();
    assert_eq!(found.len(), 1, "{name} in {list} of {}", value.get("inputs").unwrap_or(value));
    found[0]
}

/// A folder to work in.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> String {
        self.root().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = PathBuf::from(self.path(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a file of `testdata` in.
    pub fn copy(&self, from: &str, name: &str) -> String {
        self.write(name, std::fs::read(data(from)).unwrap())
    }

    pub fn holes(&self, args: &[&str]) -> Run {
        run(command(self.root()).args(args))
    }

    /// Runs a shell command with `holes` on the path and `testdata` in `$DATA`.
    pub fn shell(&self, script: &str) -> Run {
        let tool = Path::new(env!("CARGO_BIN_EXE_holes")).parent().unwrap();
        let path = format!("{}:{}", tool.display(), std::env::var("PATH").unwrap());
        run(Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.root())
            .env("PATH", path)
            .env("DATA", data("")))
    }
}

/// What `testdata/src/answers.h` made the compiler say.
#[derive(Debug)]
pub enum Answer {
    Size { name: String, size: u64, align: u64 },
    Member { name: String, member: String, bit_offset: u64, bit_size: u64 },
}

pub fn answers(file: &str) -> Vec<Answer> {
    let bytes = std::fs::read(file).unwrap();
    let entries = memchr::memmem::find_iter(&bytes, b"@answer ").map(|at| &bytes[at..]);
    let text = |entry: &[u8]| {
        String::from_utf8(entry[8..memchr::memchr(0, entry).unwrap()].to_vec()).unwrap()
    };
    let mut entries: Vec<(String, &[u8])> = entries.map(|entry| (text(entry), entry)).collect();
    entries.sort_by_key(|(text, _)| !text.starts_with("size "));
    let mut sizes = std::collections::HashMap::new();
    let answer = |(text, entry): (String, &[u8])| {
        let (kind, subject) = text.split_once(' ').unwrap();
        let number =
            |at: usize| u64::from(u32::from_be_bytes(entry[at..at + 4].try_into().unwrap()));
        if kind == "size" {
            sizes.insert(subject.to_owned(), number(64) as usize);
            return Answer::Size { name: subject.into(), size: number(64), align: number(68) };
        }
        let (name, member) = subject.rsplit_once(' ').unwrap();
        let (bit_offset, bit_size) = if kind == "member" {
            (8 * number(64), 8 * number(68))
        } else {
            let is_set = |bit: &usize| {
                entry[64 + bit / 8] >> (if entry[62] == 1 { bit % 8 } else { 7 - bit % 8 }) & 1 == 1
            };
            let set: Vec<usize> = (0..8 * sizes[name]).filter(is_set).collect();
            (set[0] as u64, set.len() as u64)
        };
        Answer::Member { name: name.into(), member: member.into(), bit_offset, bit_size }
    };
    entries.into_iter().map(answer).collect()
}

/// Holds a report to the compiler's answers about the types that `wanted` accepts.
#[track_caller]
pub fn assert_agrees(report: &Value, answers: &[Answer], wanted: impl Fn(&str) -> bool) {
    assert!(!answers.is_empty(), "no answers for {}", report["inputs"]);
    let types: std::collections::HashMap<_, _> =
        items(report, "types").iter().map(|ty| (ty["name"].as_str().unwrap(), ty)).collect();
    for answer in answers {
        let (Answer::Size { name, .. } | Answer::Member { name, .. }) = answer;
        if !wanted(name) {
            continue;
        }
        let ty =
            types.get(name.as_str()).unwrap_or_else(|| panic!("no {name} in {}", report["inputs"]));
        let agrees = match answer {
            Answer::Size { size, .. } => ty["size"] == *size,
            Answer::Member { member, bit_offset, bit_size, .. } => {
                let member = named(ty, "members", member);
                member["bit_offset"] == *bit_offset && member["bit_size"] == *bit_size
            }
        };
        assert!(
            agrees,
            "{} {}: the compiler says {answer:?}, and holes {ty}",
            report["inputs"], report["predicted_for"]
        );
    }
}
