//! Folds a change of sign, or the choice of a byte or a half, into the source modifiers of its readers.
//!
//! No window holds float arithmetic, so this is how such an instruction takes in the work on its operands.

use crate::code::{Alu, Code, DefId, OpId, Source};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_isa::{Form, Modifiers, Part, Signals, Target, Traits};
use smallvec::smallvec;

/// The one word that an instruction on integers reads, if its other sources are constants.
fn only_operand(code: &Code, alu: &Alu) -> Option<DefId> {
    let row = &alu.form.opcode.row;
    let variable = alu.read_tuples().flatten().copied().filter(|&def| code.def(def).constant().is_none());
    let is_simple = !row.involves_floats() && !alu.form.is_loose() && row.reads.is_none() && alu.old.is_empty();
    variable
        .exactly_one()
        .ok()
        .filter(|_| is_simple && alu.destination.len() == 1 && row.sources.iter().all(|ty| ty.registers() == 1))
}

fn result<'p>(code: &Code, alu: &Alu, operand: Term<'p>) -> Term<'p> {
    let source = |index: usize| match alu.sources.get(index) {
        Some(&Source::Constant(bits)) => operand.of(bits.into()),
        Some(Source::Defs(defs)) => code.def(defs[0]).constant().map_or(operand, |bits| operand.of(bits.into())),
        None => operand,
    };
    let signals = Signals {
        sources: [0, 1, 2].map(source),
        flag: operand.truth(false),
        old: operand,
        free: operand.constant(64, 0),
    };
    alu.form.evaluate(signals, alu.form.opcode.mode(&code.target)).value
}

/// The form that reads from `operand` what this one reads from `result`.
fn reading_through(form: &Form, index: usize, [operand, result]: [Term; 2], target: &Target) -> Option<Form> {
    let (row, ty) = (&form.opcode.row, form.opcode.row.sources[index]);
    (ty.format().is_some() && ty.registers() == 1 && !row.is(Traits::MIXED)).then_some(())?;
    let (wanted, both) = (form.sources[index].read(result, ty, false), [false, true]);
    let if_packed = &both[..1 + usize::from(ty.is_packed())];
    let all = iproduct!([Part::Whole, Part::Half(1)], both, both, if_packed, if_packed);
    let all = all.map(|(part, abs, neg, &high_from_low, &neg_high)| Modifiers {
        part,
        sext: false,
        abs,
        neg,
        high_from_low,
        neg_high,
    });
    all.filter(|modifiers| modifiers.read(operand, ty, false) == wanted).find_map(|modifiers| {
        let mut folded = *form;
        folded.sources[index] = modifiers;
        (folded.is_encodable(target) && !folded.has_unconfirmed_modifier()).then_some(folded)
    })
}

/// Makes every reader of an instruction read its operand instead. `None` if one cannot.
pub(crate) fn fold(code: &mut Code, id: OpId) -> Option<()> {
    let alu = code.op(id).alu()?;
    let (operand, def) = (only_operand(code, alu)?, alu.destination[0]);
    let takes_floats = |&user: &OpId| code.op(user).alu().is_some_and(|user| user.form.opcode.row.involves_floats());
    code.def(def).uses.iter().all(takes_floats).then_some(())?;
    let pool = Pool::new(Level::Canonical);
    let variable = pool.variable("an operand", 32, Role::Input);
    let terms = [variable, result(code, alu, variable)];
    while let Some(&user) = code.def(def).uses.last() {
        let reader = code.op(user).alu()?;
        let index = reader.sources.iter().position(|source| *source == Source::Defs(smallvec![def]))?;
        let form = reading_through(&reader.form, index, terms, &code.target)?;
        code.change_alu(user, |alu| (alu.form, alu.sources[index]) = (form, Source::Defs(smallvec![operand])));
    }
    code.remove_if_dead(id);
    Some(())
}
