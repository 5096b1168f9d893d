//! Reads a descriptor from its bytes. The source is LLVM's `AMDHSAKernelDescriptor.h`.

use crate::descriptor::{Descriptor, Field};
use lanesmith_isa::{Features, Target};

/// The numbers of the 32-bit words that hold several fields.
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

/// Each field that is stored as it is written: its word, its lowest bit and its width.
const PLACES: [(Field, usize, u32, u32); 42] = [
    (Field::GroupSegmentFixedSize, 0, 0, 32),
    (Field::PrivateSegmentFixedSize, 1, 0, 32),
    (Field::KernargSize, 2, 0, 32),
    (Field::SharedVgprCount, RSRC3, 0, 4),
    (Field::TgSplit, RSRC3, 16, 1),
    (Field::RoundMode32, RSRC1, 12, 2),
    (Field::RoundMode16And64, RSRC1, 14, 2),
    (Field::DenormMode32, RSRC1, 16, 2),
    (Field::DenormMode16And64, RSRC1, 18, 2),
    (Field::Dx10Clamp, RSRC1, 21, 1),
    (Field::RoundRobinScheduling, RSRC1, 21, 1),
    (Field::IeeeMode, RSRC1, 23, 1),
    (Field::Fp16Overflow, RSRC1, 26, 1),
    (Field::WorkgroupProcessorMode, RSRC1, 29, 1),
    (Field::MemoryOrdered, RSRC1, 30, 1),
    (Field::ForwardProgress, RSRC1, 31, 1),
    (Field::EnablePrivateSegment, RSRC2, 0, 1),
    (Field::PrivateSegmentWavefrontOffset, RSRC2, 0, 1),
    (Field::UserSgprCount, RSRC2, 1, 5),
    (Field::WorkgroupIdX, RSRC2, 7, 1),
    (Field::WorkgroupIdY, RSRC2, 8, 1),
    (Field::WorkgroupIdZ, RSRC2, 9, 1),
    (Field::WorkgroupInfo, RSRC2, 10, 1),
    (Field::WorkitemId, RSRC2, 11, 2),
    (Field::TrapInvalid, RSRC2, 24, 1),
    (Field::TrapDenormal, RSRC2, 25, 1),
    (Field::TrapDivideByZero, RSRC2, 26, 1),
    (Field::TrapOverflow, RSRC2, 27, 1),
    (Field::TrapUnderflow, RSRC2, 28, 1),
    (Field::TrapInexact, RSRC2, 29, 1),
    (Field::TrapIntegerDivideByZero, RSRC2, 30, 1),
    (Field::PrivateSegmentBuffer, PROPERTIES, 0, 1),
    (Field::DispatchPtr, PROPERTIES, 1, 1),
    (Field::QueuePtr, PROPERTIES, 2, 1),
    (Field::KernargSegmentPtr, PROPERTIES, 3, 1),
    (Field::DispatchId, PROPERTIES, 4, 1),
    (Field::FlatScratchInit, PROPERTIES, 5, 1),
    (Field::PrivateSegmentSize, PROPERTIES, 6, 1),
    (Field::WavefrontSize32, PROPERTIES, 10, 1),
    (Field::UsesDynamicStack, PROPERTIES, 11, 1),
    (Field::KernargPreloadLength, PROPERTIES, 16, 7),
    (Field::KernargPreloadOffset, PROPERTIES, 23, 9),
];

impl Descriptor {
    /// The descriptor, and the distance from it to its kernel. The bytes count registers in blocks, and do not tell the
    /// reserved SGPRs from the others, so each count here is the most that the bytes allow.
    pub fn unpack(kernel: &str, bytes: &[u8; 64], target: &Target) -> (Self, i64) {
        let word = |number: usize| u32::from_le_bytes(bytes.as_chunks().0[number]);
        let bits = |number, low: u32, width: u32| word(number) >> low & u32::MAX >> (32 - width);
        let mut descriptor = Self::new(kernel);
        let stored = PLACES.map(|(field, number, low, width)| (field, bits(number, low, width)));
        let is_wave32 = target.has(Features::GFX10_UP) && bits(PROPERTIES, 10, 1) == 1;
        let vector_block = if is_wave32 || target.has(Features::GFX90A) { 8 } else { 4 };
        // From gfx10 on, a wave always has all its SGPRs.
        let scalars = if target.has(Features::GFX10_UP) { u32::MAX } else { 8 * (bits(RSRC1, 6, 4) + 1) };
        let scaled = [
            (Field::NextFreeVgpr, vector_block * (bits(RSRC1, 0, 6) + 1)),
            (Field::NextFreeSgpr, scalars.min(target.scalar_registers().into())),
            (Field::AccumOffset, 4 * (bits(RSRC3, 0, 6) + 1)),
            (Field::InstPrefSize, bits(RSRC3, 4, if target.has(Features::GFX12) { 8 } else { 6 })),
        ];
        descriptor.set(
            stored.into_iter().chain(scaled).map(|(field, value)| (field, field.exists_on(target).then_some(value))),
        );
        (descriptor, i64::from_le_bytes(bytes.as_chunks().0[2]))
    }
}
