//! The registers that a wave starts with. The source is "Initial Kernel Execution State" in LLVM's AMDGPUUsage.

use super::prepared::Launch;
use crate::memory::{GlobalMemory, Words, slot};
use crate::unwritten::Fill;
use crate::wave::{Scalars, Wave, WaveStatus};
use lanesmith_asm::Field;
use lanesmith_isa::{Features, Register, Target, scratch_descriptor};

const GROUP_IDS: [Field; 3] = [Field::WorkgroupIdX, Field::WorkgroupIdY, Field::WorkgroupIdZ];

/// One wave's part of the grid.
pub(crate) struct WaveShape {
    pub group_id: [u32; 3],
    /// The size of this group, which is smaller at the edge of the grid.
    pub group_size: [u32; 3],
    pub wave: u32,
}

pub(crate) struct Entry {
    /// The scalar registers that are the same in every wave.
    scalars: Scalars,
    target: Target,
    first_instruction: usize,
    group_ids: [Option<Register>; 3],
    group_info: Option<Register>,
    item_axes: usize,
}

impl Entry {
    pub fn new(launch: &Launch, memory: &GlobalMemory, fill: Fill) -> Self {
        let (mut target, is_on) = (launch.kernel.target, |field| launch.field(field) != 0);
        target.mode = launch.descriptor.applied_to(&target).mode;
        let mut scalars = Scalars::at_start(fill, target.mode.register(&target));
        let scratch = slot::address(slot::SCRATCH);
        let pair = |bits: u64| vec![bits as u32, (bits >> 32) as u32];
        let user = [
            (Field::PrivateSegmentBuffer, scratch_descriptor(&target, scratch).to_vec()),
            (Field::DispatchPtr, pair(slot::address(slot::PACKET))),
            (Field::QueuePtr, pair(slot::address(slot::QUEUE))),
            (Field::KernargSegmentPtr, pair(slot::address(slot::ARGUMENTS))),
            (Field::DispatchId, pair(0)),
            (
                Field::FlatScratchInit,
                if target.has(Features::GFX8) { vec![0, launch.scratch_bytes] } else { pair(scratch) },
            ),
            (Field::PrivateSegmentSize, vec![launch.scratch_bytes]),
        ];
        let mut next = 0;
        for word in user.into_iter().filter(|(field, _)| is_on(*field)).flat_map(|(_, words)| words) {
            scalars.define(Register::scalar(next), word.into());
            next += 1;
        }
        let arguments = memory.nearest(slot::address(slot::ARGUMENTS));
        for word in (launch.field(Field::KernargPreloadOffset) as usize..)
            .take(launch.field(Field::KernargPreloadLength).min(32) as usize)
        {
            if let Some(value) = arguments.filter(|region| word < region.words.len()).map(|region| region.word(word)) {
                (scalars.values[usize::from(next)], scalars.undefined[usize::from(next)]) =
                    (value.bits() as u32, value.undefined as u32);
            }
            next += 1;
        }
        next = next.max(launch.field(Field::UserSgprCount).min(32) as u16);
        let mut take_if = |is_enabled: bool| {
            next += u16::from(is_enabled);
            is_enabled.then(|| Register::scalar(next - 1))
        };
        let group_ids = GROUP_IDS.map(|field| take_if(is_on(field) && !target.has(Features::GFX12)));
        let group_info = take_if(is_on(Field::WorkgroupInfo));
        // Each wave's scratch is a memory of its own at the same address, so its offset is zero.
        match target.has_architected_scratch() {
            true => scalars.define(Register::FLAT_SCRATCH.spanning(2), scratch),
            false => take_if(is_on(Field::PrivateSegmentWavefrontOffset))
                .into_iter()
                .for_each(|offset| scalars.define(offset, 0)),
        }
        let item_axes = 1 + launch.field(Field::WorkitemId).min(2) as usize;
        Self { scalars, target, first_instruction: launch.kernel.entry, group_ids, group_info, item_axes }
    }

    pub fn start(&self, wave: &mut Wave, shape: &WaveShape) {
        let WaveShape { group_id: [x, y, z], group_size: sizes, wave: index } = *shape;
        (wave.target, wave.next, wave.status) = (self.target, self.first_instruction, WaveStatus::Running);
        (wave.signals, wave.passed, wave.epoch, wave.is_in_split_barrier, wave.clock) = (0, 0, 0, false, 0);
        wave.scratch.clear();
        let (registers, wave_size, items) =
            (&mut wave.registers, self.target.wave_size(), sizes.iter().product::<u32>());
        registers.reset(&self.scalars);
        let (first, scalars) = (index * wave_size, &mut registers.scalars);
        let exec = u64::MAX >> (64 - (items - first).min(wave_size));
        scalars.define(Register::EXEC.spanning(2), exec);
        for (register, id) in self.group_ids.into_iter().zip([x, y, z]) {
            register.into_iter().for_each(|register| scalars.define(register, id.into()));
        }
        if let Some(register) = self.group_info {
            scalars.define(register, (u32::from(index == 0) << 31 | items.div_ceil(wave_size)).into());
        }
        if self.target.has(Features::GFX12) {
            scalars.define(Register::GROUP_X, x.into());
            scalars.define(Register::GROUP_YZ, (z << 16 | y & 0xffff).into());
            scalars.define(Register::TTMP.word(8), (index << 25).into());
        }
        let is_packed = self.target.has(Features::GFX90A | Features::GFX11_UP);
        let count = if is_packed { 1 } else { self.item_axes };
        registers.reach(count);
        let mut id = [first % sizes[0], first / sizes[0] % sizes[1], first / sizes[0] / sizes[1]];
        for lane in 0..exec.count_ones() as usize {
            match is_packed {
                true => {
                    registers.vectors[0].0[lane] = (id[0] | id[1] << 10 | id[2] << 20) & !(!0 << (10 * self.item_axes))
                }
                false => (0..count).for_each(|axis| registers.vectors[axis].0[lane] = id[axis]),
            }
            id = match id {
                [x, y, z] if x + 1 < sizes[0] => [x + 1, y, z],
                [_, y, z] if y + 1 < sizes[1] => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
        registers.shadows.iter_mut().for_each(|shadow| shadow.lanes &= !exec);
    }
}
