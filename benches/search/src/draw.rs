//! Random programs of a given length.
//!
//! Opcodes are drawn first, from the last to the first, each to feed an operand of a later one.
//! The other operands are then drawn until they fit, so that an opcode with strict operand rules
//! is no rarer than the rest.

use crate::catalogue::{Entry, catalogue, is_exact};
use crate::meaning::{ARGUMENT_NAMES, is_all_live};
use fastrand::Rng;
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Frame};
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::Module;
use lanesmith_isa::{Cost, Form, Target};
use lanesmith_patterns::{Sequence, Step, Value};

const FLOAT_SHARE: f64 = 0.1;
/// The share of the sources and destinations that get a modifier, where they can take one.
const MODIFIER_SHARE: f64 = 0.25;
/// The shares of the operands that no instruction was drawn to feed. The rest of these operands are arguments.
const INLINE_SHARE: f64 = 0.15;
const LITERAL_SHARE: f64 = 0.15;
const SHARED_SHARE: f64 = 0.15;
const ATTEMPTS: usize = 20;

pub struct Program {
    pub sequence: Sequence,
    pub arguments: usize,
    /// The program's instructions after register allocation.
    pub assembly: Vec<String>,
}

pub struct Draw {
    target: Target,
    entries: Vec<Entry>,
    /// The frames of functions of one, two and three arguments.
    frames: Vec<Frame>,
    random: Rng,
}

/// An operand of a step.
#[derive(Clone, Copy, PartialEq)]
enum Socket {
    Source(usize),
    Old,
    Flag,
}

impl Socket {
    fn all(form: &Form) -> impl Iterator<Item = Socket> + use<> {
        let sources = (0..form.opcode.row.sources.len()).map(Socket::Source);
        sources
            .chain(form.keeps_destination().then_some(Socket::Old))
            .chain(form.opcode.row.reads.map(|_| Socket::Flag))
    }

    fn of(self, step: &mut Step) -> &mut Value {
        match self {
            Socket::Source(index) => &mut step.sources[index][0],
            Socket::Old => &mut step.old,
            Socket::Flag => &mut step.flag,
        }
    }
}

impl Draw {
    pub fn new(target: &Target, backend: &Backend, seed: u64) -> Self {
        let frames = (1..=ARGUMENT_NAMES.len()).map(|arguments| frame(arguments, target, backend)).collect();
        Self { target: *target, entries: catalogue(target), frames, random: Rng::with_seed(seed) }
    }

    /// A program of exactly `length` instructions, all of them live.
    pub fn program(&mut self, length: usize) -> Program {
        loop {
            let Some(skeleton) = self.skeleton(length) else { continue };
            if let Some(program) = (0..ATTEMPTS).find_map(|_| self.completed(&skeleton)) {
                return program;
            }
        }
    }

    /// Steps that each feed a later one, with their other operands undefined.
    fn skeleton(&mut self, length: usize) -> Option<Vec<Step>> {
        let mut steps = vec![Step::new(self.form(false)?, &[]); length];
        let mut open = Vec::new();
        for index in (0..length - 1).rev() {
            open.extend(Socket::all(&steps[index + 1].form).map(|socket| (index + 1, socket)));
            // No argument or constant can stand in for a condition.
            let condition = open.iter().position(|&(_, socket)| socket == Socket::Flag);
            let (user, socket) = open.swap_remove(condition.unwrap_or_else(|| self.random.usize(..open.len())));
            steps[index] = Step::new(self.form(condition.is_some())?, &[]);
            let result = if condition.is_some() { Value::Flag(0) } else { Value::Word(0, 0) };
            *socket.of(&mut steps[user]) = result.with_step(index);
        }
        Some(steps)
    }

    fn form(&mut self, for_condition: bool) -> Option<Form> {
        let random = &mut self.random;
        let is_float = random.f64() < FLOAT_SHARE;
        let fits = |entry: &&Entry| {
            let row = &entry.opcode.row;
            entry.is_float == is_float && if for_condition { row.writes.is_some() } else { row.result.is_some() }
        };
        let entry = random.choice(self.entries.iter().filter(fits).collect_vec())?;
        let variant = *random.choice(&entry.variants)?;
        let mut modified = || {
            let mut form = variant;
            for (source, views) in form.sources.iter_mut().zip(&entry.views) {
                *source = sometimes(random, views).unwrap_or(*source);
            }
            Form { destination: sometimes(random, &entry.destinations).unwrap_or(form.destination), ..form }
        };
        (0..ATTEMPTS).map(|_| modified()).find(|form| is_exact(form, &self.target))
    }

    fn completed(&mut self, skeleton: &[Step]) -> Option<Program> {
        let offered = self.random.usize(1..=self.frames.len());
        let mut sequence = Sequence::default();
        for step in skeleton {
            let step = (0..ATTEMPTS).find_map(|_| self.with_operands(*step, &sequence.steps, offered))?;
            sequence.outputs = vec![sequence.push(step)];
        }
        let arguments = drop_unused_arguments(&mut sequence);
        let lines = self.frames[arguments.checked_sub(1)?].finish(&sequence).ok()?;
        let has_length = Cost::of(&lines, &self.target).instructions as usize == skeleton.len();
        let work = lines.iter().map(|line| &line.statement).filter(|line| line.cost(&self.target).instructions > 0);
        let assembly = work.map(|statement| statement.print(&self.target)).collect();
        (has_length && is_all_live(&sequence, arguments, &self.target)).then_some(Program {
            sequence,
            arguments,
            assembly,
        })
    }

    /// Draws the step's remaining operands. `None` if they would need a move.
    fn with_operands(&mut self, mut step: Step, earlier: &[Step], arguments: usize) -> Option<Step> {
        let form = step.form;
        for socket in Socket::all(&form) {
            if *socket.of(&mut step) == Value::Undefined {
                *socket.of(&mut step) = self.operand(&form, socket, earlier, arguments)?;
            }
        }
        let is_one_instruction = self.frames[arguments - 1].estimate(&step, earlier)?.instructions == 1;
        (is_one_instruction && step.uses().any(|value| !matches!(value, Value::Constant(_)))).then_some(step)
    }

    fn operand(&mut self, form: &Form, socket: Socket, earlier: &[Step], arguments: usize) -> Option<Value> {
        let rows = (0..).zip(earlier.iter().map(|step| step.form.opcode.row));
        let roll = self.random.f64();
        match socket {
            Socket::Flag => {
                self.random.choice(rows.filter_map(|(at, row)| row.writes.map(|_| Value::Flag(at))).collect_vec())
            }
            Socket::Source(index) if roll < INLINE_SHARE => {
                let inline = form.constant_type(index).inline_constants().collect_vec();
                self.random.choice(inline).map(|bits| Value::Constant(bits as u32))
            }
            Socket::Source(index) if roll < INLINE_SHARE + LITERAL_SHARE => {
                Some(Value::Constant(self.random.u32(..) >> (32 - form.constant_type(index).width())))
            }
            _ if roll > 1.0 - SHARED_SHARE && !earlier.is_empty() => {
                self.random.choice(rows.filter_map(|(at, row)| row.result.map(|_| Value::Word(at, 0))).collect_vec())
            }
            _ => Some(Value::Input(self.random.u32(..arguments as u32))),
        }
    }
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

fn frame(arguments: usize, target: &Target, backend: &Backend) -> Frame {
    let text = format!("define i32 @f({}) {{\n ret i32 0\n}}", vec!["i32"; arguments].join(", "));
    let module = Module::read(&text).expect("the signature is valid IR");
    let function = module.definitions[0].function.as_ref().expect("the signature is valid IR");
    let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let contract = Contract::new(&source, function, target).expect("words are passed in registers");
    backend.select(function, &contract, &words).expect("the base rules can return a constant").frame
}
