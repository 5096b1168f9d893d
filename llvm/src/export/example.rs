//! A function that has a rule's pattern.

use crate::export::ExportError;
use crate::export::samples::{self, binary, field, mentions, substituted, zero_extended};
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Level, Op, Pool, Ternary, ones};
use lanesmith_ir::program::Attribute;
use lanesmith_isa::{Features, OpcodeId, Target, op};
use lanesmith_patterns::{Dag, Placeholder, Rule, Sequence, Step, Value, View};

/// The rule over parameters that registers can hold, with a value for each constant.
#[derive(Clone)]
pub struct Example {
    pub symbol: String,
    pub target: Target,
    pub placeholders: Vec<Placeholder>,
    /// The value of each placeholder that is a constant.
    pub samples: Vec<Option<Bv>>,
    pub source: Dag,
    /// The conditions on the constants alone. The other conditions hold by the shape of the source.
    pub conditions: Vec<Dag>,
    /// `Input(2 * i + w)` of the sequence is word `w` of operand `i`.
    pub operands: Vec<Dag>,
    pub sequence: Sequence,
    pub is_scalar: bool,
}

impl Example {
    pub fn new(rule: &Rule, symbol: &str, target: &Target) -> Result<Self, ExportError> {
        Self::with_samples(rule, symbol, target, samples::constants(rule)?)
    }

    pub fn with_samples(
        rule: &Rule,
        symbol: &str,
        target: &Target,
        samples: Vec<Option<Bv>>,
    ) -> Result<Self, ExportError> {
        let lowering = rule.lowering(target).ok_or(ExportError::NotOnTarget)?;
        let (shapes, mut placeholders) = (samples::shaped(rule, &samples)?, rule.placeholders.clone());
        let parameters = as_parameters(rule, &mut placeholders);
        let adapted = |dag: &Dag| {
            substituted(&substituted(dag, &|index| shapes[index].clone()), &|index| parameters[index].clone())
        };
        let steps = &lowering.sequence.steps;
        let mut example = Self {
            symbol: symbol.into(),
            target: *target,
            placeholders,
            samples,
            source: adapted(&rule.source),
            conditions: rule.conditions.clone(),
            operands: rule.operands().iter().map(adapted).collect(),
            is_scalar: !steps.is_empty() && steps.iter().all(|step| step.form.opcode.row.is_scalar() && !step.on_masks),
            sequence: lowering.sequence,
        };
        example.conditions =
            rule.conditions.iter().filter(|condition| example.is_constant(condition)).cloned().collect();
        lowering.view.into_iter().for_each(|view| example.read_through(view));
        match example.source.width(&example.placeholders) {
            1 => example.choose_by_result(),
            16 | 32 | 64 => {}
            width => example.extend_result(width),
        }
        Ok(example)
    }

    fn added(&mut self, width: u32) -> Dag {
        self.placeholders.push(Placeholder {
            name: format!("src{}", self.placeholders.len()),
            width,
            is_constant: false,
        });
        self.samples.push(None);
        Dag::Placeholder(self.placeholders.len() - 1)
    }

    /// No register returns a condition, so the example gets a select that reads it.
    fn choose_by_result(&mut self) {
        let (choices, first) = ([self.added(32), self.added(32)], 2 * self.operands.len() as u32);
        let [set, clear] = [Value::Input(first), Value::Input(first + 2)];
        let step = if self.is_scalar {
            self.step(op::s_cselect_b32, &[set, clear])
        } else {
            self.step(op::v_cndmask_b32, &[clear, set])
        };
        self.sequence.outputs = vec![self.sequence.push(Step { flag: self.sequence.outputs[0], ..step })];
        self.source = Dag::Node(
            (Op::Ternary(Ternary::Select), 32),
            [self.source.clone()].into_iter().chain(choices.clone()).collect(),
        );
        self.operands.extend(choices);
    }

    /// After legalisation llc has no values of this width, so the example clears the bits above it.
    fn extend_result(&mut self, width: u32) {
        let (last, mask) = (self.sequence.outputs.len() - 1, Value::Constant(ones(width % 32) as u32));
        let step =
            self.step(if self.is_scalar { op::s_and_b32 } else { op::v_and_b32 }, &[mask, self.sequence.outputs[last]]);
        self.sequence.outputs[last] = self.sequence.push(step);
        self.source = zero_extended(self.source.clone(), width, width.next_multiple_of(32));
    }

    pub fn step(&self, opcode: OpcodeId, sources: &[Value]) -> Step {
        Step::new(opcode.form(&self.target), sources)
    }

    /// Modifiers are no instruction, so the example gets an operation that can take them.
    fn read_through(&mut self, view: View) {
        let width = self.source.width(&self.placeholders);
        let (source, width) = (zero_extended(self.source.clone(), width, width.max(16)), width.max(16));
        let (other, is_float) = (self.added(width), view.modifiers.neg || view.modifiers.abs);
        let sum = |a: Dag, b: Dag, width: u32| {
            let format =
                [Format::F16, Format::F32, Format::F64].into_iter().find(|format| is_float && format.width() == width);
            Dag::Node(
                (format.map_or(Op::Binary(Binary::SMax), |format| Op::Float(FloatOp::Add, format)), width),
                vec![a, b],
            )
        };
        let half = |low| sum(field(source.clone(), low, 16), field(other.clone(), low, 16), 16);
        self.source =
            if view.packed { Dag::Node((Op::Concat, 32), vec![half(16), half(0)]) } else { sum(source, other, width) };
        self.leave_to_backend();
    }

    /// Drops the rule's instructions, so that all of the source is selected as an operand.
    pub fn leave_to_backend(&mut self) {
        let words = self.source.width(&self.placeholders).div_ceil(32);
        self.operands = vec![self.source.clone()];
        self.sequence = Sequence { steps: Vec::new(), outputs: (0..words).map(Value::Input).collect() };
    }

    /// Whether a dag reads nothing but constants.
    pub fn is_constant(&self, dag: &Dag) -> bool {
        !dag.contains(&|node| {
            matches!(node, Dag::Undefined) || matches!(node, Dag::Placeholder(index) if self.samples[*index].is_none())
        })
    }

    /// The value of a dag that reads nothing but constants.
    pub fn value_of(&self, dag: &Dag) -> Bv {
        let pool = Pool::new(Level::Constant);
        let sample = |(placeholder, sample): (&Placeholder, &Option<Bv>)| {
            pool.constant(placeholder.width, sample.map_or(0, Bv::bits))
        };
        let bindings: Vec<_> = self.placeholders.iter().zip(&self.samples).map(sample).collect();
        dag.term(&bindings, pool.constant(16, 0)).value().expect("constants fold")
    }

    /// Whether the conditions hold for these constants, with the samples for the others.
    pub fn admits(&self, constant: impl Fn(usize) -> Option<Bv>) -> bool {
        let value =
            |index| constant(index).or(self.samples[index]).unwrap_or(Bv::new(self.placeholders[index].width, 0));
        let values: Vec<_> = (0..self.samples.len()).map(value).collect();
        self.conditions.iter().all(|condition| condition.value(&values).bits() == 1)
    }

    /// The indices of the placeholders that the function takes.
    pub fn parameters(&self) -> Vec<usize> {
        (0..self.placeholders.len())
            .filter(|&index| self.samples[index].is_none() && mentions(&self.source, index))
            .collect()
    }

    /// The attributes that give the function its float mode.
    pub fn attributes(&self) -> Vec<Attribute> {
        let (mode, has_bits) = (self.target.mode, !self.target.has(Features::GFX12));
        let has_floats = self.source.contains(&|dag| matches!(dag, Dag::Node((Op::Float(..), _), _)));
        let attributes = [
            (mode.flush_f32, "denormal-fp-math", "preserve-sign,preserve-sign"),
            (has_bits && !mode.ieee, "amdgpu-ieee", "false"),
            (has_bits && mode.ieee && self.is_scalar && has_floats, "amdgpu-ieee", "true"),
            (has_bits && !mode.dx10_clamp, "amdgpu-dx10-clamp", "false"),
        ];
        attributes
            .into_iter()
            .filter(|(is_needed, ..)| *is_needed)
            .map(|(_, key, value)| Attribute::pair(key, value))
            .collect()
    }
}

/// The dag over parameters that stands for each placeholder. A condition is a comparison, an odd width is cut from a
/// register, and two halves that the rule reads as one operand are one parameter.
fn as_parameters(rule: &Rule, placeholders: &mut [Placeholder]) -> Vec<Dag> {
    let mut parameters: Vec<_> = (0..placeholders.len()).map(Dag::Placeholder).collect();
    for operand in rule.operands() {
        let Dag::Node((Op::Concat, 32), halves) = operand else { continue };
        let &[Dag::Placeholder(high), Dag::Placeholder(low)] = halves.as_slice() else { continue };
        if high != low
            && [high, low]
                .iter()
                .all(|&half| !placeholders[half].is_constant && parameters[half] == Dag::Placeholder(half))
        {
            placeholders[low].width = 32;
            (parameters[high], parameters[low]) =
                (field(Dag::Placeholder(low), 16, 16), field(Dag::Placeholder(low), 0, 16));
        }
    }
    for index in 0..placeholders.len() {
        let Placeholder { width, is_constant, name } = &mut placeholders[index];
        *name = format!("{}{index}", if *is_constant { "imm" } else { "src" });
        if !*is_constant && !matches!(*width, 16 | 32 | 64) {
            let (whole, narrow) = (Dag::Placeholder(index), std::mem::replace(width, width.next_multiple_of(32)));
            let zero = Dag::Number(Bv::new(32, 0));
            parameters[index] =
                if narrow == 1 { binary(Binary::Eq, whole, zero, placeholders) } else { field(whole, 0, narrow) };
        }
    }
    parameters
}
