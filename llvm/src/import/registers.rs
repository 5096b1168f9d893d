//! What the operands of a result hold, half by half, and the instructions that have been emitted so far.

use super::dags::{Dags, constant, number};
use super::unsupported::Unsupported;
use lanesmith_isa::{Form, OpcodeId, Predicate, Target, op};
use lanesmith_patterns::{Dag, Sequence, Step, Value, write_result};

/// Sixteen bits of a register.
#[derive(Clone, PartialEq)]
pub enum Half {
    Undefined,
    Source(Dag),
    /// The low or the high half of a word that an instruction writes.
    Written(Value, bool),
    /// This part of a lane mask.
    Mask(Value, u32),
}

#[derive(Clone)]
pub enum Held {
    /// An operand that is sign-extended to the width at which it is read.
    Immediate(Dag),
    Register(Vec<Half>),
    /// A lane mask or SCC, as this lane's bit.
    Condition(Value),
}

pub struct Emitter<'e> {
    pub dags: &'e Dags,
    pub target: &'e Target,
    pub sequence: Sequence,
    /// The text of each input of the sequence.
    inputs: Vec<String>,
}

impl<'e> Emitter<'e> {
    pub fn new(dags: &'e Dags, target: &'e Target) -> Self {
        Self { dags, target, sequence: Sequence::default(), inputs: Vec::new() }
    }

    fn input(&mut self, text: String) -> Value {
        self.inputs.push(text);
        Value::Input(self.inputs.len() as u32 - 1)
    }

    fn operand(&mut self, dag: &Dag) -> Value {
        self.input(self.dags.text(dag))
    }

    fn split(&self, dag: &Dag) -> Vec<Half> {
        (0..self.dags.width(dag) / 16).map(|index| Half::Source(self.dags.field(dag, 16 * index, 16))).collect()
    }

    /// A value of the source, in the register that its type takes.
    pub fn in_register(&mut self, dag: &Dag) -> Held {
        if self.dags.width(dag) == 1 { Held::Condition(self.operand(dag)) } else { Held::Register(self.split(dag)) }
    }

    /// The first `count` halves. Those that a register lacks are undefined.
    pub fn halves(&self, held: &Held, count: u32) -> Result<Vec<Half>, Unsupported> {
        let mut halves = match held {
            Held::Immediate(_) if count > 4 => return Err(Unsupported::TooLarge),
            Held::Immediate(dag) => self.split(&self.dags.resized(dag, 16 * count, true)),
            Held::Register(halves) => halves.clone(),
            Held::Condition(flag) => (0..self.target.wave_size() / 16).map(|index| Half::Mask(*flag, index)).collect(),
        };
        halves.resize(count as usize, Half::Undefined);
        Ok(halves)
    }

    pub fn condition(&mut self, held: &Held) -> Result<Value, Unsupported> {
        match held {
            Held::Condition(flag) => Ok(*flag),
            Held::Immediate(dag) if self.dags.width(dag) == 1 => Ok(self.operand(dag)),
            _ => Err(Unsupported::LaneMask),
        }
    }

    fn emit(&mut self, opcode: OpcodeId, sources: &[Value]) -> Value {
        self.sequence.push(Step::new(opcode.form(self.target), sources))
    }

    /// A word that has this half, and the number of the half's lowest byte in it.
    fn holder(&mut self, half: &Half) -> Result<(Value, u32), Unsupported> {
        Ok(match half {
            // Each extension of another number has undefined bits of its own.
            Half::Undefined => (self.input(format!("(anyext i16:{})", self.inputs.len())), 2),
            Half::Source(dag) => (self.operand(dag), 0),
            Half::Written(word, is_high) => (*word, 2 * u32::from(*is_high)),
            Half::Mask(..) => return Err(Unsupported::LaneMask),
        })
    }

    /// Halves that lie apart are joined by a `v_perm_b32`, which stands for the copies that llc would make.
    pub fn word(&mut self, halves: &[Half]) -> Result<Value, Unsupported> {
        match halves {
            [Half::Source(low), Half::Source(high)] => {
                Ok(self.operand(&self.dags.joined(&[low.clone(), high.clone()])))
            }
            [Half::Source(low), Half::Undefined] => Ok(self.operand(low)),
            [Half::Written(low, false), Half::Written(high, true)] if low == high => Ok(*low),
            _ => {
                let ((low, at), (high, above)) = (self.holder(&halves[0])?, self.holder(&halves[1])?);
                let selector = 0x0504_0100 + 0x0101 * at + 0x0101_0000 * above;
                Ok(self.emit(op::v_perm_b32, &[high, low, Value::Constant(selector)]))
            }
        }
    }

    /// A word of which only the low half is read.
    pub fn low_half(&mut self, half: &Half) -> Result<Value, Unsupported> {
        let (word, at) = self.holder(half)?;
        Ok(if at == 0 { word } else { self.emit(op::v_lshrrev_b32, &[Value::Constant(16), word]) })
    }

    pub fn pair(&mut self, halves: &[Half]) -> Result<[Value; 2], Unsupported> {
        let source = |half: &Half| if let Half::Source(dag) = half { Some(dag.clone()) } else { None };
        let whole = halves.iter().map(source).collect::<Option<Vec<_>>>().map(|parts| self.dags.joined(&parts));
        match whole.filter(|whole| constant(whole).is_none()) {
            Some(whole) => Ok(["lo", "hi"].map(|word| self.input(format!("{}.{word}", self.dags.text(&whole))))),
            None => Ok([self.word(&halves[..2])?, self.word(&halves[2..])?]),
        }
    }

    /// This lane's bit of a value of `width` bits that must be a whole lane mask, with zeros above it.
    pub fn ballot(&mut self, held: &Held, width: u32) -> Result<Value, Unsupported> {
        let halves = self.halves(held, width / 16)?;
        let Some(&Half::Mask(flag, _)) = halves.first() else { return Err(Unsupported::LaneMask) };
        let mut wanted = self.halves(&Held::Condition(flag), self.target.wave_size() / 16)?;
        wanted.resize(wanted.len().max(halves.len()), Half::Source(number(16, 0)));
        if halves == wanted { Ok(flag) } else { Err(Unsupported::LaneMask) }
    }

    /// The words of the field of `width` bits that starts at bit `low`.
    pub fn field(&mut self, held: &Held, low: u32, width: u32) -> Result<Vec<Value>, Unsupported> {
        let count = (low + width).div_ceil(16);
        if matches!(held, Held::Register(halves) if halves.len() < count as usize) {
            return Err(Unsupported::NarrowResult);
        }
        let halves = &self.halves(held, count)?[low as usize / 16..];
        Ok(match width {
            1 => {
                let word = self.low_half(&halves[0])?;
                let bit = self.emit(op::v_and_b32, &[Value::Constant(1), word]);
                let compare = Form::plain(op::v_cmp_u32.comparing(Predicate::NotEqual), self.target);
                self.sequence.push(Step::new(compare, &[Value::Constant(0), bit]));
                vec![Value::Flag(self.sequence.steps.len() as u32 - 1)]
            }
            16 => vec![self.low_half(&halves[0])?],
            32 => vec![self.word(halves)?],
            _ => self.pair(halves)?.into(),
        })
    }

    /// The lines of a rule's result.
    pub fn finish(mut self, outputs: Vec<Value>) -> Vec<String> {
        self.sequence.outputs = outputs;
        write_result(&self.sequence.pruned(), &self.inputs, self.target)
    }
}
