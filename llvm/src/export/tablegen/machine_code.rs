//! The machine function that instruction selection would make of an example with a pattern, and llc's code for it.
//!
//! The passes after selection fold, shrink, schedule and allocate, so only they can tell what a patched llc would print.

use super::selected::{Place, Selected, from_selection, registers_in, to_selection};
use crate::Llc;
use crate::export::example::Example;
use crate::export::{ExportError, llc_flags};
use itertools::Itertools;
use lanesmith_ir::{Procedure, Program};
use std::cmp::Reverse;

/// A body of MIR in SSA form.
#[derive(Clone)]
pub struct MachineCode {
    is_scalar: bool,
    parameters: usize,
    /// The words of the parameters whose values are half registers.
    halves: Vec<usize>,
    /// Each instruction with the classes of its results.
    lines: Vec<(Vec<&'static str>, String)>,
    results: Vec<String>,
}

impl MachineCode {
    /// llc copies the arguments from the last to the first.
    pub fn new(is_scalar: bool, parameters: usize) -> Self {
        let mut code = Self { is_scalar, parameters, halves: Vec::new(), lines: Vec::new(), results: Vec::new() };
        (0..parameters).rev().for_each(|word| _ = code.parameter(word));
        code
    }

    fn physical(&self, word: usize) -> String {
        format!("${}gpr{word}", if self.is_scalar { 's' } else { 'v' })
    }

    pub fn class(&self, width: u32) -> &'static str {
        match (self.is_scalar, width) {
            (true, 64) => "sreg_64",
            (true, _) => "sreg_32",
            (false, 64) => "vreg_64",
            (false, 16) => "vgpr_16",
            (false, _) => "vgpr_32",
        }
    }

    /// Appends an instruction unless it is there already, as the DAG would, and gives its first result.
    pub fn define(&mut self, classes: Vec<&'static str>, instruction: String) -> String {
        let line = (classes, instruction);
        let index = self.lines.iter().position(|known| *known == line).unwrap_or(self.lines.len());
        self.lines.extend((index == self.lines.len()).then_some(line));
        format!("%{}", 2 * index)
    }

    pub fn parameter(&mut self, word: usize) -> String {
        self.define(vec![if self.is_scalar { "sgpr_32" } else { "vgpr_32" }], format!("COPY {}", self.physical(word)))
    }

    /// The calling convention gives a half a whole register, which llc takes for the half itself.
    pub fn half_parameter(&mut self, word: usize) -> String {
        self.halves.push(word);
        self.parameter(word)
    }

    pub fn copy(&mut self, width: u32, from: &str) -> String {
        self.define(vec![self.class(width)], format!("COPY {from}"))
    }

    /// `parts` has each register with the name of its subregister.
    pub fn sequence(&mut self, width: u32, parts: [(&str, &str); 2]) -> String {
        let parts = parts.iter().map(|(register, index)| format!("{register}, %subreg.{index}")).join(", ");
        self.define(vec![self.class(width)], format!("REG_SEQUENCE {parts}"))
    }

    pub fn finish(&mut self, register: &str, width: u32) {
        self.results = if width == 64 {
            ["sub0", "sub1"].map(|index| self.copy(32, &format!("{register}.{index}"))).into()
        } else {
            vec![register.into()]
        };
    }

    /// The instructions that are neither copies nor moves of constants.
    pub fn operations(&self) -> usize {
        self.lines.iter().filter(|(_, line)| line[1..].starts_with('_') && !line.contains("_MOV_B")).count()
    }

    /// The lines whose results this line reads.
    fn needed_by(&self, line: usize) -> Vec<usize> {
        registers_in(&self.lines[line].1).map(line_of).collect()
    }

    /// The registers that computing a line takes, by Sethi and Ullman's count, and the depth of its tree.
    fn pressure_and_depth(&self, line: usize) -> (usize, usize) {
        let below =
            self.needed_by(line).into_iter().unique().map(|needed| self.pressure_and_depth(needed)).collect_vec();
        let most = below.iter().map(|(pressure, _)| *pressure).max_set();
        (
            most.first().map_or(1, |pressure| pressure + most.len() - 1),
            below.iter().map(|(_, depth)| depth + 1).max().unwrap_or(0),
        )
    }

    /// Appends a line after those that it needs. llc schedules from the result up, and first takes the operand that
    /// needs the fewest registers. It copies a register to another class right before the use.
    fn schedule(&self, line: usize, order: &mut Vec<usize>) {
        if order.contains(&line) {
            return;
        }
        let is_copy = |&line: &usize| self.lines[line].1.starts_with("COPY %") && !self.lines[line].1.contains('.');
        let (copies, others): (Vec<_>, Vec<_>) = self.needed_by(line).into_iter().partition(is_copy);
        let urgency = |&line: &usize| {
            let (pressure, depth) = self.pressure_and_depth(line);
            (Reverse((pressure, self.needed_by(line).len())), depth)
        };
        others.into_iter().rev().sorted_by_key(urgency).chain(copies).for_each(|needed| self.schedule(needed, order));
        order.push(line);
    }

    /// The instructions in llc's order and then the results, each with the index of its line. `name` is given a
    /// register's number, and the one that it has in that order.
    fn scheduled(&self, name: impl Fn(usize, usize) -> String) -> Vec<(usize, String)> {
        let mut order = (0..self.parameters).collect_vec();
        self.results
            .iter()
            .flat_map(|result| registers_in(result))
            .for_each(|root| self.schedule(line_of(root), &mut order));
        let renamed =
            |number: usize| name(number, 2 * order.iter().position(|at| *at == number / 2).unwrap_or(0) + number % 2);
        let definition = |&index: &usize| {
            let (classes, instruction) = &self.lines[index];
            let mut results = classes.iter().zip(2 * index..).map(|(class, number)| format!("%{number}:{class}"));
            (index, with_registers(&format!("{} = {instruction}", results.join(", ")), renamed))
        };
        let ending = (self.lines.len(), with_registers(&self.results.join(" "), renamed));
        order.iter().map(definition).chain([ending]).collect()
    }

    /// The lines that compute the result of a place from its operands. `None` if it lacks one.
    pub fn at(&self, place: &Place) -> Option<String> {
        let operands: Vec<_> = (0..self.parameters).rev().map(|word| place.words.get(&word)).collect::<Option<_>>()?;
        let is_half = |index: usize| index < self.parameters && self.halves.contains(&(self.parameters - 1 - index));
        let name = |number: usize, _| match is_half(number / 2) {
            true => (*operands[number / 2]).into(),
            false => format!("%new{}_{number}", place.line),
        };
        let line = |(index, text): (usize, String)| match operands.get(index) {
            Some(_) if is_half(index) => None,
            Some(operand) => Some(format!("    {} = COPY {operand}", text.split_once(" = ")?.0)),
            None if index == self.lines.len() => Some(format!("    {} = COPY {text}", place.result)),
            None => Some(format!("    {text}")),
        };
        Some(self.scheduled(name).into_iter().filter_map(line).join("\n"))
    }

    fn body(&self) -> String {
        let mut scheduled = self.scheduled(|_, in_order| format!("%{in_order}"));
        let results = scheduled.pop().unwrap_or_default().1;
        let returned = (0..self.results.len()).map(|word| self.physical(word)).collect_vec();
        let exit = match self.is_scalar {
            true => format!("SI_RETURN_TO_EPILOG {}", returned.join(", ")),
            false => format!("SI_RETURN {}", returned.iter().map(|register| format!("implicit {register}")).join(", ")),
        };
        let lines =
            [format!("liveins: {}", (0..self.parameters).map(|word| self.physical(word)).join(", "))].into_iter();
        let lines = lines.chain(scheduled.into_iter().map(|(_, line)| line));
        let lines = lines.chain(
            returned.iter().zip(results.split(' ')).map(|(physical, result)| format!("{physical} = COPY {result}")),
        );
        format!("body: |\n  bb.0:\n{}...\n", lines.chain([exit]).map(|line| format!("    {line}\n")).join(""))
    }

    /// What llc selects for the procedure, and its assembly when this takes the place of that.
    pub fn compiled(
        &self,
        example: &Example,
        procedure: &Procedure,
        llc: &Llc,
    ) -> Result<(Selected, String), ExportError> {
        let run = |input: &str, flags: &[String]| {
            let [output, _] = llc
                .run(&input, 1, &[&llc_flags(&example.target), flags].concat())?
                .map_err(|complaint| ExportError::MirRefused(complaint.to_string()))?;
            Ok::<_, ExportError>(output)
        };
        let selected = run(&Program::of([procedure.clone()]).to_string(), &to_selection())?;
        // All but the registers and the body stays as llc has set it up.
        let head = selected.lines().take_while(|line| !line.starts_with("body:"));
        let head = head.filter(|line| {
            !["registers:", "liveins:", "  - { id:", "  - { reg:"].iter().any(|start| line.starts_with(start))
        });
        let flags = [from_selection(), vec!["-verify-machineinstrs".into()]].concat();
        let assembly = run(&format!("{}\n{}", head.format("\n"), self.body()), &flags)?;
        Ok((Selected::read(&selected).pop().ok_or(ExportError::NoCode)?, assembly))
    }
}

/// Each line has two numbers for its results.
fn line_of(register: &str) -> usize {
    register[1..].parse::<usize>().unwrap_or_default() / 2
}

/// The text with another name for each virtual register.
fn with_registers(text: &str, name: impl Fn(usize) -> String) -> String {
    let mut parts = text.split('%');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        let rest = part.trim_start_matches(|letter: char| letter.is_ascii_digit());
        done + &part[..part.len() - rest.len()].parse().map_or("%".into(), &name) + rest
    })
}
