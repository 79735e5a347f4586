//! Typedefs whose meaning the C standard or the Linux kernel fixes (C11 7.19 and 7.20.1).
//!
//! A C library builds `uint64_t` from whichever type has 64 bits on its target. So the name says
//! what the member would be on another target, and the types under the name do not.

use super::Scalar;
use crate::units::Bits;

/// The kind and size of a typedef that means the same on every target, such as `uint32_t`, `size_t`
/// or Linux's `__le16`. The size is zero where the target decides it.
pub(crate) fn standard_typedef(name: &str) -> Option<(Scalar, Bits)> {
    let name = name.trim_start_matches('_');
    let name = name.strip_prefix("kernel_").unwrap_or(name);
    match name {
        "size_t" | "ssize_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" => {
            return Some((Scalar::Pointer, Bits::ZERO));
        }
        "wchar_t" => return Some((Scalar::WideChar, Bits::ZERO)),
        "intmax_t" | "uintmax_t" => return Some((Scalar::Fixed, Bits::new(64))),
        _ => {}
    }
    let name = name.strip_suffix("_t").unwrap_or(name);
    let width = name.trim_start_matches(|c: char| !c.is_ascii_digit());
    let is_sized = matches!(
        &name[..name.len() - width.len()],
        "int"
            | "uint"
            | "u_int"
            | "int_least"
            | "uint_least"
            | "char"
            | "u"
            | "s"
            | "le"
            | "be"
            | "sum"
    );
    width
        .parse()
        .ok()
        .filter(|bits| is_sized && matches!(bits, 8 | 16 | 32 | 64))
        .map(|bits| (Scalar::Fixed, Bits::new(bits)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sized_typedefs_keep_their_width() {
        for (name, bits) in [
            ("uint32_t", 32),
            ("__int8_t", 8),
            ("u_int64_t", 64),
            ("int_least16_t", 16),
            ("char16_t", 16),
            ("__le32", 32),
            ("s64", 64),
            ("uintmax_t", 64),
        ] {
            assert_eq!(standard_typedef(name), Some((Scalar::Fixed, Bits::new(bits))), "{name}");
        }
    }

    #[test]
    fn sizes_and_differences_follow_the_pointer() {
        for name in ["size_t", "__kernel_ssize_t", "ptrdiff_t", "uintptr_t"] {
            assert_eq!(standard_typedef(name), Some((Scalar::Pointer, Bits::ZERO)), "{name}");
        }
    }

    #[test]
    fn other_names_with_digits_are_not_standard() {
        for name in ["int_fast16_t", "uint24_t", "crc32_t", "uint8x8_t", "32", "u", ""] {
            assert_eq!(standard_typedef(name), None, "{name}");
        }
    }
}
