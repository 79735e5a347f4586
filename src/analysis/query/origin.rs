//! Telling the toolchain's types, which the user cannot edit, from the program's own.
//!
//! The debug information does not say who owns a type. It is guessed from the path of the header in
//! C and C++, and from the namespace, crate or package in the name.

use crate::model::{Language, Program, RecordId};

/// Parts of paths that mark a header or source of the toolchain.
const FOLDERS: [&str; 17] = [
    "/usr/include/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/gcc-cross/",
    "/lib/clang/",
    "-none-eabi/include/",
    "-elf/include/",
    "-linux-gnu/include/",
    "-linux-gnueabihf/include/",
    "/avr/include/",
    "/mingw-w64/include/",
    "/mingw-w64-crt/",
    "-w64-mingw32/include/",
    "/newlib/",
    "/picolibc/",
    "/libgcc/",
    "/libstdc++-v3/",
];
const CPP_SCOPES: [&str; 3] = ["std::", "__gnu_", "__cxxabiv1::"];
const RUST_CRATES: [&str; 4] = ["std::", "core::", "alloc::", "std_detect::"];
/// The first path element of each package of Go's standard library, then the prefixes of the types
/// that Go's compiler makes up.
const GO_PACKAGES: &str = "\
    archive bufio bytes cmp compress container context crypto database debug embed encoding \
    errors expvar flag fmt go hash html image index internal io iter log maps math mime net os \
    path plugin reflect regexp runtime slices sort strconv strings sync syscall testing text \
    time unicode unique unsafe vendor weak struct noalg map string";

/// Whether a record comes from the C library, the C++ library, or Rust's or Go's.
pub(crate) fn is_toolchain(program: &Program, id: RecordId) -> bool {
    let record = &program[id];
    let is_in = |scopes: &[&str]| scopes.iter().any(|scope| record.name.starts_with(scope));
    match program[record.unit].language {
        Language::Rust => {
            is_in(&RUST_CRATES) || !record.name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        }
        Language::Go => {
            let package = record.name.split(['.', '/', ' ', '<', '[']).next().unwrap_or("");
            // `go.uber.org/zap` starts like the standard package `go`, but is a domain.
            let is_domain = record.name.split_once('/').is_some_and(|(host, _)| {
                host.starts_with(&format!("{package}.")) && !host.contains(['[', ' '])
            });
            package.is_empty()
                || record.name.contains('<')
                || !is_domain && GO_PACKAGES.split(' ').any(|known| known == package)
        }
        Language::Cpp if is_in(&CPP_SCOPES) => true,
        _ => match record.place.map(|place| &program[place.file]) {
            Some(file) => {
                file.path.ends_with("<built-in>")
                    || FOLDERS.iter().any(|folder| file.path.contains(folder))
            }
            None => record.name.starts_with("__va_list"),
        },
    }
}
