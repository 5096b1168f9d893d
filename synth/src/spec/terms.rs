//! What a program must compute, from which registers, and how a program is proved to do so.

use lanesmith_backend::Frame;
use lanesmith_bits::Term;
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Instruction, Line, Register, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::{AsmWindow, Verdict, check_body, check_window};
use std::time::Instant;

/// A problem for the search: the values that are wanted, the bits of them that matter, where each input lies, what is
/// known of it, and the registers that are free.
///
/// The terms only guide the search. A program is proved, as it prints, against the source that the spec was made from.
pub struct Spec<'a> {
    /// The content of each register of `frame.inputs` on entry. The known bits of an input are constants in its term.
    pub(crate) inputs: Vec<Term<'a>>,
    /// The wanted content of each register of `frame.outputs`.
    pub(crate) outputs: Vec<Output<'a>>,
    /// Set on the inputs for which nothing is demanded.
    pub(crate) undefined: Term<'a>,
    /// The target, the registers of the inputs and outputs, and the registers that a program may use.
    pub(crate) frame: Frame,
    /// Code that meets the spec, from which the search starts.
    pub(crate) start: Sequence,
    /// The same code with its registers.
    pub(crate) start_program: Vec<Line>,
    pub(super) source: Source<'a>,
}

/// The wanted content of one register. Bits outside the fields are not demanded.
pub(crate) struct Output<'a> {
    pub fields: Vec<Field<'a>>,
}

/// A run of demanded bits, from bit `low` up.
pub(crate) struct Field<'a> {
    pub low: u32,
    pub bits: Term<'a>,
    /// Set on the inputs for which any bits will do.
    pub poison: Term<'a>,
}

/// The thing that a program is proved against.
pub(super) enum Source<'a> {
    Function(&'a Function),
    Window(AsmWindow<'a>),
}

impl<'a> Spec<'a> {
    /// The registers that a program may read, in the order of the inputs.
    pub fn input_registers(&self) -> &[Register] {
        &self.frame.inputs
    }

    /// The registers in which a program must leave values.
    pub fn output_registers(&self) -> &[Register] {
        &self.frame.outputs
    }

    /// All the terms: `undefined`, then each input, then the bits and the poison of each field.
    pub(crate) fn terms(&self) -> Vec<Term<'a>> {
        let fields = self.outputs.iter().flat_map(|output| &output.fields).flat_map(|field| [field.bits, field.poison]);
        [self.undefined].into_iter().chain(self.inputs.iter().copied()).chain(fields).collect()
    }

    /// Replaces the terms, which are given in the order of [`terms`](Self::terms).
    pub(super) fn set_terms(&mut self, terms: Vec<Term<'a>>) {
        let fields = self.outputs.iter_mut().flat_map(|output| &mut output.fields);
        let fields = fields.flat_map(|field| [&mut field.bits, &mut field.poison]);
        let places = [&mut self.undefined].into_iter().chain(&mut self.inputs).chain(fields);
        places.zip(terms).for_each(|(place, term)| *place = term);
    }

    /// Whether a program leaves a window's live state alone. Register allocation overwrites SCC freely, and VCC where
    /// an instruction has no other encoding.
    pub(crate) fn admits(&self, program: &[Line]) -> bool {
        let Source::Window(window) = &self.source else { return true };
        let is_writable = |register: Register| window.is_dead(register) || self.frame.outputs.contains(&register);
        let is_harmless = |instruction: &Instruction| {
            instruction.writes().flat_map(Register::words).all(is_writable)
                && !(window.scc_is_live && instruction.writes_scc())
        };
        program.iter().flat_map(|line| line.statement.instructions()).all(is_harmless)
    }

    /// Asks the checker about the printed text of a program. Fails only if the checker cannot use the IR function.
    pub(crate) fn check(&self, program: &[Line], target: &Target, deadline: Instant) -> Result<Verdict, Problem> {
        match &self.source {
            Source::Function(function) => check_body(function, target, program, deadline),
            Source::Window(window) => Ok(check_window(window, target, program, deadline)),
        }
    }
}
