//! Where each label and descriptor lies in its section, as far as the text shows.

use lanesmith_isa::{Class, Directive, Effect, Item, Listing, Section};
use rustc_hash::FxHashMap;

/// The low bits of an offset in a section. No rule needs more than eight.
#[derive(Clone, Copy)]
struct Offset {
    known_bits: u32,
    low_byte: u8,
}

impl Offset {
    const START: Self = Self { known_bits: 8, low_byte: 0 };
    const UNKNOWN: Self = Self { known_bits: 0, low_byte: 0 };

    fn plus(self, bytes: u64) -> Self {
        Self { low_byte: self.low_byte.wrapping_add(bytes as u8), ..self }
    }

    fn aligned(self, log2: u32) -> Self {
        match log2.min(8) {
            log2 if log2 > self.known_bits => Self { known_bits: log2, low_byte: 0 },
            log2 => Self { low_byte: u32::from(self.low_byte).next_multiple_of(1 << log2) as u8, ..self },
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Placement<'l> {
    /// `None` after a directive such as `.popsection`, which is not followed.
    pub section: Option<&'l Section>,
    offset: Offset,
}

impl Placement<'_> {
    /// Whether the offset is a multiple of two to the power `log2`. `None` if the text does not show it.
    pub fn is_aligned(&self, log2: u32) -> Option<bool> {
        let Offset { known_bits, low_byte } = self.offset;
        let is_zero = u32::from(low_byte).trailing_zeros() >= log2.min(known_bits);
        (known_bits >= log2 || !is_zero).then_some(is_zero)
    }
}

/// The place of each line that has a label or starts a descriptor, by the line's index. A file starts in `first`.
pub(crate) fn placements<'l>(listing: &'l Listing, first: &'l Section) -> FxHashMap<usize, Placement<'l>> {
    let key = |section: &'l Section| (&section.name, &section.group);
    let (mut placements, mut left_at, mut unvisited) = (FxHashMap::default(), FxHashMap::default(), Offset::START);
    let (mut section, mut offset) = (Some(first), Offset::START);
    // A section keeps the flags that it was first given.
    let mut declared = FxHashMap::default();
    for (index, line) in listing.lines.iter().enumerate() {
        if line.label.is_some() || matches!(line.directive(), Some(Directive::BeginDescriptor(_))) {
            placements.insert(index, Placement { section, offset });
        }
        offset = match &line.item {
            Item::Empty | Item::Metadata => offset,
            Item::Statement(statement) => offset.plus(statement.cost(&listing.target).bytes.max(4).into()),
            Item::Opaque(opaque, _) if opaque.class == Class::Unknown => Offset::UNKNOWN,
            Item::Opaque(..) => Offset { known_bits: offset.known_bits.min(2), ..offset },
            Item::Directive(directive) => match (directive, directive.effect()) {
                (_, Effect::None) => offset,
                (Directive::Section(next), _) if !line.is_conditional => {
                    let next = *declared.entry(key(next)).or_insert(next);
                    left_at.extend(section.replace(next).map(|left| (key(left), offset)));
                    left_at.get(&key(next)).copied().unwrap_or(unvisited)
                }
                (_, Effect::ChangesSection | Effect::Obscures) => {
                    left_at.clear();
                    (section, unvisited) = (None, Offset::UNKNOWN);
                    Offset::UNKNOWN
                }
                _ if line.is_conditional => Offset::UNKNOWN,
                (Directive::Align { log2, .. }, _) => offset.aligned(*log2),
                (_, Effect::Emits(Some(bytes))) => offset.plus(bytes),
                (_, Effect::OpensBlock) => offset,
                _ => Offset::UNKNOWN,
            },
        };
    }
    placements
}
