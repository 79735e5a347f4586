//! Finding a build's source files in the git checkout around the working directory.
//!
//! Code scanning wants paths relative to the root of the repository. The binary may have been built
//! in another place, such as a container, so its paths are matched against what is on the disk.

use std::path::{Component, Path, PathBuf};

/// The repository that holes is being run in.
pub(crate) struct Checkout {
    root: PathBuf,
    working_directory: PathBuf,
}

impl Checkout {
    /// The checkout whose root is the nearest folder with a `.git`, at or above the working
    /// directory. If there is none, the working directory is the root.
    pub(crate) fn around_here() -> Checkout {
        let here = std::env::current_dir().unwrap_or_default();
        let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        Checkout { root: root.to_owned(), working_directory: here }
    }

    /// A source file's path relative to the root.
    ///
    /// A `path` outside the checkout is matched by its longest tail that exists here:
    /// `/build/app/main.c` may be found as `app/main.c`. Failing that, the answer is `built_as`,
    /// the path that the compiler was given, if that is relative and does not start with `..`.
    pub(crate) fn source(&self, path: &Path, built_as: &str) -> Option<PathBuf> {
        let steps: Vec<_> =
            path.components().filter(|step| matches!(step, Component::Normal(_))).collect();
        let tails = (0..steps.len()).map(|skip| steps[skip..].iter().collect::<PathBuf>());
        let mut candidates = tails
            .flat_map(|tail| [self.working_directory.join(&tail), self.root.join(tail)])
            .filter(|file| file.is_file());
        let found = Some(path.to_owned())
            .filter(|path| path.starts_with(&self.root))
            .or_else(|| candidates.next());
        let as_built = || {
            Some(PathBuf::from(built_as))
                .filter(|path| path.is_relative() && !path.starts_with(".."))
        };
        found
            .and_then(|file| Some(file.strip_prefix(&self.root).ok()?.to_owned()))
            .or_else(as_built)
    }

    /// The path, relative to the root, of a file that the user named. For a file that is not found
    /// in the checkout, just its name.
    pub(crate) fn named(&self, path: &Path) -> PathBuf {
        let real = self.working_directory.join(path).canonicalize().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.source(&real, &name).unwrap_or_default()
    }
}
