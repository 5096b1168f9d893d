//! The instructions that stay as they are named: machine intrinsics, and the approximate steps of expansions.

use lanesmith_bits::{Role, Term, Variable, Word};
use lanesmith_isa::{Form, Target, Traits, op};
use lanesmith_patterns::Step;
use rustc_hash::FxHashMap;

pub(crate) struct Call<'s> {
    /// The instruction, without its operands.
    pub step: Step,
    /// The sources, and then the mask that the instruction reads.
    pub operands: Vec<Term<'s>>,
    /// A result of one bit is the mask that the instruction writes.
    pub result: Term<'s>,
}

#[derive(Default)]
pub(crate) struct Calls<'s> {
    pub all: Vec<Call<'s>>,
    /// The results of the steps, which a quotient and a remainder share.
    steps: FxHashMap<(Step, Vec<Term<'s>>, u32), Term<'s>>,
    results: rustc_hash::FxHashSet<Term<'s>>,
}

impl<'s> Calls<'s> {
    pub fn gives(&self, term: Term<'s>) -> bool {
        self.results.contains(&term)
    }

    fn add(&mut self, step: Step, operands: Vec<Term<'s>>, width: u32) -> Term<'s> {
        let row = &step.form.opcode.row;
        let reads_lanes = row.is(Traits::CROSS_LANE) || operands.iter().any(|operand| operand.is_per_lane());
        let (name, per_lane) = (step.form.opcode.name.clone(), reads_lanes && !row.is(Traits::SCALAR_RESULT));
        let result = operands[0].pool().declare(Variable { name, role: Role::Input, per_lane }, width);
        self.all.push(Call { step, operands, result });
        self.results.insert(result);
        result
    }

    /// One step of an expansion.
    pub fn step(&mut self, step: Step, operands: &[Term<'s>], width: u32) -> Term<'s> {
        let key = (step, operands.to_vec(), width);
        let result = self.steps.get(&key).copied().unwrap_or_else(|| self.add(step, operands.to_vec(), width));
        *self.steps.entry(key).or_insert(result)
    }

    /// The result of an intrinsic, unless it is left to the rules.
    pub fn intrinsic(&mut self, form: &Form, operands: &[Term<'s>], width: u32, target: &Target) -> Option<Term<'s>> {
        let (row, is_constant) = (&form.opcode.row, |operand: &Term| operand.value().is_some());
        // Rules do better with a constant, a constant field or a constant shuffle.
        let data = match form.opcode.id {
            op::v_bfe_u32 | op::v_bfe_i32 => 1,
            op::v_perm_b32 => 2,
            _ => 0,
        };
        let is_class = matches!(form.opcode.id, op::v_cmp_class_f16 | op::v_cmp_class_f32 | op::v_cmp_class_f64);
        let is_decided =
            is_class && operands[1].value().is_some_and(|classes| matches!(classes.bits() & 0x3ff, 0 | 0x3ff));
        let folds = is_decided || operands[data..].iter().all(is_constant);
        if !form.is_encodable(target) || folds && !form.is_loose() && !row.is(Traits::CROSS_LANE) {
            return None;
        }
        let step = Step::new(*form, &[]);
        match *operands {
            [value] if row.is(Traits::SCALAR_RESULT) && !value.is_per_lane() => Some(value),
            [value] if row.is(Traits::SCALAR_RESULT) => {
                let words = (0..width).step_by(32).map(|low| value.field(low, (width - low).min(32)).zext(32));
                let whole = words.map(|word| self.add(step, vec![word], 32)).reduce(|low, high| high.concat(low));
                whole.map(|all| all.low(width))
            }
            _ => Some(self.add(step, operands.to_vec(), width)),
        }
    }
}
