//! Files: mapping, containers, debug-file lookup, decompression and relocation. Nothing here reads DWARF.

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

pub use addresses::Address;
pub use binary::{Binary, DebugSection};
pub use container::{ObjectFile, object_files, resolve_bundle};

pub use image::Image;
pub use inflate::Inflater;
pub use locate::{DebugSearch, Found};
pub use map::{Bytes, Mapped};
pub(crate) use relocate::number_in;
