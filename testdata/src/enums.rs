//! Rust's enums, unsized types and orders.
#![no_std]
#![allow(dead_code)]

pub enum Tagged { Small(u8), Big(u64), Unit }
pub enum Niche { Full(u32, u16, u8, bool), A, B }
pub enum Huge { Value(core::num::NonZeroU128), Nothing }
pub enum Lopsided { Ping, Byte(u8), Frame([u8; 500]) }
pub struct Shuffled { a: u8, b: u64, c: u16 }
#[repr(C)]
pub struct Ordered { a: u8, b: u64, none: (), c: u16 }
#[repr(C)]
pub struct Packet<T: ?Sized> { length: u32, kind: u8, body: T }

pub struct Calls<F> { count: u32, pointer: fn(), item: F }

#[unsafe(no_mangle)]
pub fn calls(pointer: fn()) -> u32 {
    core::hint::black_box(&Calls { count: 1, pointer, item: calls }).count
}

#[unsafe(no_mangle)]
pub fn entry(_: &Tagged, _: &Niche, _: &Huge, _: &Lopsided, _: &Shuffled, _: &Ordered, _: &Packet<[u16]>) {}

/// As `answers.h` does for C.
const fn answer(text: &str, a: usize, b: usize) -> [u8; 72] {
    let mut bytes = [0; 72];
    bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
    bytes.split_at_mut(64).1.copy_from_slice(&((a as u64) << 32 | b as u64).to_be_bytes());
    bytes
}

macro_rules! size {
    ($name:ident) => { answer(concat!("@answer size enums::", stringify!($name)), size_of::<$name>(), align_of::<$name>()) };
}

#[unsafe(no_mangle)]
pub static ANSWERS: [[u8; 72]; 8] = [
    size!(Tagged), size!(Niche), size!(Huge), size!(Lopsided), size!(Shuffled), size!(Ordered),
    answer("@answer member enums::Shuffled a", core::mem::offset_of!(Shuffled, a), 1),
    answer("@answer member enums::Ordered none", core::mem::offset_of!(Ordered, none), 0),
];
