//! A file laid out in memory, as the assembler, the linker and the loader would leave it.

use crate::descriptor::Descriptor;
use crate::metadata::KernelMetadata;
use lanesmith_isa::{Statement, SyntaxError, Target};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Image {
    /// In the order of their addresses. Where code would run into data or off its section, the next entry is an error.
    pub code: Vec<Placed>,
    /// The data that a kernel may read, with its relocations applied, in the order of its addresses. Instructions,
    /// descriptors and pointers to undefined symbols are left out, so a section may come in several pieces.
    pub data: Vec<DataSection>,
    pub kernels: Vec<ImageKernel>,
}

/// An instruction at its address.
#[derive(Clone, Debug)]
pub struct Placed {
    pub address: u64,
    pub line: u32,
    /// With a constant in place of any symbol. An error stops a wave only if it gets there.
    pub statement: Result<Statement, SyntaxError>,
    /// For a branch or call to a label or an offset, the index of its target in [`Image::code`].
    pub destination: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct DataSection {
    pub name: String,
    pub address: u64,
    pub bytes: Vec<u8>,
    pub is_writable: bool,
}

impl DataSection {
    /// The runs of bytes that lie between the holes, which are offsets.
    pub fn without(self, mut holes: Vec<Range<u64>>) -> Vec<Self> {
        if holes.is_empty() {
            return Vec::from_iter((!self.bytes.is_empty()).then_some(self));
        }
        holes.sort_unstable_by_key(|hole| hole.start);
        let starts = [0].into_iter().chain(holes.iter().map(|hole| hole.end));
        let ends = holes.iter().map(|hole| hole.start).chain([self.bytes.len() as u64]);
        let run = |(start, end): (u64, u64)| Self {
            name: self.name.clone(),
            address: self.address + start,
            bytes: self.bytes[start as usize..end as usize].to_vec(),
            is_writable: self.is_writable,
        };
        starts.zip(ends).filter(|(start, end)| start < end).map(run).collect()
    }
}

#[derive(Clone, Debug)]
pub struct ImageKernel {
    pub name: String,
    /// The index of its first instruction in [`Image::code`].
    pub entry: usize,
    /// The processor, with the kernel's wave size.
    pub target: Target,
    /// Every field that the processor has is a number: expressions are evaluated, and the assembler's defaults filled in.
    pub descriptor: Result<Descriptor, SyntaxError>,
    pub metadata: Option<KernelMetadata>,
}

impl Image {
    /// Every address of an image lies in the 4 GiB from here.
    pub const BASE: u64 = 1 << 36;
    /// The most bytes that its sections may have together.
    pub const MAX_BYTES: u64 = 1 << 30;
}
