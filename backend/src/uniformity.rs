//! Bit-level uniformity analysis: which bits of a value may differ between the lanes of a wave.
//!
//! A term that depends only on work-item ids is evaluated for every item of the group, so its spelling does not matter.
//! From there on, the divergent bits are propagated through each operation.

use crate::record::Record;
use lanesmith_bits::{Binary, Bv, Op, Term, Ternary, Unary, Word, ones};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MAX_ITEMS: u32 = 1024;
/// The most terms that are evaluated for every item. More would take more memory than the rest of the backend.
const MAX_EVALUATED: usize = 2048;

#[derive(Default)]
pub(crate) struct Uniformity<'s> {
    varying: FxHashMap<Term<'s>, u128>,
}

impl<'s> Uniformity<'s> {
    /// Analyses the addresses of the loads. Only a required group size says which items share a wave.
    pub fn new(record: &Record<'s>, ids: [Option<Term<'s>>; 3], sizes: Option<[u32; 3]>, wave_size: u32) -> Self {
        let items = |sizes: [u32; 3]| sizes.into_iter().try_fold(1u32, u32::checked_mul);
        let Some((sizes, items @ 1..=MAX_ITEMS)) = sizes.and_then(|sizes| Some((sizes, items(sizes)?))) else {
            return Self::default();
        };
        let mut evaluated = FxHashMap::<Term, Rc<[Bv]>>::default();
        for (axis, id) in ids.into_iter().enumerate().filter_map(|(axis, id)| Some((axis, id?.pieces()[0]))) {
            let stride: u32 = sizes[..axis].iter().product();
            evaluated
                .insert(id, (0..items).map(|item| Bv::new(id.width(), (item / stride % sizes[axis]).into())).collect());
        }
        let loads = || record.groups.iter().filter(|group| !group.store && !group.volatile);
        let addresses: FxHashMap<_, _> = loads()
            .flat_map(|group| group.bytes.values().map(|byte| (byte.as_field().0, group.base.per_lane)))
            .collect();
        let mut uniformity = Self::default();
        for term in Term::reachable(&loads().map(|group| group.base.per_lane).collect::<Vec<_>>()) {
            if !term.is_per_lane() {
                continue;
            }
            let operands = term.operands();
            let is_evaluated = |operand: &Term| operand.value().is_some() || evaluated.contains_key(operand);
            if !operands.is_empty() && operands.iter().all(is_evaluated) && evaluated.len() < MAX_EVALUATED {
                let on = |item: usize| {
                    let value = |operand: &Term| operand.value().unwrap_or_else(|| evaluated[operand][item]);
                    Bv::apply(term.op(), term.width(), &operands.iter().map(value).collect::<Vec<_>>())
                };
                evaluated.insert(term, (0..items as usize).map(on).collect());
            }
            let varying = match (evaluated.get(&term), addresses.get(&term)) {
                (Some(values), _) => {
                    let waves = values.chunks(wave_size as usize);
                    waves.flat_map(|wave| wave.iter().map(|value| value.bits() ^ wave[0].bits())).fold(0, |a, b| a | b)
                }
                (_, Some(&address)) if uniformity.is_uniform(address) => 0,
                _ => uniformity.propagated(term),
            };
            uniformity.varying.insert(term, varying & term.known().unknown);
        }
        uniformity
    }

    pub fn is_uniform(&self, term: Term<'s>) -> bool {
        self.varying(term) == 0
    }

    fn varying(&self, term: Term<'s>) -> u128 {
        if term.is_per_lane() { self.varying.get(&term).copied().unwrap_or(ones(term.width())) } else { 0 }
    }

    fn propagated(&self, term: Term<'s>) -> u128 {
        let (operands, all) = (term.operands(), ones(term.width()));
        let Some((&a, &b)) = operands.first().zip(operands.last()) else { return all };
        let (of_a, of_b) = (self.varying(a), self.varying(b));
        let any = operands.iter().fold(0, |any, &operand| any | self.varying(operand));
        // The mask of the low bits that include every divergent one.
        let span = ones(u128::BITS - any.leading_zeros());
        let is_multiple = |term: Term| term.known().most() & span == 0;
        match term.op() {
            _ if any == 0 => 0,
            Op::Extract(low) => of_a >> low,
            Op::Concat => of_a << b.width() | of_b,
            Op::SignExtend => Bv::new(a.width(), of_a).sext(term.width()).bits(),
            Op::Unary(Unary::Not) => of_a,
            Op::Binary(op) if op.is_bitwise() => any,
            Op::Ternary(Ternary::Select) if of_a == 0 => any,
            // Nothing carries out of bits in which one operand is zero.
            Op::Binary(Binary::Add) if is_multiple(a) || is_multiple(b) => span,
            Op::Binary(Binary::Sub) if is_multiple(b) => span,
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) => !ones(any.trailing_zeros()),
            Op::Binary(Binary::Ult | Binary::UDiv) if is_multiple(b) => 0,
            Op::Binary(Binary::Slt) if is_multiple(b) && span != ones(b.width()) => 0,
            _ => all,
        }
    }
}
