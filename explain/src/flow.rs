//! The bit provenance of a function: for each bit of each value, the bit of an operand that it copies.
//!
//! Each instruction is run on stand-ins for its operands, which keep only their known bits. Its term then shows the
//! one step that a bit takes, for any operation whose meaning moves bits.

use crate::label::Label;
use lanesmith_abi::{as_instruction, target_for};
use lanesmith_bits::{Binary, Level, Op, Pool, Role, Term, Unary, Word};
use lanesmith_ir::{Access, Element, Function, Host, HostError, Outcome, Problem, Type};
use lanesmith_isa::{Machine, Target, Wave};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Bit {
    value: usize,
    at: u32,
}

/// Where a trace stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The trace ends in an input, or in an operation that does more than move bits.
    Origin,
    Constant(u8),
    Undefined,
}

#[derive(Clone, Copy)]
enum Provider {
    Operand(Bit),
    End(End),
}

/// Neighbouring bits of a value, or one bit that is copied to several.
#[derive(Clone, Copy)]
pub struct Span {
    pub value: usize,
    pub low: u32,
    pub width: u32,
}

/// The bits of one byte that travel together, from the traced value back to their origin.
pub struct Trace {
    pub byte: u32,
    pub steps: Vec<Span>,
    pub end: End,
}

pub struct Flow(Vec<Vec<Provider>>);

/// Gives a fresh value to every load, and to every intrinsic that is no instruction.
struct OpenHost<'p> {
    machine: Machine<'p>,
    /// The first bit of the value behind each stand-in. With `None`, values are not replaced by stand-ins.
    stand_ins: Option<HashMap<Term<'p>, Bit>>,
    providers: Vec<Vec<Provider>>,
}

impl<'p> OpenHost<'p> {
    fn fresh(&self, width: u32) -> Term<'p> {
        self.machine.scc.pool().variable("an input", width, Role::Input)
    }

    fn run(&mut self, function: &Function) -> Result<Outcome<'p>, Problem> {
        let declare = |ty: &Type| ty.scalars().iter().map(|scalar| self.fresh(scalar.width())).collect();
        let arguments: Vec<_> = function.parameters.iter().map(|parameter| declare(&parameter.ty)).collect();
        function.evaluate(self.machine.scc.pool(), &arguments, self)
    }

    fn new(pool: &'p Pool, function: &Function, target: &Target, stand_ins: Option<HashMap<Term<'p>, Bit>>) -> Self {
        let machine = Machine::new(pool, &target_for(function, target), Wave::any(pool, target));
        Self { machine, stand_ins, providers: Vec::new() }
    }
}

impl<'p> Host<'p> for OpenHost<'p> {
    fn load(&mut self, access: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, HostError> {
        Ok((0..access.size).map(|_| Element::defined(self.fresh(8))).collect())
    }

    fn store(&mut self, _: Access<'p, '_>, _: Vec<Element<Term<'p>>>) -> Result<(), HostError> {
        Ok(())
    }

    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, HostError> {
        Ok(as_instruction(&mut self.machine, name, arguments, width).unwrap_or_else(|| self.fresh(width)))
    }

    fn observe(&mut self, value: &mut [Element<Term<'p>>]) {
        let Some(stand_ins) = &mut self.stand_ins else { return };
        let mut providers = Vec::new();
        for element in value {
            let (bits, known, first) = (element.bits, element.bits.known(), providers.len() as u32);
            let is_poison = element.poison.is_constant(1);
            providers.extend(
                (0..bits.width())
                    .map(|at| if is_poison { Provider::End(End::Undefined) } else { provider(bits, at, stand_ins) }),
            );
            let stand_in = bits.pool().variable("a stand-in", bits.width(), Role::Input);
            stand_ins.insert(stand_in, Bit { value: self.providers.len(), at: first });
            let kept = stand_in & bits.of(known.unknown as i128) | bits.of(known.ones as i128);
            *element = Element::defined(if is_poison { stand_in } else { kept });
        }
        self.providers.push(providers);
    }
}

fn provider<'p>(term: Term<'p>, at: u32, stand_ins: &HashMap<Term<'p>, Bit>) -> Provider {
    let known = |term: Term| (term.known().unknown >> at & 1 == 0).then(|| term.known().ones >> at & 1 == 1);
    if let Some(is_set) = known(term) {
        return Provider::End(End::Constant(is_set.into()));
    }
    let operands = term.operands();
    let beside = |neutral: bool| {
        (0..2).find(|&side| known(operands[1 - side]) == Some(neutral)).map(|side| (operands[side], at))
    };
    let next = match term.op() {
        Op::Extract(low) => Some((operands[0], at + u32::from(low))),
        Op::SignExtend => Some((operands[0], at.min(operands[0].width() - 1))),
        Op::Concat => Some(at.checked_sub(operands[1].width()).map_or((operands[1], at), |at| (operands[0], at))),
        Op::Unary(Unary::Reverse) => Some((operands[0], term.width() - 1 - at)),
        Op::Binary(Binary::And) => beside(true),
        Op::Binary(Binary::Or | Binary::Xor) => beside(false),
        Op::Binary(Binary::Add) if operands[0].known().most() & operands[1].known().most() == 0 => beside(false),
        _ => None,
    };
    match (next, stand_ins.get(&term)) {
        (Some((operand, at)), _) => provider(operand, at, stand_ins),
        (_, Some(first)) => Provider::Operand(Bit { at: first.at + at, ..*first }),
        _ => Provider::End(if term.has_role(Role::Choice) { End::Undefined } else { End::Origin }),
    }
}

/// The values in terms of the inputs, with the machine that gave the intrinsics their meaning.
pub fn whole_values<'p>(
    pool: &'p Pool,
    function: &Function,
    target: &Target,
) -> Result<(Outcome<'p>, Machine<'p>), Problem> {
    let mut host = OpenHost::new(pool, function, target, None);
    Ok((host.run(function)?, host.machine))
}

impl Flow {
    pub fn of(function: &Function, target: &Target) -> Result<Self, Problem> {
        let pool = Pool::new(Level::Canonical);
        let mut host = OpenHost::new(&pool, function, target, Some(HashMap::new()));
        host.run(function)?;
        Ok(Self(host.providers))
    }

    pub fn bytes(&self, value: usize) -> u32 {
        (self.0[value].len() as u32).div_ceil(8)
    }

    fn trace_bit(&self, mut bit: Bit) -> Trace {
        let (byte, mut steps) = (bit.at / 8, Vec::new());
        loop {
            steps.push(Span { value: bit.value, low: bit.at, width: 1 });
            match self.0[bit.value][bit.at as usize] {
                Provider::Operand(next) => bit = next,
                Provider::End(end) => return Trace { byte, steps, end },
            }
        }
    }

    /// One trace if the byte travels whole, and otherwise one for each of its parts.
    pub fn trace(&self, value: usize, byte: u32) -> Vec<Trace> {
        let mut traces: Vec<Trace> = Vec::new();
        for at in 8 * byte..(8 * byte + 8).min(self.0[value].len() as u32) {
            let next = self.trace_bit(Bit { value, at });
            if !traces.last_mut().is_some_and(|last| last.absorb(&next)) {
                traces.push(next);
            }
        }
        traces
    }
}

impl Trace {
    pub fn width(&self) -> u32 {
        self.steps[0].width
    }

    /// Takes in the trace of the next bit, if that bit runs beside these all the way.
    fn absorb(&mut self, next: &Trace) -> bool {
        let width = self.width();
        let is_beside = |span: &Span, other: &Span| span.width == width && other.low == span.low + width;
        let is_copy = |span: &Span, other: &Span| span.width == 1 && other.low == span.low;
        let fits = |(span, other): (&Span, &Span)| {
            span.value == other.value && (is_beside(span, other) || is_copy(span, other))
        };
        if self.steps.len() != next.steps.len() || !self.steps.iter().zip(&next.steps).all(fits) {
            return false;
        }
        self.end = match (self.end, next.end) {
            (End::Constant(low), End::Constant(bit)) => End::Constant(low | bit << width),
            (end, other) if end == other => end,
            _ => return false,
        };
        for (span, other) in self.steps.iter_mut().zip(&next.steps) {
            span.width += u32::from(is_beside(span, other));
        }
        true
    }

    /// The steps as one line, with the operation that made the bits if they are not those of an input.
    pub fn line(&self, labels: &[Option<Label>]) -> String {
        let origin = self.steps.iter().rev().find_map(|step| labels[step.value].as_ref());
        let made = origin.filter(|label| self.end == End::Origin && !label.is_input);
        self.spelled(labels).join(" -> ")
            + &made.map_or(String::new(), |label| format!("  (from {})", label.definition))
    }

    /// The steps that have a label, and then the constant or `undefined` if it ends in one.
    pub fn spelled(&self, labels: &[Option<Label>]) -> Vec<String> {
        let step = |&Span { value, low, width }: &Span| {
            let name = &labels[value].as_ref()?.name;
            Some(match (width, low % 8) {
                (8, 0) => format!("{name}[{}]", low / 8),
                (1, 7) if self.width() > 1 => format!("sign of {name}[{}]", low / 8),
                (1, _) => format!("{name}[bit {low}]"),
                _ => format!("{name}[bits {low}-{}]", low + width - 1),
            })
        };
        let end = match self.end {
            End::Origin => None,
            End::Constant(bits) => Some(format!("{bits:#04x}")),
            End::Undefined => Some("undefined".into()),
        };
        self.steps.iter().filter_map(step).chain(end).collect()
    }
}
