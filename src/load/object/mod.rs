//! From a path to the bytes of its debug sections. Nothing here reads DWARF.
//!
//! A file is mapped (`map`) and split into the object files that it holds (`container`). Each is
//! parsed (`binary`), and its header gives the target (`machine`); if it cannot be parsed,
//! `recognise` says what it is instead. Debug information kept in another file is found by
//! `locate`. A section is then borrowed from the mapping, unless it must be decompressed
//! (`inflate`) or patched (`relocate`). `addresses` and `image` tell where the static data lies.

mod addresses;
mod binary;
mod container;
mod image;
mod inflate;
mod locate;
mod machine;
mod map;
mod recognise;
mod relocate;

pub(crate) use addresses::Address;
pub(crate) use binary::{Binary, DebugSection};
pub(crate) use container::{ObjectFile, object_files, resolve_bundle};
pub(crate) use image::Image;
pub(crate) use inflate::Inflater;
pub(crate) use locate::{DebugSearch, Found};
pub(crate) use map::{Bytes, Mapped};
pub(crate) use relocate::number_in;
