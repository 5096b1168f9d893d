//! The operations that move elements between lanes.

use super::element::Element;
use lanesmith_bits::{Term, Word, ones};

/// The same bits as elements of another width; a short last element is left short. An element is
/// poison if any of its bits is.
pub(super) fn regroup<W: Word>(elements: &[Element<W>], width: u32) -> Vec<Element<W>> {
    let (mut groups, mut open) = (Vec::new(), None::<Element<W>>);
    for element in elements {
        let mut low = 0;
        while low < element.bits.width() {
            let missing = width - open.map_or(0, |open| open.bits.width());
            let part = element.bits.field(low, missing.min(element.bits.width() - low));
            low += part.width();
            open = Some(match open {
                Some(lower) => Element { bits: part.concat(lower.bits), poison: lower.poison | element.poison },
                None => Element { bits: part, poison: element.poison },
            });
            groups.extend(open.take_if(|open| open.bits.width() == width));
        }
    }
    groups.extend(open);
    groups
}

fn out_of_range<W: Word>(index: Element<W>, count: usize) -> W {
    let last = (count as u128 - 1).min(ones(index.bits.width()));
    index.poison | index.bits.of(last as i128).ult(index.bits)
}

/// A tree of selects on the bits of the index, since an index past the end gives poison anyway.
pub(super) fn extract<W: Word>(vector: &[Element<W>], index: Element<W>) -> Element<W> {
    let mut level = vector.to_vec();
    for bit in 0..index.bits.width().min(vector.len().next_power_of_two().ilog2()) {
        level =
            level.chunks(2).map(|pair| Element::select(index.bits.bit(bit), pair[pair.len() - 1], pair[0])).collect();
    }
    level[0].poisoned_if(out_of_range(index, vector.len()))
}

pub(super) fn insert<W: Word>(vector: &[Element<W>], new: Element<W>, index: Element<W>) -> Vec<Element<W>> {
    let (poison, index) = (out_of_range(index, vector.len()), index.bits.resize(index.bits.width().min(32)).zext(32));
    let lane =
        |(lane, &old): (usize, &Element<W>)| Element::select(index.is(lane as i128), new, old).poisoned_if(poison);
    vector.iter().enumerate().map(lane).collect()
}

pub(super) fn shuffle<'p>(
    first: &[Element<Term<'p>>],
    second: &[Element<Term<'p>>],
    mask: &[Element<Term<'p>>],
) -> Vec<Element<Term<'p>>> {
    let both = [first, second].concat();
    let lane = |index: &Element<Term<'p>>| match index.bits.value().filter(|_| index.poison.is_constant(0)) {
        Some(index) => both[index.bits() as usize],
        None => Element { bits: both[0].bits.of(0), poison: index.bits.truth(true) },
    };
    mask.iter().map(lane).collect()
}
