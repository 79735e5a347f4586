//! Prints the seconds that one thread takes to inflate a file's `.debug_info`, which holes cannot
//! beat: a zlib stream cannot be split. Run it as `cargo bench --bench inflate -- FILE`.

use std::time::Instant;

use anyhow::{Context, Result};
use object::{Object, ObjectSection};

fn main() -> Result<()> {
    let path = std::env::args()
        .nth(1)
        .filter(|word| word != "--bench")
        .context("name a file with zlib sections")?;
    let bytes = std::fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    let packed = file
        .section_by_name(".debug_info")
        .context("it has no .debug_info")?
        .compressed_data()?
        .data;
    let mut inflated =
        std::io::BufReader::with_capacity(1 << 20, flate2::bufread::ZlibDecoder::new(packed));
    let started = Instant::now();
    std::io::copy(&mut inflated, &mut std::io::sink())?;
    println!("{:.3}", started.elapsed().as_secs_f64());
    Ok(())
}
