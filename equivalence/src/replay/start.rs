//! A legal state for a wave to start in.

use super::draw::Draw;
use crate::function::Function;
use crate::mismatch::Suspect;
use lanesmith_asm::{Field, Image, ImageKernel, Key, Value, ValueKind};
use lanesmith_emulator::{Argument, Dispatch, Shadowed, WaveStart};
use lanesmith_isa::{Features, Register, Statement, Unit, scratch_descriptor};
use std::ops::Range;

const MAX_ARGUMENT_BYTES: u64 = 4096;
/// For a kernel that does not say how many bytes of arguments it has.
const USUAL_ARGUMENT_BYTES: u32 = 256;
const DYNAMIC_LDS_BYTES: u32 = 1024;
/// No code lies there.
const RETURN_ADDRESS: u64 = 0x7000_0000_1000;
const STACK_POINTER: Register = Register::scalar(32);

pub(super) struct Start {
    pub wave: WaveStart,
    /// An index into the image's code.
    pub entry: usize,
    /// The addresses of the arguments that may hold any value.
    pub free_arguments: Vec<Range<u64>>,
    /// Whether no difference may rest on a register that is not set.
    hides_unset: bool,
    draw: Draw,
}

fn drawn(draw: Draw, addresses: Range<u64>) -> Argument {
    Argument::Value(addresses.map(|address| (draw.word(address & !3, true) >> (address % 4 * 8)) as u8).collect())
}

/// The explicit arguments, and the addresses of those that are passed by value.
fn arguments(kernel: &ImageKernel, draw: Draw) -> Option<(Vec<Argument>, Vec<Range<u64>>)> {
    let (mut arguments, mut free) = (Vec::new(), Vec::new());
    let listed = kernel.metadata.as_ref().map_or(&[][..], |metadata| &metadata.arguments);
    if listed.is_empty() {
        let stated = kernel.descriptor.as_ref().ok()?.get(Field::KernargSize).filter(|&bytes| bytes > 0);
        let end = WaveStart::ARGUMENTS + u64::from(stated.unwrap_or(USUAL_ARGUMENT_BYTES)).min(MAX_ARGUMENT_BYTES);
        free.extend((WaveStart::ARGUMENTS..end).step_by(4).map(|address| address..address + 4));
        arguments.extend(free.iter().map(|addresses| drawn(draw, addresses.clone())));
    }
    for entries in listed {
        let [offset, size] =
            [Key::Offset, Key::Size].map(|key| entries.number(key).filter(|&bytes| bytes <= MAX_ARGUMENT_BYTES));
        let addresses = WaveStart::ARGUMENTS + offset?..WaveStart::ARGUMENTS + offset? + size?;
        arguments.push(match entries.get(Key::ValueKind) {
            Some(Value::Kind(ValueKind::Hidden(_))) => continue,
            Some(Value::Kind(ValueKind::GlobalBuffer)) => {
                Argument::Value(WaveStart::buffer(arguments.len()).to_le_bytes().into())
            }
            Some(Value::Kind(ValueKind::DynamicSharedPointer)) => Argument::Local(DYNAMIC_LDS_BYTES),
            _ => {
                free.push(addresses.clone());
                drawn(draw, addresses)
            }
        });
    }
    Some((arguments, free))
}

/// The group that the kernel requires, or else a whole wave or a part of one.
fn group(kernel: &ImageKernel, draw: Draw) -> Vec<u32> {
    let listed = |key| kernel.metadata.as_ref()?.entries.get(key);
    let most =
        if let Some(&Value::Number(most @ 1..1024)) = listed(Key::MaxFlatWorkgroupSize) { most as u32 } else { 1024 };
    match (listed(Key::ReqdWorkgroupSize), draw.round % 4) {
        (Some(Value::Numbers(sizes)), _) if !sizes.contains(&0) => {
            sizes.iter().map(|&size| size.min(1024) as u32).collect()
        }
        (_, 1) if most >= 16 => vec![4, 2, 2],
        (_, 3) => vec![most.min(13)],
        _ => vec![most.min(kernel.target.wave_size())],
    }
}

impl Start {
    /// The new kernel, 1, finds garbage in the registers that are not set. The old, 0, must not depend on them.
    pub fn of_kernel(image: &Image, kernel: &ImageKernel, side: usize, draw: Draw) -> Option<Self> {
        let ((arguments, free_arguments), group) = (arguments(kernel, draw)?, group(kernel, draw));
        let grid: Vec<_> = group.iter().map(|size| 2 * size).collect();
        let group_id = [u32::from(draw.round % 5 == 4), 0, 0];
        let wave = WaveStart::of_kernel(image, kernel, &Dispatch::new(&grid, &group, arguments), group_id).ok()?;
        Some(Self { wave, entry: kernel.entry, free_arguments, hides_unset: side == 0, draw })
    }

    /// `functions` are the old one and the one that starts.
    pub fn of_call(entry: usize, [old, function]: [&Function; 2], draw: Draw, suspects: &[Suspect]) -> Self {
        let mut target = function.context.target;
        target.mode.ieee = !target.has(Features::GFX12);
        let mut wave = WaveStart::of_call(&target);
        let mut set = |register: Register, bits: u64| {
            wave.registers.extend(register.words().zip([0, 32]).map(|(word, low)| ((word, 0), (bits >> low) as u32)));
        };
        set(Register::EXEC.spanning(2), draw.exec(target.wave_size()));
        let statements = || old.graph.nodes.iter().filter_map(|node| node.statement());
        if let Some(&Statement::Return(address)) =
            statements().find(|statement| matches!(statement, Statement::Return(_)))
        {
            set(address, RETURN_ADDRESS);
        }
        let accesses = || statements().filter_map(Statement::access);
        let has_descriptor = accesses().any(|access| access.descriptor == Some(Register::scalar(0).spanning(4)));
        if old.context.is_compiled || has_descriptor || accesses().any(|access| access.unit == Unit::Scratch) {
            set(STACK_POINTER.spanning(2), 0x8000_0001_0000);
        }
        if has_descriptor && target.has_scratch_descriptor() {
            (0..)
                .zip(scratch_descriptor(&target, WaveStart::SCRATCH))
                .for_each(|(index, word)| set(Register::scalar(index), word.into()));
        }
        for &Suspect { register, bits, .. } in suspects.iter().filter(|suspect| suspect.line.is_none()) {
            let bits = if register == Register::SCC { bits & 1 } else { bits };
            for lane in 0..if register.is_vector() { target.wave_size() } else { 1 } {
                wave.registers.entry((register, lane)).or_insert(bits);
            }
        }
        Self { wave, entry, free_arguments: Vec::new(), hides_unset: false, draw }
    }

    /// The content of one word on entry. A scalar register has only lane 0.
    pub fn value(&self, register: Register, lane: u32) -> Shadowed {
        if let Some(&bits) = self.wave.registers.get(&(register, lane)) {
            return Shadowed::word(bits, 0);
        }
        let position =
            u64::from(register.is_vector()) << 62 | 1 << 61 | u64::from(register.index) << 8 | u64::from(lane);
        let mask = if register == Register::SCC { 1 } else { u32::MAX };
        Shadowed::word(self.draw.word(position, !register.is_vector()) & mask, if self.hides_unset { mask } else { 0 })
    }
}
