//! Many instructions with one variable source only add a constant to it, or combine it with a constant in another
//! simple way. A simple instruction stands in for them, so that their several constants do not make the same pair be
//! ruled out over and over.

use super::held::Held;
use super::shape::{Shape, Source};
use crate::limits::Clock;
use lanesmith_bits::{Level, Pool, Role, Word};
use lanesmith_isa::{Form, Modifiers, OpcodeId, Target, Ty, op};
use lanesmith_proofs::{Answer, satisfy};

/// Each stand-in's opcode, whether it clamps, and the neutral value that leaves its other source unchanged.
const SIMPLE: [(OpcodeId, bool, u32); 10] = [
    (op::v_add_i32, true, 0),
    (op::v_add_u32, false, 0),
    (op::v_add_u32, true, 0),
    (op::v_xor_b32, false, 0),
    (op::v_or_b32, false, 0),
    (op::v_and_b32, false, u32::MAX),
    (op::v_min_u32, false, u32::MAX),
    (op::v_max_u32, false, 0),
    (op::v_min_i32, false, i32::MAX as u32),
    (op::v_max_i32, false, i32::MIN as u32),
];

/// A simple form of a constant and a word, proved to do all that `form` does when only the source `variable` is not a
/// constant. The simple form's constant is then the result of `form` for the neutral value.
pub(super) fn stand_in(form: &Form, variable: usize, target: &Target, clock: &Clock) -> Option<Form> {
    let row = &form.opcode.row;
    let is_plain = row.sources.len() == 3 && row.sources[variable] == Ty::I32 && row.result == Some(Ty::I32);
    if !is_plain || row.reads.or(row.writes).is_some() || row.sources.iter().any(|ty| ty.width() > 32) {
        return None;
    }
    let pool = Pool::new(Level::Algebraic);
    let [first, second, word] = [(); 3].map(|()| pool.variable("", 32, Role::Input));
    let result = |form: Form, variable: usize, constants: &[_], word| {
        let mut sources = [Source::Open(0); 3];
        sources[variable] = Source::Registers([Held::Input(0), Held::Zero]);
        let held = |held| if held == Held::Zero { first.of(0) } else { word };
        Shape::new(Form { sources: [Modifiers::default(); 3], ..form }, sources).evaluate(constants, held, target).value
    };
    SIMPLE.into_iter().filter(|(id, ..)| id.opcode().exists_on(target)).find_map(|(id, clamp, neutral)| {
        let simple = Form { clamp, ..id.form(target) };
        let constant = result(*form, variable, &[first, second], word.of(neutral.into()));
        let differs = !result(*form, variable, &[first, second], word).equals(result(simple, 1, &[constant], word));
        matches!(satisfy(differs, clock.deadline(0.02)), Answer::Never(_)).then_some(simple)
    })
}
