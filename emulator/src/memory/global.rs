//! The memory that all waves share, as regions that lie far apart.

use super::history::History;
use super::words::Words;
use crate::finding::Place;
use crate::shadowed::Shadowed;
use crate::unwritten::Origin;
use lanesmith_asm::Image;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

/// The address space is cut into slots of 64 GiB, each centred on the start of its region, so that a stray access
/// is blamed on the buffer that it missed.
pub(crate) mod slot {
    pub const BITS: u32 = 36;
    pub const IMAGE: u64 = 1;
    pub const SCRATCH: u64 = 2;
    pub const PACKET: u64 = 3;
    pub const QUEUE: u64 = 4;
    pub const ARGUMENTS: u64 = 5;
    /// The runtime's buffers for `printf`, the heap and the like, which are not modelled.
    pub const SERVICES: u64 = 6;
    pub const FIRST_BUFFER: u64 = 7;
    /// The apertures lie past the 48 bits of a global address.
    pub const SHARED_APERTURE: u64 = 1 << 12;
    pub const PRIVATE_APERTURE: u64 = 2 << 12;

    pub const fn address(slot: u64) -> u64 {
        slot << BITS
    }

    #[inline(always)]
    pub const fn of(address: u64) -> u64 {
        address.wrapping_add(1 << (BITS - 1)) >> BITS
    }
}
const _: () = assert!(slot::address(slot::IMAGE) == Image::BASE);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    /// The buffer that is this explicit argument.
    Buffer(usize),
    Section(String),
    Runtime(&'static str),
}

/// A store of undefined bits, by the first wave that made it on this line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UndefinedStore {
    pub origin: Origin,
    pub line: u32,
    pub place: Place,
}

struct Shadow {
    undefined: Box<[AtomicU32]>,
    /// For each word with undefined bits, an index into `stores`.
    causes: Box<[AtomicU32]>,
    stores: Mutex<Vec<UndefinedStore>>,
}

pub(crate) struct Region {
    pub name: Name,
    pub address: u64,
    pub size: usize,
    pub words: Box<[AtomicU32]>,
    /// Made by the first store of undefined bits.
    shadow: OnceLock<Shadow>,
    /// `None` if the region is constant.
    pub history: Option<History>,
}

impl Region {
    /// A region can be written if it has a `granule` for its history.
    pub fn new(name: Name, address: u64, bytes: &[u8], granule: Option<u32>) -> Self {
        let (whole, rest) = bytes.as_chunks();
        let last = (!rest.is_empty()).then(|| rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
        let words = whole.iter().map(|&word| u32::from_le_bytes(word)).chain(last).map(AtomicU32::new).collect();
        let history = granule.map(|granule| History::new(bytes.len(), granule, true));
        Self { name, address, size: bytes.len(), words, shadow: OnceLock::new(), history }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let words: Vec<_> = self.words.iter().map(|word| word.load(Relaxed).to_le_bytes()).collect();
        let mut bytes = words.into_flattened();
        bytes.truncate(self.size);
        bytes
    }

    #[inline(always)]
    pub fn is_all_defined(&self) -> bool {
        self.shadow.get().is_none()
    }

    /// Notes who is about to store undefined bits in these bytes.
    pub fn expect_undefined(&self, offset: usize, size: u32, store: UndefinedStore) {
        let zeros = || bytemuck::zeroed_slice_box(self.words.len());
        let shadow =
            self.shadow.get_or_init(|| Shadow { undefined: zeros(), causes: zeros(), stores: Mutex::default() });
        let mut stores = shadow.stores.lock().unwrap_or_else(PoisonError::into_inner);
        let known = stores.iter().position(|known| (known.origin, known.line) == (store.origin, store.line));
        let index = known.unwrap_or(stores.len());
        stores.extend(known.is_none().then_some(store));
        stores[index].place = stores[index].place.min(store.place);
        let causes = &shadow.causes[offset / 4..(offset + size as usize).div_ceil(4)];
        causes.iter().for_each(|cause| cause.store(index as u32, Relaxed));
    }

    /// The store that left undefined bits in this byte, if one did.
    pub fn undefined_store(&self, offset: usize) -> Option<UndefinedStore> {
        let shadow = self.shadow.get().filter(|_| self.read(offset, 1).undefined != 0)?;
        let stores = shadow.stores.lock().unwrap_or_else(PoisonError::into_inner);
        stores.get(shadow.causes[offset / 4].load(Relaxed) as usize).copied()
    }

    /// Replaces an aligned word if it still holds `expected`.
    pub fn exchange(&self, index: usize, expected: Shadowed, new: Shadowed) -> bool {
        let done =
            self.words[index].compare_exchange(expected.bits() as u32, new.bits() as u32, Relaxed, Relaxed).is_ok();
        if let Some(shadow) = self.shadow.get().filter(|_| done) {
            shadow.undefined[index].store(new.undefined as u32, Relaxed);
        }
        done
    }
}

impl Words for &Region {
    #[inline(always)]
    fn word(&self, index: usize) -> Shadowed {
        let undefined = self.shadow.get().map_or(0, |shadow| shadow.undefined[index].load(Relaxed));
        Shadowed::word(self.words[index].load(Relaxed), undefined)
    }

    #[inline(always)]
    fn set_bits(&mut self, index: usize, value: Shadowed, mask: u32) {
        let set = |word: &AtomicU32, bits: u64| match mask {
            u32::MAX => word.store(bits as u32, Relaxed),
            _ => _ = word.fetch_update(Relaxed, Relaxed, |old| Some(old & !mask | bits as u32 & mask)),
        };
        set(&self.words[index], value.bits());
        if let Some(shadow) = self.shadow.get() {
            set(&shadow.undefined[index], value.undefined);
        }
    }
}

#[derive(Default)]
pub(crate) struct GlobalMemory {
    /// In the order of their addresses.
    regions: Vec<Region>,
    /// Held during an atomic that is not on one aligned word.
    pub wide_atomics: Mutex<()>,
}

impl GlobalMemory {
    pub fn new(mut regions: Vec<Region>) -> Self {
        regions.sort_by_key(|region| region.address);
        Self { regions, wide_atomics: Mutex::default() }
    }

    /// The region that holds the address, or else one in the same slot.
    #[inline(always)]
    pub fn nearest(&self, address: u64) -> Option<&Region> {
        let after = self.regions.partition_point(|region| region.address <= address);
        let neighbours = &self.regions[after.saturating_sub(1)..self.regions.len().min(after + 1)];
        neighbours.iter().find(|region| slot::of(region.address) == slot::of(address))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Name::Buffer(argument) => write!(out, "arg{argument}"),
            Name::Section(name) => write!(out, "the section `{name}`"),
            Name::Runtime(name) => out.write_str(name),
        }
    }
}
