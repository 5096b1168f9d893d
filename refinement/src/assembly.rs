//! Inline assembly: its constraints, and the registers that the code has put in its text.

use itertools::Itertools;
use lanesmith_ir::program::Assembly;
use lanesmith_ir::{Problem, Step, Type};
use lanesmith_isa::{Operand, Register, integer};

#[derive(Clone, Copy, PartialEq)]
enum Constraint {
    /// Any registers of the file that this one is in.
    Like(Register),
    Fixed(Register),
    Immediate,
    /// The registers of this output.
    Tied(usize),
}

/// Each with its words.
type Inputs = Vec<(Operand, u32)>;

pub(crate) struct Template {
    /// It is the same only for the same text, constraints and types.
    pub name: String,
    pub has_effects: bool,
    pub clobbers: Vec<Register>,
    text: String,
    /// The outputs and then the inputs, each with its words.
    operands: Vec<(Constraint, u32)>,
    output_count: usize,
    /// The outputs that are written before all inputs are read.
    early: Vec<usize>,
}

/// A register as assembly or a constraint spells it.
pub(crate) fn register(text: &str) -> Option<Register> {
    let named = [Register::VCC.spanning(2), Register::VCC, Register::VCC.word(1), Register::M0];
    if let Some(found) = named.into_iter().find(|register| register.to_string() == text) {
        return Some(found);
    }
    let (letter, numbers) = text.split_at_checked(1)?;
    let range = numbers.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')?.split_once(':'));
    let (first, last) = range.unwrap_or((numbers, numbers));
    let (first, last) = (u16::from(first.parse::<u8>().ok()?), u16::from(last.parse::<u8>().ok()?));
    let base = match letter {
        "v" => Register::vector(first),
        "a" => Register::accumulator(first),
        "s" if last < Register::VCC.index => Register::scalar(first),
        _ => return None,
    };
    Some(base.spanning(u8::try_from(last.checked_sub(first)? + 1).ok()?))
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty())
}

impl Template {
    pub fn new(assembly: &Assembly, step: &Step) -> Result<Self, Problem> {
        let (text, constraints) = (assembly.text.unescaped(), assembly.constraints.unescaped());
        let unsupported = |what: &str| step.place.unsupported(format!("inline assembly with {what}"));
        let outputs = step.ty.members();
        let mut types = outputs.iter().map(|(_, ty)| *ty).chain(step.operand_types()).collect_vec().into_iter();
        let name = format!("the inline assembly\n{text}\n{constraints}\n{}", types.clone().format(" "));
        let (mut operands, mut clobbers, mut early) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_effects = assembly.options.iter().any(|option| option == "sideeffect");
        for written in constraints.split(',').map(str::trim).filter(|written| !written.is_empty()) {
            let unknown = || unsupported(&format!("the constraint `{written}`"));
            let bare = written.trim_start_matches(['=', '&', '~']);
            let named = bare.strip_prefix('{').and_then(|inner| inner.strip_suffix('}'));
            if written.starts_with('~') {
                has_effects |= named == Some("memory");
                let clobbered = if named == Some("scc") { Some(Register::SCC) } else { named.and_then(register) };
                clobbers.extend(if named == Some("memory") { None } else { Some(clobbered.ok_or_else(unknown)?) });
                continue;
            }
            let ty = types.next().filter(|ty| ty.element_width() > 0 && ty.element_width().is_multiple_of(16));
            let count = Self::words(ty.ok_or_else(|| unsupported("an operand that is not made of 16-bit parts"))?);
            let constraint = match (bare, named) {
                (_, Some(name)) => Constraint::Fixed(register(name).ok_or_else(unknown)?.spanning(count as u8)),
                ("v", _) => Constraint::Like(Register::vector(0)),
                ("s" | "r", _) => Constraint::Like(Register::scalar(0)),
                ("a", _) => Constraint::Like(Register::accumulator(0)),
                ("i" | "n", _) if count <= 2 && operands.len() >= outputs.len() => Constraint::Immediate,
                _ => Constraint::Tied(
                    bare.parse()
                        .ok()
                        .filter(|&output| output < outputs.len().min(operands.len()))
                        .ok_or_else(unknown)?,
                ),
            };
            early.extend(written.starts_with("=&").then_some(operands.len()));
            operands.push((constraint, count));
        }
        if types.next().is_some() {
            return Err(unsupported("more operands than constraints"));
        }
        Ok(Self { name, has_effects, clobbers, text, operands, output_count: outputs.len(), early })
    }

    pub fn words(ty: &Type) -> u32 {
        (ty.element_width() * ty.count() as u32).div_ceil(32)
    }

    /// For each output, whether it is scalar, and its words.
    pub fn outputs(&self) -> impl Iterator<Item = (bool, u32)> {
        let is_scalar =
            |constraint| matches!(constraint, Constraint::Like(like) | Constraint::Fixed(like) if !like.is_vector());
        self.operands[..self.output_count].iter().map(move |&(constraint, count)| (is_scalar(constraint), count))
    }

    /// The outputs and the inputs, if the code's text is an instance of the template.
    pub fn operands_in(&self, code: &str) -> Option<(Vec<Register>, Inputs)> {
        let mut given = vec![None; self.operands.len()];
        for pair in words_in(&self.text).zip_longest(words_in(code)) {
            let (wanted, word) = pair.both()?;
            let Some((before, rest)) = wanted.split_once('$') else {
                (wanted == word).then_some(())?;
                continue;
            };
            let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            let (slot, spelled) =
                (given.get_mut(number.parse::<usize>().ok()?)?, word.strip_prefix(before)?.strip_suffix(after)?);
            let operand = register(spelled)
                .map(Operand::Register)
                .or_else(|| Some(Operand::Constant(integer(spelled)? as u64)))?;
            (*slot.get_or_insert(operand) == operand).then_some(())?;
        }
        let mut operands = Vec::<(Operand, u32)>::new();
        for (index, &(constraint, count)) in self.operands.iter().enumerate() {
            let tied = self
                .operands
                .iter()
                .position(|&(other, _)| other == Constraint::Tied(index))
                .and_then(|input| given[input]);
            let implied = match constraint {
                Constraint::Fixed(register) => Some(Operand::Register(register)),
                Constraint::Tied(output) => Some(operands[output].0),
                _ => tied,
            };
            let operand = match (constraint, given[index].or(implied)?) {
                (Constraint::Fixed(_) | Constraint::Tied(_), operand) => {
                    Some(operand).filter(|_| Some(operand) == implied)?
                }
                (Constraint::Immediate, constant @ Operand::Constant(_)) => constant,
                (Constraint::Like(like), operand @ Operand::Register(register)) => {
                    let is_alike = (like.file, like.is_accumulator()) == (register.file, register.is_accumulator());
                    (is_alike && u32::from(register.count) >= count).then_some(operand)?
                }
                _ => return None,
            };
            operands.push((operand, count));
        }
        let inputs = operands.split_off(self.output_count);
        let outputs: Vec<_> = operands
            .iter()
            .map(|&(output, count)| Some(output.register()?.spanning(count as u8)))
            .collect::<Option<_>>()?;
        let untied = || {
            inputs
                .iter()
                .zip(&self.operands[self.output_count..])
                .filter(|(_, (constraint, _))| !matches!(constraint, Constraint::Tied(_)))
        };
        let is_read = |written: Register| {
            untied().any(|((input, _), _)| input.register().is_some_and(|read| read.overlaps(written)))
        };
        let is_sound =
            !self.early.iter().map(|&output| outputs[output]).chain(self.clobbers.iter().copied()).any(is_read)
                && outputs.iter().array_combinations().all(|[a, b]| !a.overlaps(*b));
        is_sound.then_some((outputs, inputs))
    }
}
