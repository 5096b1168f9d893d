//! Whether the backend's code can stand in the place of llc's.
//!
//! llc compiles a callee before its callers, which then keep values in each register that the callee does not write.
//! Their descriptors and metadata count the callee's registers, or for an indirect call the most of any function.

use crate::bodies::{Body, assignment};
use lanesmith_asm::{AssemblyFile, Descriptor, Field, Graph};
use lanesmith_backend::Compiled;
use lanesmith_isa::{Effect, Features, Flow, Instruction, Register, SourceLine, Statement, Target, integer};
use rustc_hash::FxHashSet;

/// No processor loses a wave to this many numbered SGPRs.
const MAX_FREE_SGPRS: u16 = 72;

/// Why llc's code stays.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Misfit {
    #[error("the backend cannot take it: {0}")]
    Unsupported(String),
    #[error("the backend's code is dearer")]
    Dearer,
    #[error("the backend's code would lower the occupancy")]
    Occupancy,
    #[error("the backend's code writes {0}, in which llc's callers may keep a value")]
    Clobbers(Register),
    #[error("the backend's code takes more registers than llc has declared for it")]
    Registers,
    #[error("llc's code has another wave size, a header or a launch that the backend's lacks")]
    Entry,
}

impl Misfit {
    /// Whether the backend's code would still be right.
    pub fn is_only_slower(&self) -> bool {
        matches!(self, Misfit::Dearer | Misfit::Occupancy)
    }
}

/// The registers that some code names.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub vgprs: u16,
    pub sgprs: u16,
    pub uses_vcc: bool,
}

impl Counts {
    pub fn of<'s>(statements: impl Iterator<Item = &'s Statement>, target: &Target) -> Self {
        let mut counts = Self::default();
        for register in statements.flat_map(Statement::registers).filter(|register| !register.is_accumulator()) {
            let end = register.index + u16::from(register.count);
            if register.is_vector() {
                counts.vgprs = counts.vgprs.max(end);
            } else if end <= target.scalar_registers() {
                counts.sgprs = counts.sgprs.max(end);
            }
            counts.uses_vcc |= register.overlaps(Register::VCC.spanning(2));
        }
        counts
    }

    fn is_within(self, other: Self) -> bool {
        self.vgprs <= other.vgprs && self.sgprs <= other.sgprs && self.uses_vcc <= other.uses_vcc
    }
}

/// What the rest of llc's output assumes of its functions.
pub(crate) struct Room<'f> {
    /// The symbols that an instruction or an alias names.
    named: FxHashSet<&'f str>,
    /// If the file has a call: the registers that it allows an unknown callee.
    for_any_callee: Option<Counts>,
    pub is_for_pal: bool,
}

impl<'f> Room<'f> {
    pub fn of(file: &'f AssemblyFile, triple: &str) -> Self {
        let (lines, graph) = (&file.listing.lines, Graph::of_lines(&file.listing.lines, 1));
        let assignments = || lines.iter().filter_map(assignment);
        let named = graph.symbols.iter().map(|&(_, symbol)| symbol).chain(assignments().map(|(_, value)| value));
        let most = |wanted: &str| {
            let value = assignments().find(|&(symbol, _)| symbol == wanted).and_then(|(_, value)| integer(value));
            value.unwrap_or(0) as u16
        };
        let has_call = lines.iter().any(|line| matches!(line.flow(), Flow::Call | Flow::Indirect));
        let limits = || Counts { vgprs: most(MOST_VGPRS), sgprs: most(MOST_SGPRS), uses_vcc: true };
        Self { named: named.collect(), for_any_callee: has_call.then(limits), is_for_pal: triple.contains("amdpal") }
    }

    /// Whether the counts that llc has declared for the function are repeated elsewhere, and so must stay.
    pub fn fixes_counts(&self, body: &Body, is_callable: bool) -> bool {
        // The counts of a function that calls may be expressions, which cannot be raised.
        let can_rise = || !body.lines().iter().any(|line| matches!(line.flow(), Flow::Call | Flow::Indirect));
        match (is_callable, self.is_for_pal) {
            (true, _) if self.is_called(body) => true,
            (_, true) => !can_rise(),
            (_, false) => !is_callable && descriptor_of(body).is_none(),
        }
    }

    fn is_called(&self, body: &Body) -> bool {
        let heading = body.lines().iter().take_while(|line| !line.is_instruction());
        heading.filter_map(|line| line.label.as_deref()).any(|label| self.named.contains(label))
    }

    /// The gravest reason why the code cannot replace the body, apart from its cost.
    pub fn misfit(&self, body: &Body, code: &Compiled, is_callable: bool) -> Option<Misfit> {
        let statements = || code.program.iter().map(|line| &line.statement);
        let [mut ours, mut theirs] =
            [Counts::of(statements(), &body.target), Counts::of(body.statements(), &body.target)];
        let descriptors =
            [code.environment().launch.and_then(|launch| launch.descriptor.as_ref()), descriptor_of(body)];
        let field = |field| descriptors.map(|descriptor| descriptor.and_then(|descriptor| descriptor.get(field)));
        if !has_plain_entry(body)
            || descriptors[0].is_some() != descriptors[1].is_some()
            || matches!(field(Field::KernargSize), [ours, theirs] if ours > theirs)
        {
            return Some(Misfit::Entry);
        }
        if is_callable && self.is_called(body) {
            let clobbered = clobbered(body);
            let extra = statements().flat_map(written_words).find(|word| !clobbered.contains(word));
            if let Some(word) = extra {
                return Some(Misfit::Clobbers(word));
            }
        }
        let fits = match self.for_any_callee.filter(|_| is_callable) {
            _ if self.fixes_counts(body, is_callable) => ours.is_within(theirs),
            Some(most) => ours.is_within(most) || ours.is_within(theirs),
            None => true,
        };
        if !fits {
            return Some(Misfit::Registers);
        }
        if let [Some(one), Some(other)] = field(Field::NextFreeVgpr) {
            (ours.vgprs, theirs.vgprs) = (one as u16, other as u16);
        }
        let scalars_matter = body.target.has(Features::GFX8_9) && ours.sgprs > theirs.sgprs.max(MAX_FREE_SGPRS);
        let takes_more_lds = matches!(field(Field::GroupSegmentFixedSize), [ours, theirs] if ours > theirs);
        (scalars_matter || takes_more_lds || waves(ours.vgprs, &body.target) < waves(theirs.vgprs, &body.target))
            .then_some(Misfit::Occupancy)
    }
}

/// The symbols with the most registers of any callable function of the file.
pub(crate) const MOST_VGPRS: &str = "amdgpu.max_num_vgpr";
pub(crate) const MOST_SGPRS: &str = "amdgpu.max_num_sgpr";

pub(crate) fn descriptor_of<'f>(body: &Body<'f>) -> Option<&'f Descriptor> {
    body.launch?.descriptor.as_ref()
}

/// Whether the function has code, and no data before or among it, as Mesa's header is.
fn has_plain_entry(body: &Body) -> bool {
    let is_plain =
        |line: &SourceLine| line.directive().is_none_or(|it| matches!(it.effect(), Effect::None | Effect::Pads));
    body.code().is_some_and(|code| body.lines()[..code.end - body.start].iter().all(is_plain))
}

fn written_words(statement: &Statement) -> Vec<Register> {
    let scc = statement.instructions().iter().any(Instruction::writes_scc).then_some(Register::SCC);
    statement.writes().into_iter().flat_map(Register::words).chain(scc).collect()
}

/// The registers of which llc's callers keep no part across a call.
fn clobbered(body: &Body) -> FxHashSet<Register> {
    let writes_half = |statement: &Statement| {
        let instructions = statement.instructions().iter().chain(statement.action().and_then(|it| it.instruction()));
        let is_narrow =
            |it: &Instruction| it.is_vector() && it.form.opcode.row.result.is_some_and(|ty| ty.width() == 16);
        instructions.into_iter().any(is_narrow)
            || statement.access().is_some_and(|access| access.half.is_some())
            || matches!(statement, Statement::Swap(_, Some(_)))
    };
    let whole = body.statements().filter(|statement| !(body.target.has(Features::TRUE16) && writes_half(statement)));
    // A register into which SGPRs are spilled is restored before the return.
    let restored: FxHashSet<_> = body.statements().filter(|it| it.writes_lane()).flat_map(written_words).collect();
    // The sequence of a call itself overwrites SCC.
    whole.flat_map(written_words).filter(|word| !restored.contains(word)).chain([Register::SCC]).collect()
}

/// The waves that fit on one SIMD with this many VGPRs each.
fn waves(vgprs: u16, target: &Target) -> u32 {
    let most = match () {
        _ if target.has(Features::GFX90A) => 8,
        _ if target.has(Features::GFX8_9) => 10,
        _ if target.is_gfx10_1() => 20,
        _ => 16,
    };
    let four_simds = target.with_group_modes(Some(false), None);
    (1..=most)
        .rfind(|waves| four_simds.vector_registers_for_group(4 * waves * target.wave_size()) >= vgprs)
        .unwrap_or(0)
}
