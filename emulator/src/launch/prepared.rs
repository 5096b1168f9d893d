//! A dispatch that has been checked against its kernel, and the memory that it starts with.

use super::dispatch::{Dispatch, HiddenLayout, LaunchError};
use super::segment::{Buffer, Segment};
use crate::finding::Place;
use crate::memory::{GlobalMemory, Name, Region, UndefinedStore, Words, slot};
use crate::shadowed::Shadowed;
use crate::unwritten::{Fill, Origin, Storage};
use lanesmith_asm::{Descriptor, Field, Hidden, Image, ImageKernel, Key, Value};
use rayon::prelude::*;
use std::ops::Range;

const MAX_GROUP_ITEMS: u64 = 1024;
/// For each work-item. It is the most that the hardware's field can hold on gfx11.
const MAX_SCRATCH_BYTES: u64 = 256 << 10;
/// The stack of a work-item if the compiler could not bound it.
const DYNAMIC_STACK_BYTES: u64 = 16 << 10;
/// Where the queue has the upper words of the two apertures, for the code object versions before 5.
const QUEUE_APERTURES: usize = 0x40;

pub(crate) struct Launch<'l> {
    pub image: &'l Image,
    pub kernel: &'l ImageKernel,
    pub descriptor: &'l Descriptor,
    pub dimensions: u32,
    pub grid: [u32; 3],
    pub group: [u32; 3],
    offset: [u64; 3],
    /// For each work-item.
    pub scratch_bytes: u32,
    segment: Segment<'l>,
}

/// What the runtime sets up for a dispatch. Each part comes with its address.
pub struct Surroundings {
    pub arguments: (u64, Vec<u8>),
    pub packet: (u64, Vec<u8>),
}

fn padded<T: Copy>(sizes: &[T], rest: T) -> [T; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(rest))
}

impl<'l> Launch<'l> {
    pub fn new(image: &'l Image, kernel: &'l ImageKernel, dispatch: &'l Dispatch) -> Result<Self, LaunchError> {
        let descriptor = kernel.descriptor.as_ref().map_err(Clone::clone)?;
        let field = |field| descriptor.get(field).unwrap_or(0);
        let dimensions = dispatch.grid.len().max(dispatch.group.len()).max(dispatch.offset.len());
        if !(1..=3).contains(&dimensions) || dispatch.grid.iter().chain(&dispatch.group).any(|&size| size == 0) {
            return Err(LaunchError::Shape);
        }
        let segment = Segment::new(kernel.metadata.as_ref(), &dispatch.arguments, field(Field::GroupSegmentFixedSize))?;
        let scratch = u64::from(field(Field::PrivateSegmentFixedSize)).next_multiple_of(4)
            + u64::from(field(Field::UsesDynamicStack)) * DYNAMIC_STACK_BYTES;
        let limits = [
            ("a group's LDS", segment.lds_bytes, kernel.target.lds_bytes().into()),
            ("a work-item's scratch", scratch, MAX_SCRATCH_BYTES),
        ];
        if let Some((what, bytes, most)) = limits.into_iter().find(|(_, bytes, most)| bytes > most) {
            return Err(LaunchError::TooLarge { what, bytes, most });
        }
        let (grid, group, offset) =
            (padded(&dispatch.grid, 1), padded(&dispatch.group, 1), padded(&dispatch.offset, 0));
        let (dimensions, scratch_bytes) = (dimensions as u32, scratch as u32);
        let mut launch = Self { image, kernel, descriptor, dimensions, grid, group, offset, scratch_bytes, segment };
        launch.check_group()?;
        launch.set_hidden(HiddenLayout::Metadata);
        Ok(launch)
    }

    pub fn listed(&self, key: Key) -> Option<&'l Value> {
        self.kernel.metadata.as_ref()?.entries.get(key)
    }

    /// The compiler may have relied on these bounds, so a runtime refuses a group outside them.
    fn check_group(&self) -> Result<(), LaunchError> {
        let items = self.group.iter().fold(1, |items: u64, &size| items.saturating_mul(size.into()));
        let (most, limit) = match self.listed(Key::MaxFlatWorkgroupSize) {
            Some(&Value::Number(most @ 1..MAX_GROUP_ITEMS)) => (most, "the kernel's `.max_flat_workgroup_size`"),
            _ => (MAX_GROUP_ITEMS, "the hardware"),
        };
        match self.listed(Key::ReqdWorkgroupSize) {
            Some(Value::Numbers(sizes)) if !sizes.contains(&0) && *sizes != self.group.map(u64::from) => {
                Err(LaunchError::RequiredGroup(sizes.clone()))
            }
            _ if items > most => Err(LaunchError::GroupTooLarge { items, most, limit }),
            _ => Ok(()),
        }
    }

    pub fn field(&self, field: Field) -> u32 {
        self.descriptor.get(field).unwrap_or(0)
    }

    pub fn buffers(&self) -> &[Buffer<'l>] {
        &self.segment.buffers
    }

    pub fn lds_bytes(&self) -> usize {
        self.segment.lds_bytes as usize
    }

    /// Along each axis, with a last one that may be partial.
    pub fn group_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis]))
    }

    /// The bytes of the word that libclc reads as the global offset along x, if the kernel has hidden arguments.
    pub fn libclc_offset_word(&self) -> Option<Range<usize>> {
        (!self.segment.hidden.is_empty()).then_some(self.segment.hidden_start + 4..self.segment.hidden_start + 8)
    }

    pub fn set_hidden(&mut self, layout: HiddenLayout) {
        for (hidden, place) in self.segment.hidden.clone() {
            self.segment.set(place, &self.hidden_value(hidden).to_le_bytes());
        }
        if layout == HiddenLayout::Libclc {
            let [x, y, z] = self.offset.map(|offset| offset as u32);
            let start = self.segment.hidden_start;
            self.segment.set(start..start + 16, [self.dimensions, x, y, z].map(u32::to_le_bytes).as_flattened());
        }
    }

    /// The source is "Code Object V5 Metadata" in LLVM's AMDGPUUsage. A block count leaves out a partial group.
    fn hidden_value(&self, hidden: Hidden) -> u64 {
        use Hidden::*;
        let axis = match hidden {
            BlockCountY | GroupSizeY | RemainderY | GlobalOffsetY => 1,
            BlockCountZ | GroupSizeZ | RemainderZ | GlobalOffsetZ => 2,
            _ => 0,
        };
        match hidden {
            BlockCountX | BlockCountY | BlockCountZ => (self.grid[axis] / self.group[axis]).into(),
            GroupSizeX | GroupSizeY | GroupSizeZ => self.group[axis].into(),
            RemainderX | RemainderY | RemainderZ => (self.grid[axis] % self.group[axis]).into(),
            GlobalOffsetX | GlobalOffsetY | GlobalOffsetZ => self.offset[axis],
            GridDims => self.dimensions.into(),
            DynamicLdsSize => self.segment.lds_bytes - u64::from(self.field(Field::GroupSegmentFixedSize)),
            PrivateBase => slot::address(slot::PRIVATE_APERTURE) >> 32,
            SharedBase => slot::address(slot::SHARED_APERTURE) >> 32,
            QueuePtr => slot::address(slot::QUEUE),
            PrintfBuffer | HostcallBuffer | Heap | DefaultQueue | CompletionAction => slot::address(slot::SERVICES),
            MultigridSyncArg | None => 0,
        }
    }

    /// The 64 bytes of `hsa_kernel_dispatch_packet_t`.
    fn packet(&self) -> Vec<u8> {
        const KERNEL_DISPATCH: u32 = 2;
        let ([x, y, z], arguments) = (self.group, slot::address(slot::ARGUMENTS));
        let mut words = vec![KERNEL_DISPATCH | self.dimensions << 16, x | y << 16, z];
        words.extend(self.grid.into_iter().chain([self.scratch_bytes, self.segment.lds_bytes as u32, 0, 0]));
        words.extend([arguments as u32, (arguments >> 32) as u32, 0, 0, 0, 0]);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn surroundings(&self) -> Surroundings {
        Surroundings {
            arguments: (slot::address(slot::ARGUMENTS), self.segment.bytes.clone()),
            packet: (slot::address(slot::PACKET), self.packet()),
        }
    }

    /// Each buffer is cut off after `most_bytes`. `granule` is that of the histories.
    pub fn memory(&self, fill: Fill, granule: u32, most_bytes: usize) -> GlobalMemory {
        let constant = |name, slot, bytes: &[u8]| Region::new(Name::Runtime(name), slot::address(slot), bytes, None);
        let mut queue = [0; 256];
        let apertures =
            [Hidden::SharedBase, Hidden::PrivateBase].map(|base| (self.hidden_value(base) as u32).to_le_bytes());
        queue[QUEUE_APERTURES..][..8].copy_from_slice(apertures.as_flattened());
        // llc may load past the last argument, within the segment's alignment.
        let (mut bytes, written) = (self.segment.bytes.clone(), self.segment.bytes.len());
        let size = written.max(self.field(Field::KernargSize).min(1 << 20) as usize).next_multiple_of(64);
        bytes.extend((written..size).map(|offset| (fill.at(offset / 4) >> (offset % 4 * 8)) as u8));
        let arguments = constant("the kernel's arguments", slot::ARGUMENTS, &bytes);
        make_undefined(&arguments, written..size);
        let mut regions = vec![
            arguments,
            constant("the dispatch packet", slot::PACKET, &self.packet()),
            constant("the queue", slot::QUEUE, &queue),
        ];
        regions.extend(self.image.data.iter().map(|section| {
            Region::new(
                Name::Section(section.name.clone()),
                section.address,
                &section.bytes,
                section.is_writable.then_some(granule),
            )
        }));
        regions.par_extend(self.buffers().par_iter().map(|Buffer { argument, address, bytes, .. }| {
            Region::new(Name::Buffer(*argument), *address, &bytes[..bytes.len().min(most_bytes)], Some(granule))
        }));
        GlobalMemory::new(regions)
    }
}

/// Marks bytes that the runtime provides as unwritten, and keeps their values.
pub(crate) fn make_undefined(mut region: &Region, bytes: Range<usize>) {
    let store = UndefinedStore { origin: Origin::unread(Storage::Arguments), line: 0, place: Place::default() };
    for offset in bytes {
        region.expect_undefined(offset, 1, store);
        region.write(offset, 1, Shadowed::word(region.read(offset, 1).bits() as u32, 0xff));
    }
}
