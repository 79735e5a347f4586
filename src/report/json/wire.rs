//! The shape of the JSON output, which scripts rely on.
//!
//! These structs mirror the model's instead of serialising it, so that a refactoring cannot change
//! the output by accident. Their doc comments become the descriptions in `holes generate schema`,
//! line breaks included, so editing one changes the output.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

/// The output of holes. Sizes are in bytes unless the key says bits, and an unknown value is null.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Document<'a> {
    /// The version of this format. Keys may be added within a version.
    pub schema: u32,
    /// The files read.
    pub inputs: Vec<Input<'a>>,
    /// The rules that the layouts are predicted under, with --as or --pack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted_for: Option<String>,
    /// The static data.
    pub totals: Totals,
    /// For diff and check, the static data of the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_totals: Option<Totals>,
    /// How many types have each verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts: Option<BTreeMap<&'static str, u64>>,
    /// What could not be read. If there is any, the exit status is 2.
    pub problems: Vec<String>,
    /// What verify or the gate found.
    pub findings: Vec<Finding<'a>>,
    /// For diff and check, the types that differ, root causes first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change<'a>>>,
    /// For diff and check, the variables that differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable_changes: Option<Vec<VariableChange<'a>>>,
    // This must stay the last field: the types are streamed in after the rest has been written.
    /// The types selected.
    pub types: Vec<Type<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Input<'a> {
    pub path: &'a str,
    /// The name that --as takes, or null for an unknown machine.
    pub abi: Option<&'a str>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Totals {
    /// Writable static data, thread-locals once.
    pub ram: Memory,
    /// Static data stored in the image.
    pub rom: Memory,
    /// What reordering frees in the instances given by --count and `[counts]`.
    pub heap_freed: Option<u64>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Memory {
    pub size: u64,
    pub padding: u64,
    /// With every suggestion applied at once.
    pub freed: Option<u64>,
    /// The part of size that has no type information.
    pub untyped: Option<u64>,
    /// The bytes between variables, which size leaves out.
    pub fill: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Source<'a> {
    pub file: &'a str,
    pub line: u32,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Type<'a> {
    /// Tells it from its namesakes within this output.
    pub id: u32,
    /// The qualified tag, else the typedef, else a description such as packet.header.
    pub name: &'a str,
    /// The other typedefs of it.
    pub aliases: Vec<String>,
    /// struct, class, union, or enum for a Rust enum.
    pub kind: &'static str,
    pub source: Option<Source<'a>>,
    /// Whether it comes from the toolchain's own libraries.
    pub toolchain: bool,
    pub size: Option<u64>,
    pub align: Option<u64>,
    /// The whole bytes that no member touches. For an incomplete type, those that are known.
    pub padding: Option<u64>,
    pub unused_bits: Option<u64>,
    /// The padding inside its members.
    pub nested_padding: Option<u64>,
    pub members: Vec<Member<'a>>,
    pub variants: Vec<Variant<'a>>,
    pub holes: Vec<Hole>,
    pub rule: Assessment<'a>,
    /// Null when no order is smaller, or none is suggested.
    pub best: Option<Best>,
    pub cost: Cost<'a>,
    /// With several --as targets, the layout on each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predictions: Option<Vec<Prediction>>,
    /// With --at, what lies there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Vec<Hit>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Member<'a> {
    /// Empty for a base or an anonymous member.
    pub name: &'a str,
    #[serde(rename = "type")]
    pub ty: String,
    /// field, base, virtual_base, vptr or tag.
    pub role: &'static str,
    /// From the record's start, in memory order.
    pub bit_offset: Option<u64>,
    pub bit_size: Option<u64>,
    pub bitfield: bool,
    /// The id of the type that it holds by value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Variant<'a> {
    pub name: &'a str,
    #[schemars(description = "The tag's value in decimal, which may need 128 bits. \
                              Null for the variant whose data holds a niche tag.")]
    pub discriminant: Option<String>,
    /// The bytes of its fields.
    pub size: u64,
    /// The bytes of the enum that it leaves unused.
    pub padding: u64,
    /// Whether it is much larger than every other variant.
    pub dominant: bool,
    pub members: Vec<Member<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Hole {
    pub bit_offset: u64,
    pub bit_size: u64,
    /// gap, tail, or bits for less than a byte.
    pub kind: &'static str,
    pub why: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Rule")]
pub(crate) struct Assessment<'a> {
    /// natural, inferred, unexplained, mismatch, unspecified, incomplete or unchecked.
    pub verdict: &'static str,
    pub assumes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Best {
    pub size: u64,
    /// The names of the fields.
    pub order: Vec<String>,
    /// Whether no order is smaller.
    pub proven: bool,
    pub moves: Vec<String>,
    /// Where each of members then lies.
    pub bit_offsets: Vec<Option<u64>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Cost<'a> {
    /// In static variables.
    pub instances: u64,
    /// Those of them in RAM.
    pub ram_instances: u64,
    pub ram_freed: u64,
    pub rom_freed: u64,
    /// Within the instances given by --count and `[counts]`.
    pub heap_instances: u64,
    pub heap_freed: u64,
    /// The variables that hold it, the fullest first.
    pub variables: Vec<Variable<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    pub instances: u64,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Prediction {
    pub target: String,
    pub size: Option<u64>,
    pub align: Option<u64>,
    /// Where each of members lies there.
    pub bit_offsets: Vec<Option<u64>>,
    /// Why it differs from the layout as built.
    pub causes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Hit {
    /// The member, or for padding the record that it is in.
    pub path: String,
    /// How far into the member the offset lies.
    pub offset: u64,
    /// Null for padding.
    #[serde(rename = "type")]
    pub ty: Option<String>,
    /// As the table shows it.
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Finding<'a> {
    pub code: &'static str,
    /// error, warning or note.
    pub level: &'static str,
    #[serde(rename = "type")]
    pub ty: Option<&'a str>,
    pub message: &'a str,
    pub remedy: &'a str,
    pub source: Option<Source<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Change<'a> {
    pub name: &'a str,
    /// changed, added or removed.
    pub kind: &'static str,
    pub old_size: Option<u64>,
    pub new_size: Option<u64>,
    /// The root causes, however deep. Empty where only its own declaration changed.
    pub caused_by: &'a [&'a str],
    /// What changed in its own declaration.
    pub edits: &'a [String],
    /// The smallest size of the new declaration, if that is smaller.
    pub best_size: Option<u64>,
    pub best_order: Option<&'a [String]>,
    pub source: Option<Source<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct VariableChange<'a> {
    pub name: &'a str,
    pub old_size: Option<u64>,
    pub new_size: Option<u64>,
    /// RAM, ROM or RAM+ROM.
    pub storage: &'a str,
    pub caused_by: &'a [&'a str],
}
