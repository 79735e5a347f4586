//! Data flows one way: a module uses only those before it.

use std::path::Path;

use crate::support::ROOT;

const LAYERS: [&str; 10] =
    ["units", "text", "abi", "model", "load", "analysis", "compare", "gate", "report", "cli"];

fn sources(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path.with_extension("rs")).unwrap_or_default(),
    }
}

#[test]
fn no_module_uses_a_later_one() {
    for (index, layer) in LAYERS.iter().enumerate() {
        let text = sources(&Path::new(ROOT).join("src").join(layer));
        assert!(!text.is_empty(), "{layer}");
        for later in &LAYERS[index + 1..] {
            assert!(!text.contains(&format!("crate::{later}")), "{layer} uses {later}");
        }
        assert_eq!(text.contains("gimli::"), *layer == "load", "{layer}");
    }
}
