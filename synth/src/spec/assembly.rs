//! The spec of a window of straight-line assembly.

use super::lift::{Lifted, WindowError};
use super::rival::Rival;
use super::terms::{Field, Output, Source, Spec};
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_bits::{Pool, Term, Word};
use lanesmith_isa::{Line, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::AsmWindow;

impl<'a> Spec<'a> {
    /// The spec of a window of assembly. The search will start from the window itself, so its result is never dearer.
    ///
    /// Lane masks and SCC may flow within the window, but not into or out of it.
    ///
    /// ```
    /// use lanesmith_bits::{Level, Pool};
    /// use lanesmith_isa::{CostModel, Line, Register, Statement, Target};
    /// use lanesmith_synth::{AsmWindow, Limits, Spec, search};
    ///
    /// let target = Target::new("gfx900", "")?;
    /// let lines = ["v_xor_b32 v9, v4, v5", "v_add_u32 v7, v9, v6"].map(|text| Statement::read(text, &target).unwrap());
    /// let (program, live_out) = (Line::numbered(lines), [(Register::vector(7), u32::MAX)]);
    /// let window = AsmWindow { program: &program, live_out: &live_out, ..AsmWindow::default() };
    /// let pool = Pool::new(Level::Canonical);
    /// let spec = Spec::of_window(&pool, window, &target)?;
    /// let outcome = search(&spec, CostModel::Instructions, &Limits::with_budget(10_000_000))?;
    /// assert!(outcome.program[0].statement.print(&target).starts_with("v_xad_u32 v7,"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn of_window(pool: &'a Pool, window: AsmWindow<'a>, target: &Target) -> Result<Self, WindowError> {
        let lifted = Lifted::new(window.program, target)?;
        if window.scc_is_live && lifted.scc.is_some() {
            return Err(WindowError::LiveOutScc);
        }
        // An input that outlives the window is an output too, so that register allocation keeps it.
        let used = lifted.written().chain(lifted.inputs.iter().copied()).unique();
        let outputs = used.filter(|&register| !window.is_dead(register)).collect_vec();
        let values =
            outputs.iter().map(|&register| lifted.value_of(register).ok_or(WindowError::LiveOutMask(register)));
        let start = Sequence { outputs: values.try_collect()?, steps: lifted.sequence.steps }.pruned();

        let mut machine = window.entry(pool, target, lifted.inputs.iter().copied());
        let inputs = lifted.inputs.iter().map(|&register| machine.read(register)).collect();
        machine.run(window.program)?;
        let wanted = outputs.iter().map(|&register| output(machine.read(register), window.demanded_bits(register)));
        Ok(Self {
            inputs,
            outputs: wanted.collect(),
            undefined: pool.truth(false),
            frame: Frame::of_window(target, lifted.inputs, outputs, |register| window.is_dead(register)),
            start,
            start_program: window.program.to_vec(),
            has_bounds: true,
            source: Source::Window(window),
            rival: Rival::Absent,
        })
    }

    /// Starts the search from the window with its hazard padding, since a window cannot hold a wait.
    #[doc(hidden)]
    pub fn padded_as(self, start_program: Vec<Line>) -> Self {
        Self { start_program, ..self }
    }
}

/// A register's wanted content, with one field for each run of demanded bits.
fn output(content: Term<'_>, mut demanded: u32) -> Output<'_> {
    let mut fields = Vec::new();
    while demanded != 0 {
        let low = demanded.trailing_zeros();
        let width = (demanded >> low).trailing_ones();
        fields.push(Field { low, bits: content.field(low, width), poison: content.truth(false) });
        demanded &= u32::MAX.unbounded_shl(low + width);
    }
    Output { fields }
}
