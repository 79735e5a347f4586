//! Lists the RAM that reordering each type would free.
//!
//! Try it with `cargo run --example wasted_ram -- testdata/firmware.elf`.

use holes::analysis::{Audit, Settings, Sort};

fn main() -> Result<(), holes::LoadError> {
    let files: Vec<String> = std::env::args().skip(1).collect();
    let program = holes::load(&files, &Default::default())?;
    program.problems.iter().for_each(|problem| eprintln!("{problem}"));

    let audit = Audit::new(&program, Settings::default());
    let mut records: Vec<_> =
        program.record_ids().filter(|&id| audit.cost(id).freed.ram > 0).collect();
    audit.sort(&mut records, Sort::Freed);
    for id in records {
        let order = audit.layouts().field_names(id, audit.order(id).unwrap_or_default());
        println!(
            "{:>8} bytes  {}: {}",
            audit.cost(id).freed.ram,
            program[id].name,
            order.join(", ")
        );
    }
    Ok(())
}
