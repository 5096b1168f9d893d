//! The state in which one wave starts, for a caller that runs the wave on a memory of its own.

use crate::launch::{Dispatch, Entry, Launch, LaunchError, WaveShape};
use crate::memory::{Words, slot};
use crate::unwritten::Fill;
use crate::wave::{Scalars, Wave};
use lanesmith_asm::{Image, ImageKernel};
use lanesmith_isa::{Register, Target};
use rustc_hash::FxHashMap;

pub struct WaveStart {
    /// In the float mode on entry.
    pub target: Target,
    /// The words that are set, by register and lane. A scalar register has only lane 0.
    pub registers: FxHashMap<(Register, u32), u32>,
    /// The words of the arguments, the dispatch packet and the queue, by address.
    pub memory: FxHashMap<u64, u32>,
}

fn defined(scalars: &Scalars) -> FxHashMap<(Register, u32), u32> {
    let all = (0..Register::MAX_INDEX).map(Register::scalar).map(|register| (register, scalars.read(register)));
    all.filter(|(_, (_, undefined))| *undefined == 0)
        .map(|(register, (bits, _))| ((register, 0), bits as u32))
        .collect()
}

impl WaveStart {
    /// The addresses of the kernel's arguments and of the wave's scratch.
    pub const ARGUMENTS: u64 = slot::address(slot::ARGUMENTS);
    pub const SCRATCH: u64 = slot::address(slot::SCRATCH);

    /// An address for the buffer that is this argument, far from all others.
    pub fn buffer(argument: usize) -> u64 {
        slot::address(slot::FIRST_BUFFER + argument as u64)
    }

    /// The first wave of a whole group of the dispatch.
    pub fn of_kernel(
        image: &Image,
        kernel: &ImageKernel,
        dispatch: &Dispatch,
        group_id: [u32; 3],
    ) -> Result<Self, LaunchError> {
        let launch = Launch::new(image, kernel, dispatch)?;
        let (memory, mut wave) = (launch.memory(Fill::ZEROS, 2, 0), Wave::new(kernel.target, 0, Fill::ZEROS));
        let shape = WaveShape { group_id, group_size: launch.group, wave: 0 };
        Entry::new(&launch, &memory, Fill::ZEROS).start(&mut wave, &shape);
        let mut registers = defined(&wave.registers.scalars);
        for register in (0..wave.registers.vectors.len() as u16).map(Register::vector) {
            let lanes = (0..wave.target.wave_size()).map(|lane| (lane, wave.registers.word(register, lane as usize)));
            let set = lanes.filter(|(_, word)| word.undefined == 0);
            registers.extend(set.map(|(lane, word)| ((register, lane), word.bits() as u32)));
        }
        let regions = [slot::ARGUMENTS, slot::PACKET, slot::QUEUE].map(|slot| memory.nearest(slot::address(slot)));
        let words = regions.into_iter().flatten().flat_map(|region| {
            (0..region.words.len()).map(move |at| (region.address + 4 * at as u64, region.word(at).bits() as u32))
        });
        Ok(Self { target: wave.target, registers, memory: words.collect() })
    }

    /// Only the registers that the hardware keeps: the mode, the apertures and the base of scratch.
    pub fn of_call(target: &Target) -> Self {
        let mut scalars = Scalars::at_start(Fill::ZEROS, target.mode.register(target));
        scalars.define(Register::FLAT_SCRATCH.spanning(2), Self::SCRATCH);
        Self { target: *target, registers: defined(&scalars), memory: FxHashMap::default() }
    }
}
