//! What a source of an instruction may be, in terms of a pattern's placeholders.

use super::forms::Slot;
use super::samples::{ROWS, Samples, format_of};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Binary, Bv, Op, Unary, Word};
use lanesmith_patterns::Dag;

/// The counts, masks and truth values that do not depend on a pattern's constants.
const COMMON: [i128; 12] = [0, 1, -1, 7, 8, 15, 16, 24, 31, 32, 0xff, 0xffff];

pub(super) struct Operand {
    pub dag: Dag,
    /// The contents of its registers on each row, with noise above a narrow value.
    pub column: [Bv; ROWS],
    /// A bit for each placeholder that it reads.
    pub leaves: u8,
    /// Whether no modifier or neighbour can give it for free.
    pub is_computed: bool,
}

fn node(op: Op, width: u32, operands: impl Into<Vec<Dag>>) -> Dag {
    Dag::Node((op, width), operands.into())
}

fn number(width: u32, value: i128) -> Dag {
    Dag::Number(Bv::new(width, value as u128))
}

pub(super) fn extensions(leaf: &Dag, from: u32, to: u32) -> [Dag; 2] {
    let signed = match to {
        64 => node(Op::Concat, 64, [node(Op::Binary(Binary::Ashr), 32, [leaf.clone(), number(32, 31)]), leaf.clone()]),
        _ => node(Op::SignExtend, to, [leaf.clone()]),
    };
    [node(Op::Concat, to, [number(to - from, 0), leaf.clone()]), signed]
}

fn signs(leaf: &Dag, width: u32) -> [Dag; 2] {
    let sign = 1 << (width - 1);
    [(Binary::Xor, sign), (Binary::And, sign - 1)]
        .map(|(op, mask)| node(Op::Binary(op), width, [leaf.clone(), number(width, mask)]))
}

/// The selectors of `v_perm_b32` that move whole halves, or pack two bytes.
fn selectors() -> impl Iterator<Item = i128> {
    let halves = [0x0100, 0x0302, 0x0504, 0x0706];
    iproduct!(halves, halves)
        .map(|(high, low)| high << 16 | low)
        .chain(iproduct!(0..8, 0..4).map(|(high, low)| 0x0c0c_0000 | high << 8 | low))
}

pub(super) fn of_slot(slot: &Slot, samples: &Samples) -> Vec<Operand> {
    let leaves =
        samples.rows[0].iter().enumerate().map(|(index, value)| (Dag::Placeholder(index), value.width())).collect_vec();
    let (mut free, mut computed) = (Vec::new(), Vec::new());
    for (leaf, width) in leaves.iter().map(|(leaf, width)| (leaf, *width)) {
        let not = node(Op::Unary(Unary::Not), width, [leaf.clone()]);
        match *slot {
            Slot::Condition if width == 1 => free.extend([leaf.clone(), not]),
            Slot::Mask if width == 1 => free.push(leaf.clone()),
            Slot::Exactly(wanted) | Slot::Float(wanted @ 64) if width == wanted => free.push(leaf.clone()),
            Slot::Register if (2..=32).contains(&width) => free.push(leaf.clone()),
            Slot::Float(wanted) if width == wanted => free.extend([leaf.clone()].into_iter().chain(signs(leaf, width))),
            Slot::Integer(64) if width >= 32 => {
                free.extend(if width == 64 { vec![leaf.clone()] } else { extensions(leaf, 32, 64).into() })
            }
            Slot::Integer(16 | 32) | Slot::Selector if width == 64 => {
                free.extend([0, 32].map(|low| node(Op::Extract(low), 32, [leaf.clone()])))
            }
            Slot::Integer(wanted @ (16 | 32)) | Slot::Signed(wanted) if (2..=32).contains(&width) => {
                free.push(leaf.clone());
                free.extend((width < wanted).then(|| extensions(leaf, width, wanted)).into_iter().flatten());
                free.extend(
                    (width >= 16 && matches!(slot, Slot::Signed(_))).then(|| signs(leaf, width)).into_iter().flatten(),
                );
                computed.extend([not, node(Op::Binary(Binary::Sub), width, [number(width, 0), leaf.clone()])]);
            }
            Slot::Selector if width == 32 => free.push(leaf.clone()),
            _ => {}
        }
    }
    if *slot == Slot::Exactly(64) {
        let words = leaves.iter().filter(|(_, width)| *width == 32).map(|(leaf, _)| leaf.clone());
        free.extend(words.permutations(2).map(|pair| node(Op::Concat, 64, pair)));
    }
    match *slot {
        Slot::Integer(64) => free.extend([0, 1, -1].map(|value| number(64, value))),
        Slot::Integer(_) | Slot::Signed(_) => free.extend(COMMON.map(|value| number(32, value))),
        Slot::Selector => free.extend(selectors().map(|value| number(32, value))),
        Slot::Float(width) => {
            let powers = (0..3).map(|exponent| format_of(width).power_of_two(exponent));
            free.extend([0].into_iter().chain(powers).map(|bits| number(width.max(32), bits as i128)));
        }
        _ => {}
    }
    let operand = |dag: Dag, is_computed: bool| {
        let leaves = crate::pattern::appearances(&dag).into_iter().fold(0, |all, index| all | 1 << index);
        let column = std::array::from_fn(|row| {
            let (value, noise) = (dag.value(&samples.rows[row]), samples.noise[row]);
            let above = noise.lshr(noise.of(i128::from(leaves) + 7 * dag.size() as i128)).low(32);
            if (2..32).contains(&value.width()) { above.with_field(0, value) } else { value }
        });
        Operand { dag, column, leaves, is_computed }
    };
    free.into_iter().map(|dag| operand(dag, false)).chain(computed.into_iter().map(|dag| operand(dag, true))).collect()
}
