//! What a program must compute, from which registers, and how a program is proved to do so.

use super::rival::{Rival, lifted};
use lanesmith_abi::Environment;
use lanesmith_backend::{Arithmetic, Compiled, Frame, Platform};
use lanesmith_bits::Term;
use lanesmith_ir::{Element, Function, Problem};
use lanesmith_isa::{CostModel, Instruction, Line, Register, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::{AsmWindow, Code, Verdict, check_body, check_code, check_window};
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
    /// The target, the registers of the inputs and outputs, and the registers that a program may use. Only
    /// [`finish`](Self::finish) can give a sequence its registers, since those of loaded and stored words are made up.
    pub(crate) frame: Frame,
    /// Code that meets the spec, from which the search starts.
    pub(crate) start: Sequence,
    /// The same code with its registers, and with any loads and stores.
    pub(crate) start_program: Vec<Line>,
    pub(super) has_bounds: bool,
    pub(super) source: Source<'a>,
    pub(super) rival: Rival<'a>,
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

impl<'a> Field<'a> {
    pub(super) fn new(low: u32, value: Element<Term<'a>>) -> Self {
        Self { low, bits: value.bits, poison: value.poison }
    }
}

/// The thing that a program is proved against.
pub(super) enum Source<'a> {
    /// A function that uses only the registers of its arguments, and the cost by which its code is chosen.
    Function(&'a Function, CostModel),
    /// Any other function, of which a sequence is only the arithmetic.
    Accesses {
        function: &'a Function,
        platform: Platform<'a>,
        arithmetic: Box<Arithmetic>,
        model: CostModel,
    },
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

    /// The whole program for a sequence. `None` if the spec leaves it too few registers, or if an access would need a
    /// word that is loaded only after it.
    pub(crate) fn finish(&self, sequence: &Sequence) -> Option<Vec<Line>> {
        match &self.source {
            Source::Accesses { arithmetic, model, .. } => arithmetic.finish(sequence, *model),
            _ => self.frame.finish(sequence).ok().filter(|program| self.admits(program)),
        }
    }

    /// Whether a lower bound on sequences for the terms holds for programs too. It does not where other accesses might
    /// do, where the flags allow other results than the terms give, or where a result depends on the lane's number or on
    /// bits that the model leaves open.
    pub(crate) fn has_bounds(&self) -> bool {
        self.has_bounds
    }

    /// llc's code in this spec's frame, and its whole program. The first call runs llc. The code may be wrong, and may
    /// be dearer than the start.
    pub(crate) fn rival(&self) -> Option<(Sequence, Vec<Line>)> {
        let (Rival::OnRequest(llc, code), Source::Function(_, model)) = (&self.rival, &self.source) else {
            return None;
        };
        code.get_or_init(|| lifted(llc()?, &self.frame, *model)).clone()
    }

    /// Whether `start` is llc's code, as it is where the backend has none.
    pub(crate) fn starts_from_llc(&self) -> bool {
        matches!(self.rival, Rival::Start(_))
    }

    /// Whether a sequence is only the arithmetic of a function.
    pub(crate) fn has_accesses(&self) -> bool {
        matches!(self.source, Source::Accesses { .. })
    }

    /// A program with the descriptor and the metadata that fit it. `None` for a spec without accesses, which needs none.
    pub(crate) fn compiled(&self, program: &[Line]) -> Option<Result<Compiled, Problem>> {
        let Source::Accesses { function, platform, arithmetic, .. } = &self.source else { return None };
        Some(arithmetic.selected.with_body(program.to_vec(), function, platform))
    }

    /// Whether a program leaves a window's live state alone. Register allocation overwrites SCC freely, and VCC where
    /// an instruction has no other encoding.
    fn admits(&self, program: &[Line]) -> bool {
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
        if let Rival::Start(proof) = &self.rival
            && (program, target) == (&self.start_program[..], &self.frame.target)
        {
            return Ok(proof.clone());
        }
        match &self.source {
            Source::Function(function, _) => check_body(function, target, program, deadline),
            Source::Accesses { function, platform, arithmetic, .. } => check_printed(
                function,
                target,
                &arithmetic.selected.with_body(program.to_vec(), function, platform)?,
                deadline,
            ),
            Source::Window(window) => Ok(check_window(window, target, program, deadline)),
        }
    }
}

/// Checks a function's printed text, with its descriptor and metadata.
fn check_printed(function: &Function, target: &Target, code: &Compiled, deadline: Instant) -> Result<Verdict, Problem> {
    let printed = &code.reread(target).functions[0];
    match &printed.program {
        Ok(program) => {
            let environment = Environment { launch: Some(&printed.launch), ..code.environment() };
            check_code(function, target, &Code { program, is_whole: true, environment }, deadline)
        }
        Err(error) => {
            Ok(Verdict::Faulty { line: error.line, reason: format!("its text cannot be read back: {}", error.message) })
        }
    }
}
