//! Random programs of a given length.
//!
//! Opcodes are drawn first, from the last to the first, each to feed an operand of a later one.
//! The other operands are then drawn until they fit, so that an opcode with strict operand rules
//! is no rarer than the rest.

use crate::catalogue::{Entry, catalogue_of};
use crate::kind::{Kind, gives_carry, is_wide};
use crate::meaning::is_all_live;
use fastrand::Rng;
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Frame};
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::Module;
use lanesmith_isa::{Cost, Flag, Form, Line, Row, Target, Ty};
use lanesmith_patterns::{Sequence, Step, Value};

/// The share of the sources and destinations that get a modifier, where they can take one.
const MODIFIER_SHARE: f64 = 0.25;
/// The shares of the operands that no instruction was drawn to feed. The rest of these operands are arguments.
const INLINE_SHARE: f64 = 0.15;
const LITERAL_SHARE: f64 = 0.15;
const SHARED_SHARE: f64 = 0.15;
const ATTEMPTS: usize = 20;

pub struct Program {
    pub kind: Kind,
    pub sequence: Sequence,
    pub arguments: usize,
    /// The whole body after register allocation.
    pub lines: Vec<Line>,
    /// The instructions of that body.
    pub assembly: Vec<String>,
}

pub struct Draw {
    kind: Kind,
    target: Target,
    entries: Vec<Entry>,
    /// The instructions that may end a scalar program, whose result must reach a vector register.
    vector_entries: Vec<Entry>,
    /// The frames of functions of one argument and more, each with one result and with two.
    frames: Vec<[Frame; 2]>,
    random: Rng,
}

/// An operand of a step.
#[derive(Clone, Copy, PartialEq)]
enum Socket {
    /// A source, and one of its words.
    Source(usize, usize),
    Old,
    Flag,
}

/// The use to which a drawn instruction's result is put.
#[derive(Clone, Copy)]
enum Purpose {
    Result,
    Word(Ty),
    Condition(Flag),
}

impl Socket {
    /// The operands that must be drawn. A half of a float program may be written into any register.
    fn all(kind: Kind, form: &Form) -> impl Iterator<Item = Socket> + use<> {
        let words = |(index, ty): (usize, &Ty)| (0..ty.registers().into()).map(move |word| Socket::Source(index, word));
        let sources = form.opcode.row.sources.iter().enumerate().flat_map(words);
        sources
            .chain((form.keeps_destination() && kind != Kind::Float).then_some(Socket::Old))
            .chain(form.opcode.row.reads.map(|_| Socket::Flag))
    }

    fn of(self, step: &mut Step) -> &mut Value {
        match self {
            Socket::Source(index, word) => &mut step.sources[index][word],
            Socket::Old => &mut step.old,
            Socket::Flag => &mut step.flag,
        }
    }

    fn purpose(self, form: &Form) -> Purpose {
        match (self, form.opcode.row.reads) {
            (Socket::Flag, Some(flag)) => Purpose::Condition(flag),
            (Socket::Source(index, _), _) => Purpose::Word(form.constant_type(index)),
            _ => Purpose::Word(Ty::I32),
        }
    }
}

impl Draw {
    /// Draws programs of [`Kind::Vector`].
    pub fn new(target: &Target, backend: &Backend, seed: u64) -> Self {
        Self::of(Kind::Vector, target, backend, seed)
    }

    pub fn of(kind: Kind, target: &Target, backend: &Backend, seed: u64) -> Self {
        let frames = |arguments| [1, 2].map(|results| frame(kind, arguments, results, target, backend));
        Self {
            kind,
            target: *target,
            entries: catalogue_of(kind, target),
            vector_entries: if kind == Kind::Scalar { catalogue_of(Kind::Vector, target) } else { Vec::new() },
            frames: (1..=kind.most_arguments()).map(frames).collect(),
            random: Rng::with_seed(seed),
        }
    }

    /// A program of exactly `length` instructions, all of them live. `length` must be at least [`Kind::least_length`].
    pub fn program(&mut self, length: usize) -> Program {
        loop {
            let Some(skeleton) = self.skeleton(length) else { continue };
            if let Some(program) = (0..ATTEMPTS).find_map(|_| self.completed(&skeleton, length)) {
                return program;
            }
        }
    }

    /// Steps that each feed a later one or a result, with their other operands undefined.
    fn skeleton(&mut self, length: usize) -> Option<Vec<Step>> {
        let kind = self.kind;
        // Register allocation adds the move.
        let ends_in_move = kind == Kind::Scalar && self.random.bool();
        let length = length - usize::from(ends_in_move);
        let last_kind = if kind == Kind::Scalar && !ends_in_move { Kind::Vector } else { kind };
        let mut steps = vec![Step::new(self.form(last_kind, Purpose::Result)?, &[]); length];
        let shared = (kind == Kind::TwoResults).then(|| self.random.usize(..length - 1));
        let mut open = Vec::new();
        for index in (0..length - 1).rev() {
            open.extend(Socket::all(kind, &steps[index + 1].form).map(|socket| (index + 1, socket)));
            if kind == Kind::TwoResults && index == length - 2 {
                steps[index] = Step::new(self.form(kind, Purpose::Result)?, &[]);
            } else {
                // No argument or constant can stand in for a condition.
                let condition = open.iter().position(|&(_, socket)| socket == Socket::Flag);
                let (user, socket) = open.swap_remove(condition.or_else(|| self.place_among(open.len()))?);
                steps[index] = Step::new(self.form(kind, socket.purpose(&steps[user].form))?, &[]);
                self.connect(&mut steps, index, user, socket);
                open.retain(|&(user, socket)| *socket.of(&mut steps[user]) == Value::Undefined);
            }
            if shared == Some(index) {
                let (user, socket) = open.swap_remove(self.place_among(open.len())?);
                let row = &steps[index].form.opcode.row;
                (if socket == Socket::Flag { row.writes.is_some() } else { row.result.is_some() }).then_some(())?;
                self.connect(&mut steps, index, user, socket);
            }
        }
        Some(steps)
    }

    fn place_among(&mut self, count: usize) -> Option<usize> {
        (count > 0).then(|| self.random.usize(..count))
    }

    /// Makes a result of the step at `index` an operand of `user`. A pair feeds both words of a 64-bit source.
    fn connect(&mut self, steps: &mut [Step], index: usize, user: usize, socket: Socket) {
        let (is_pair, word) = (steps[index].result_words() == 2, |word| Value::Word(index as u32, word));
        let user = &mut steps[user];
        match socket {
            Socket::Flag => user.flag = Value::Flag(index as u32),
            Socket::Source(source, _) if is_pair && user.source_words(source) == 2 => {
                user.sources[source] = [0, 1].map(word)
            }
            _ => *socket.of(user) = word(u8::from(is_pair && self.random.bool())),
        }
    }

    fn form(&mut self, kind: Kind, purpose: Purpose) -> Option<Form> {
        let (random, entries) =
            (&mut self.random, if kind == self.kind { &self.entries } else { &self.vector_entries });
        let is_favoured = random.f64() < kind.favoured_share();
        let fits = |entry: &&Entry| {
            let row = &entry.opcode.row;
            kind.favours(row) == is_favoured
                && match purpose {
                    Purpose::Result => row.result.is_some(),
                    Purpose::Word(ty) => kind.may_feed(row, ty),
                    Purpose::Condition(flag) => row.writes == Some(flag),
                }
        };
        let entry = random.choice(entries.iter().filter(fits).collect_vec())?;
        let variant = *random.choice(&entry.variants)?;
        let mut modified = || {
            let mut form = variant;
            for (source, views) in form.sources.iter_mut().zip(&entry.views) {
                *source = sometimes(random, views).unwrap_or(*source);
            }
            Form { destination: sometimes(random, &entry.destinations).unwrap_or(form.destination), ..form }
        };
        (0..ATTEMPTS).map(|_| modified()).find(|form| kind.has_form(form, &self.target))
    }

    fn completed(&mut self, skeleton: &[Step], length: usize) -> Option<Program> {
        let (kind, offered) = (self.kind, self.random.usize(1..=self.frames.len()));
        let mut sequence = Sequence::default();
        for step in skeleton {
            let step = (0..ATTEMPTS).find_map(|_| self.with_operands(*step, &sequence.steps, offered))?;
            sequence.push(step);
        }
        sequence.outputs = outputs(kind, &sequence.steps);
        is_typical(kind, &sequence).then_some(())?;
        let arguments = drop_unused_arguments(&mut sequence);
        let lines = self.frames[arguments.checked_sub(1)?][sequence.outputs.len() - 1].finish(&sequence).ok()?;
        let has_length = Cost::of(&lines, &self.target).instructions as usize == length;
        let work = lines.iter().map(|line| &line.statement).filter(|line| line.cost(&self.target).instructions > 0);
        let assembly = work.map(|statement| statement.print(&self.target)).collect();
        let is_kept = has_length && is_all_live(kind, &sequence, arguments, &self.target);
        is_kept.then_some(Program { kind, sequence, arguments, lines, assembly })
    }

    /// Draws the step's remaining operands. `None` if they would need a move.
    fn with_operands(&mut self, mut step: Step, earlier: &[Step], arguments: usize) -> Option<Step> {
        let form = step.form;
        for index in 0..form.opcode.row.sources.len() {
            if step.source_words(index) == 2 && step.sources[index] == [Value::Undefined; 2] {
                step.sources[index] = self.pair(form.constant_type(index), earlier, arguments)?;
            }
        }
        for socket in Socket::all(self.kind, &form) {
            if *socket.of(&mut step) == Value::Undefined {
                *socket.of(&mut step) = self.operand(&form, socket, earlier, arguments)?;
            }
        }
        let is_one_instruction = self.frames[arguments - 1][0].estimate(&step, earlier)?.instructions == 1;
        (is_one_instruction && step.uses().any(|value| !matches!(value, Value::Constant(_)))).then_some(step)
    }

    /// A 64-bit operand: an inline constant, an earlier result, or two arguments in neighbouring registers.
    fn pair(&mut self, ty: Ty, earlier: &[Step], arguments: usize) -> Option<[Value; 2]> {
        let roll = self.random.f64();
        if roll < INLINE_SHARE {
            let bits = self.random.choice(ty.inline_constants().collect_vec())?;
            return Some([bits as u32, (bits >> 32) as u32].map(Value::Constant));
        }
        if roll > 1.0 - SHARED_SHARE {
            let step = self.random.choice(earlier.iter().positions(|step| step.result_words() == 2).collect_vec())?;
            return Some([0, 1].map(|word| Value::Word(step as u32, word)));
        }
        let low = 2 * self.place_among(arguments / 2)? as u32;
        Some([low, low + 1].map(Value::Input))
    }

    fn operand(&mut self, form: &Form, socket: Socket, earlier: &[Step], arguments: usize) -> Option<Value> {
        let (kind, rows) = (self.kind, (0..).zip(earlier.iter().map(|step| step.form.opcode.row)));
        let roll = self.random.f64();
        match (socket, socket.purpose(form)) {
            (_, Purpose::Condition(flag)) => {
                let writers = rows.filter(|(_, row)| row.writes == Some(flag));
                self.random.choice(writers.map(|(at, _)| Value::Flag(at)).collect_vec())
            }
            (Socket::Source(..), Purpose::Word(ty)) if roll < INLINE_SHARE => {
                self.random.choice(ty.inline_constants().collect_vec()).map(|bits| Value::Constant(bits as u32))
            }
            (Socket::Source(..), Purpose::Word(ty)) if roll < INLINE_SHARE + LITERAL_SHARE => {
                Some(Value::Constant(self.literal(ty)))
            }
            (_, Purpose::Word(ty)) if roll > 1.0 - SHARED_SHARE && !earlier.is_empty() => {
                let writers = rows.filter(|(_, row)| kind.may_feed(row, ty));
                self.random.choice(writers.map(|(at, _)| Value::Word(at, 0)).collect_vec())
            }
            _ => Some(Value::Input(self.random.u32(..arguments as u32))),
        }
    }

    fn literal(&mut self, ty: Ty) -> u32 {
        let bits = self.random.u32(..) >> 32_u32.saturating_sub(ty.width());
        // Most f32 patterns are so large or so small that they would swamp the other operand.
        let moderate = |bits: u32| (bits & 0x87ff_ffff) + (119 << 23);
        if self.kind == Kind::Float && ty == Ty::F32 { moderate(bits) } else { bits }
    }
}

/// The results of a program. A carry chain gives both its words.
fn outputs(kind: Kind, steps: &[Step]) -> Vec<Value> {
    let (last, word) = (steps.len() - 1, |step: usize, word| Value::Word(step as u32, word));
    match (kind, carry_source(&steps[last], steps)) {
        (Kind::TwoResults, _) => vec![word(last - 1, 0), word(last, 0)],
        (Kind::Wide, Some(low)) => vec![word(low, 0), word(last, 0)],
        _ => (0..steps[last].result_words()).map(|index| word(last, index)).collect(),
    }
}

/// The step whose carry this step adds or subtracts.
fn carry_source(step: &Step, steps: &[Step]) -> Option<usize> {
    step.flag.step().filter(|&source| gives_carry(&step.form.opcode.row) && gives_carry(&steps[source].form.opcode.row))
}

/// Whether the results need every step, and the program has what its kind is named for.
fn is_typical(kind: Kind, sequence: &Sequence) -> bool {
    let Sequence { steps, outputs } = sequence;
    sequence.cone(outputs).iter().all(|&is_needed| is_needed)
        && match kind {
            Kind::Wide => {
                steps.iter().any(|step| is_wide(&step.form.opcode.row) || carry_source(step, steps).is_some())
            }
            Kind::TwoResults => {
                sequence.cone(&outputs[..1]).iter().zip(sequence.cone(&outputs[1..])).any(|(a, b)| *a && b)
            }
            // Compilers are worst at conversions to integers, which would otherwise fill the problems that are kept.
            Kind::Float => steps.iter().filter(|step| has_integers(&step.form.opcode.row)).count() <= steps.len() / 3,
            _ => true,
        }
}

fn has_integers(row: &Row) -> bool {
    row.sources.first().into_iter().chain(&row.result).any(|ty| ty.format().is_none())
}

fn sometimes<T: Copy>(random: &mut Rng, choices: &[T]) -> Option<T> {
    if random.f64() < MODIFIER_SHARE { random.choice(choices).copied() } else { None }
}

/// Renumbers the arguments that are read, and counts them.
fn drop_unused_arguments(sequence: &mut Sequence) -> usize {
    let read = sequence.steps.iter().flat_map(Step::uses).filter(|value| matches!(value, Value::Input(_)));
    let read = read.sorted().dedup().collect_vec();
    let renumber = |value| read.binary_search(&value).map_or(value, |index| Value::Input(index as u32));
    sequence.steps.iter_mut().for_each(|step| *step = step.map(renumber));
    read.len()
}

fn frame(kind: Kind, arguments: usize, results: usize, target: &Target, backend: &Backend) -> Frame {
    let parameters = vec![if kind == Kind::Scalar { "i32 inreg" } else { "i32" }; arguments].join(", ");
    let text = format!("define i{0} @f({parameters}) {{\n ret i{0} 0\n}}", 32 * results);
    let module = Module::read(&text).expect("the signature is valid IR");
    let function = module.definitions[0].function.as_ref().expect("the signature is valid IR");
    let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let contract = Contract::new(&source, function, target).expect("words are passed in registers");
    backend.select(function, &contract, &words).expect("the base rules can return a constant").frame
}
