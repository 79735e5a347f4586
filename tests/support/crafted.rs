//! DWARF that no compiler writes, in the smallest ELF file that holds it.

/// The abbreviation codes, after the unit's own. Names are inline, and numbers and references take
/// 4 bytes.
const ABBREVIATIONS: &[u8] = &[
    // The unit: its language, and a flag past the vendors' range.
    1, 0x11, 1, 0x13, 0x0b, 0xff, 0xff, 0x01, 0x19, 0, 0, //
    2, 0x24, 0, 0x03, 0x08, 0x0b, 0x06, 0, 0, // a scalar: name, size
    3, 0x13, 1, 0x03, 0x08, 0x0b, 0x06, 0, 0, // a struct: name, size
    4, 0x0d, 0, 0x03, 0x08, 0x49, 0x13, 0x38, 0x06, 0, 0, // a member: name, type, offset
    5, 0x16, 0, 0x03, 0x08, 0x49, 0x13, 0, 0, // a typedef: name, type
    6, 0x01, 1, 0x49, 0x13, 0, 0, // an array: type
    7, 0x21, 0, 0x37, 0x07, 0, 0, // its bound, in 8 bytes
    8, 0x13, 1, 0x0b, 0x06, 0, 0, // a struct without a name: size
    9, 0x04, 0, 0x03, 0x08, 0x0b, 0x06, 0x49, 0x13, 0,
    0, // an enum: name, size, underlying type
    10, 0x01, 1, 0x49, 0x13, 0x87, 0x42, 0x19, 0, 0, // a vector: type
    0,
];

/// One unit of C. Each method returns the offset of the entry that it adds.
pub struct Unit(Vec<u8>);

impl Unit {
    pub fn new() -> Unit {
        Unit(vec![0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 1, 1])
    }

    /// The offset of the next entry.
    pub fn next(&self) -> u32 {
        self.0.len() as u32
    }

    fn entry(&mut self, code: u8, name: Option<&str>, numbers: &[u32]) -> u32 {
        let offset = self.next();
        self.0.push(code);
        self.0.extend(name.iter().flat_map(|name| name.bytes().chain([0])));
        self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        offset
    }

    pub fn scalar(&mut self, name: &str, size: u32) -> u32 {
        self.entry(2, Some(name), &[size])
    }

    /// Each member is a name, a type and an offset.
    pub fn record(&mut self, name: &str, size: u32, members: &[(&str, u32, u32)]) -> u32 {
        let offset = if name.is_empty() {
            self.entry(8, None, &[size])
        } else {
            self.entry(3, Some(name), &[size])
        };
        members.iter().for_each(|&(name, ty, offset)| _ = self.entry(4, Some(name), &[ty, offset]));
        self.0.push(0);
        offset
    }

    pub fn enumeration(&mut self, name: &str, size: u32, underlying: u32) -> u32 {
        self.entry(9, Some(name), &[size, underlying])
    }

    pub fn typedef(&mut self, name: &str, ty: u32) -> u32 {
        self.entry(5, Some(name), &[ty])
    }

    pub fn array(&mut self, ty: u32, count: u64) -> u32 {
        self.repeated(6, ty, count)
    }

    pub fn vector(&mut self, ty: u32, count: u64) -> u32 {
        self.repeated(10, ty, count)
    }

    fn repeated(&mut self, code: u8, ty: u32, count: u64) -> u32 {
        let offset = self.entry(code, None, &[ty]);
        self.entry(7, None, &[count as u32, (count >> 32) as u32]);
        self.0.push(0);
        offset
    }

    pub fn bytes(mut self) -> Vec<u8> {
        self.0.push(0);
        let length = self.next() - 4;
        self.0[..4].copy_from_slice(&length.to_le_bytes());
        self.0
    }

    pub fn file(self) -> Vec<u8> {
        elf(&self.bytes(), false)
    }
}

/// An x86-64 program with this `.debug_info`, which may start with a compression header.
pub fn elf(info: &[u8], compressed: bool) -> Vec<u8> {
    const NAMES: &[u8] = b"\0.debug_info\0.debug_abbrev\0.shstrtab\0";
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x3e\0\x01\0\0\0".to_vec();
    file.extend([0u64, 0, 64].iter().flat_map(|number| number.to_le_bytes()));
    file.extend([0u16, 0, 64, 0, 0, 64, 4, 3].iter().flat_map(|number| number.to_le_bytes()));
    file.resize(128, 0);
    let mut offset = 64 * 5;
    for (name, kind, flags, bytes) in [
        (1u64, 1u64, u64::from(compressed) << 11, info),
        (13, 1, 0, ABBREVIATIONS),
        (27, 3, 0, NAMES),
    ] {
        file.extend(
            [name | kind << 32, flags, 0, offset, bytes.len() as u64, 0, 1, 0]
                .iter()
                .flat_map(|number| number.to_le_bytes()),
        );
        offset += bytes.len() as u64;
    }
    [&file, info, ABBREVIATIONS, NAMES].concat()
}
