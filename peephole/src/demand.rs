//! Demanded bits: the bits of a definition that its readers look at.

use crate::code::{Alu, Body, Code, DefId, Source};
use lanesmith_bits::{Binary, Level, Op, Pool, Role, Term, Ternary, Unary, Word, ones};
use lanesmith_isa::{Form, Signals, Target, Traits};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Demands {
    /// The bits of each source that a form reads, by the form and its constants.
    by_form: FxHashMap<(Form, [Option<u64>; 3]), [u64; 3]>,
    /// Whether every bit counts as demanded, which keeps each proof to one rewrite.
    pub are_total: bool,
}

impl Demands {
    /// Every result of a reader counts as demanded, so that a change to the other bits goes no further.
    pub fn of(&mut self, code: &Code, def: DefId) -> u32 {
        let mut demanded = if self.are_total { u32::MAX } else { 0 };
        for &user in &code.def(def).uses {
            demanded |= match &code.op(user).body {
                Body::Fixed { reads, .. } => {
                    reads.iter().filter(|read| read.0 == def).fold(0, |all, read| all | read.2)
                }
                Body::Alu(alu) => self.by_instruction(alu, def, &code.target),
            };
            if demanded == u32::MAX {
                break;
            }
        }
        demanded
    }

    fn by_instruction(&mut self, alu: &Alu, def: DefId, target: &Target) -> u32 {
        if alu.mask_in.contains(&def) || alu.scc_in.contains(&def) {
            return u32::MAX;
        }
        let constants = [0, 1, 2]
            .map(|index| if let Some(&Source::Constant(bits)) = alu.sources.get(index) { Some(bits) } else { None });
        let read =
            *self.by_form.entry((alu.form, constants)).or_insert_with(|| read_bits(&alu.form, constants, target));
        let (low, width) = alu.form.destination.part.span();
        let mut demanded = if alu.old.contains(&def) { !((ones(width) as u32) << low) } else { 0 };
        for (source, bits) in alu.sources.iter().zip(read) {
            let Source::Defs(defs) = source else { continue };
            demanded |= defs
                .iter()
                .zip([bits, bits >> 32])
                .filter(|(word, _)| **word == def)
                .fold(0, |all, (_, bits)| all | bits as u32);
        }
        demanded
    }
}

fn read_bits(form: &Form, constants: [Option<u64>; 3], target: &Target) -> [u64; 3] {
    let (pool, row) = (Pool::new(Level::Canonical), &form.opcode.row);
    let variable = |width| pool.variable("an operand", width, Role::Input);
    let sources = [0, 1, 2].map(|index| {
        let width = row.sources.get(index).map_or(32, |ty| 32 * u32::from(ty.registers()));
        constants[index].map_or_else(|| variable(width), |bits| pool.constant(width, bits.into()))
    });
    let roots = match row.involves_floats() || form.is_loose() || form.assumptions().next().is_some() {
        true if row.is(Traits::MIXED) || form.has_unconfirmed_modifier() => return [u64::MAX; 3],
        true => row
            .sources
            .iter()
            .enumerate()
            .map(|(index, &ty)| form.sources[index].read(sources[index], ty, false))
            .collect(),
        false => {
            let signals = Signals { sources, flag: variable(1), old: variable(32), free: pool.constant(64, 0) };
            let outputs = form.evaluate(signals, form.opcode.mode(target));
            Vec::from_iter(row.result.map(|_| outputs.value).into_iter().chain(row.writes.map(|_| outputs.flag)))
        }
    };
    let mut demanded: FxHashMap<Term, u128> = roots.iter().map(|&root| (root, ones(root.width()))).collect();
    for term in Term::reachable(&roots).into_iter().rev() {
        let bits = demanded.get(&term).copied().unwrap_or(0);
        for (index, operand) in term.operands().into_iter().enumerate().filter(|_| bits != 0) {
            *demanded.entry(operand).or_default() |= passed_down(term, index, bits) & ones(operand.width());
        }
    }
    sources.map(|source| demanded.get(&source).copied().unwrap_or(0) as u64)
}

/// The bits of one operand on which these bits of a term depend.
fn passed_down(term: Term, operand: usize, bits: u128) -> u128 {
    let (up_to_highest, amount) = (ones(128 - bits.leading_zeros()), u128::from(term.width().next_power_of_two() - 1));
    match (term.op(), operand) {
        (Op::Extract(low), _) => bits << low,
        (Op::Concat, 0) => bits >> term.operand(1).width(),
        (Op::Binary(Binary::And), _) => bits & !term.operand(1 - operand).known().zeros(),
        (Op::Concat | Op::Unary(Unary::Not) | Op::Binary(Binary::Or | Binary::Xor), _)
        | (Op::Ternary(Ternary::Select), 1 | 2) => bits,
        (Op::Binary(Binary::Add | Binary::Sub | Binary::Mul), _) | (Op::Binary(Binary::Shl), 0) => up_to_highest,
        (Op::Binary(Binary::Shl | Binary::Lshr | Binary::Ashr), 1)
        | (Op::Ternary(Ternary::FunnelLeft | Ternary::FunnelRight), 2) => amount,
        _ => u128::MAX,
    }
}
