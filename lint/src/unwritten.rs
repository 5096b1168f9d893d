//! Reads of registers that no path writes. Compilers make such reads for values that do not matter, so one is a fault
//! only if its value reaches an address, a branch, a store or a function's result.

use crate::findings::{Findings, Rule, mended};
use crate::subject::Subject;
use crate::values::{Mark, Origin, Value, Values};
use lanesmith_asm::{Node, Start, Violation};
use lanesmith_isa::{AccessKind, Action, Features, MemoryAccess, Register, Statement, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

const IN_KERNEL: Rule = Rule { name: "unwritten", source: "AMDGPUUsage, Initial Kernel Execution State" };
const IN_FUNCTION: Rule = Rule { source: "AMDGPUUsage, Non-Kernel Functions", ..IN_KERNEL };

/// A use that needs a value.
#[derive(Clone, Copy)]
struct Sink {
    line: u32,
    register: Register,
    value: Value,
    /// A phrase such as "an address".
    what: &'static str,
}

/// The uses that unwritten registers reach, each with the read that it comes from.
#[derive(Default)]
pub(crate) struct Faults {
    found: Vec<(Origin, Sink)>,
    /// Each register, with the call that left it unwritten if one did.
    reported: FxHashSet<(Register, Option<Origin>)>,
}

impl Faults {
    /// The registers that need a value on entry.
    pub fn registers(&self) -> Vec<Register> {
        self.reported.iter().filter(|(_, call)| call.is_none()).map(|&(register, _)| register).collect()
    }
}

pub(crate) struct Unwritten<'a> {
    subject: &'a Subject<'a>,
    sinks: Vec<Sink>,
    /// The reads whose stray bits go into a result.
    stray_reads: FxHashSet<Origin>,
    /// The first such read of each register that is itself unwritten.
    first_reads: FxHashMap<Register, u32>,
}

/// Whether the access goes to the wave's scratch, where registers are saved whatever they hold.
pub(crate) fn is_private(access: &MemoryAccess, values: &Values, line: u32) -> bool {
    access.unit == Unit::Scratch
        || access
            .descriptor
            .is_some_and(|descriptor| values.read(descriptor.word(3), line).mark == Mark::ScratchDescriptor)
}

impl<'a> Unwritten<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        Self { subject, sinks: Vec::new(), stray_reads: FxHashSet::default(), first_reads: FxHashMap::default() }
    }

    /// `values` are those before the instruction.
    pub fn visit(&mut self, node: Node, values: &Values) {
        let (Some(statement), line) = (node.statement(), node.line) else { return };
        match (statement, statement.access(), statement.action()) {
            (_, Some(access), _) => return self.visit_access(access, values, line),
            (_, _, Some(action @ (Action::Branch(_) | Action::Jump(_) | Action::Call { .. }))) => {
                return action.reads().into_iter().for_each(|read| self.need(read, "a branch", values, line));
            }
            // A register that was computed from an unwritten one and never used can only be meant as the result.
            (Statement::Return(_), ..) if !self.subject.comments.is_compiled => {
                return self.need(Register::vector(0), "the function's result", values, line);
            }
            _ => {}
        }
        let reads = statement.reads().into_iter().flat_map(Register::words);
        let strays: Vec<_> = reads.chain([Register::SCC]).filter(|&word| values.read(word, line).stray != 0).collect();
        let uses_scc = statement.instructions().iter().any(|instruction| instruction.reads_scc());
        if strays.iter().all(|&word| word == Register::SCC && !uses_scc) {
            return;
        }
        for (word, value) in values.writes(node) {
            let Some(origin) = value.origin else { continue };
            self.stray_reads.extend(strays.iter().map(|&register| Origin { line, register }));
            if origin.line == line {
                self.first_reads.entry(origin.register).or_insert(line);
            }
            if word.overlaps(Register::EXEC.spanning(2)) {
                self.sinks.push(Sink { line, register: strays[0], value, what: "EXEC" });
            }
        }
    }

    fn need(&mut self, register: Register, what: &'static str, values: &Values, line: u32) {
        let words = register.words().map(|word| (word, values.read(word, line)));
        let mut found = words.filter(|(_, value)| value.stray != 0).peekable();
        // For an operand that is poison, llc names the first registers of its kind and leaves no comment.
        let is_first = register.index == 0 || register == Register::SCC || register.word(0) == Register::VCC;
        let is_poison = |value: Value| {
            self.subject.comments.is_compiled && is_first && value.origin.is_some_and(|origin| origin.line == line)
        };
        if found.peek().is_some_and(|&(_, value)| !is_poison(value)) {
            self.sinks.extend(found.map(|(register, value)| Sink { line, register, value, what }));
        }
    }

    fn visit_access(&mut self, access: &MemoryAccess, values: &Values, line: u32) {
        if matches!(access.kind, AccessKind::Cache(_)) {
            return;
        }
        let (mut address, stored) = (access.reads(), Vec::from_iter(access.stored()));
        address.truncate(address.len() - stored.len());
        // A flat access needs M0 or the base of scratch only for some addresses.
        address.extend(access.implied_reads(&self.subject.target).into_iter().filter(|_| access.unit != Unit::Flat));
        address.into_iter().for_each(|register| self.need(register, "an address", values, line));
        if is_private(access, values, line) {
            return;
        }
        let narrow = if access.size < 4 { (1 << (8 * access.size)) - 1 } else { u32::MAX };
        let bits = narrow << (16 * u32::from(access.half.unwrap_or(0)));
        for data in stored {
            let is_stray = |word: &Register| values.read(*word, line).stray & bits != 0;
            // Some words of a wide store may be padding.
            if data.words().all(|word| is_stray(&word)) {
                self.need(data, "a store", values, line);
            } else if let Some(origin) = data.words().find(is_stray).and_then(|word| values.read(word, line).origin) {
                self.first_reads.entry(origin.register).or_insert(origin.line);
            }
        }
    }

    /// Says whether a register was new.
    pub fn add_faults(&mut self, faults: &mut Faults) -> bool {
        let known = faults.found.len();
        for sink in std::mem::take(&mut self.sinks) {
            let Sink { line, register, value, .. } = sink;
            // An origin may date from a round of the analysis in which more was thought unwritten.
            let origin = value.origin.filter(|origin| self.stray_reads.contains(origin));
            let origin = origin.unwrap_or(Origin { line, register });
            if faults.reported.insert((origin.register, value.origin.filter(|_| value.mark == Mark::Clobbered))) {
                faults.found.push((origin, sink));
            }
        }
        faults.found.len() > known
    }

    pub fn finish(mut self, Faults { mut found, reported }: Faults, findings: &mut Findings) {
        let rule = if self.subject.start == Start::Kernel { IN_KERNEL } else { IN_FUNCTION };
        // The read may lie in a loop, so the register is set at the start, after any wait on entry.
        let start = self.subject.graph.nodes.iter().find(|node| !matches!(node.statement(), Some(Statement::Wait(_))));
        let start = start.map(|node| node.line);
        let lines: FxHashSet<_> = found.iter().map(|(origin, _)| origin.line).collect();
        self.first_reads.retain(|&register, line| !reported.contains(&(register, None)) && !lines.contains(line));
        found.sort_by_key(|(origin, _)| (origin.line, origin.register));
        // Neighbouring registers of one read are one fault.
        let follows = |(first, _): &(Origin, Sink), (second, _): &(Origin, Sink)| {
            let is_general = second.register.is_vector() || second.register.index < Register::FLAT_SCRATCH.index;
            first.line == second.line && first.register.word(1) == second.register && is_general
        };
        for run in found.chunk_by(follows) {
            let (first, Sink { line, register, value, what }) = run[0];
            let origin = Origin { register: first.register.spanning(run.len() as u8), ..first };
            let setting = Vec::from_iter(origin.register.words().map(|word| self.setting_of(word))).join("\n");
            let (message, other) = match value.mark {
                Mark::Clobbered => (
                    format!("{register} reaches {what}, but is not set after the call"),
                    value.origin.map(|call| call.line),
                ),
                _ => (
                    format!("{} has no value on any path, and reaches {what}", origin.register),
                    (origin.line != line).then_some(line),
                ),
            };
            let fault = Violation { earlier: other, ..rule.broken(origin.line, message) };
            // No constant is a valid base of scratch.
            findings.faults.push(match origin.register.overlaps(Register::FLAT_SCRATCH.spanning(2)) {
                true => fault,
                false if value.mark == Mark::Clobbered => mended(fault, setting, origin.line),
                false => mended(fault, setting, start.unwrap_or(origin.line)),
            });
        }
        if !self.subject.comments.is_compiled {
            let note =
                |(register, line)| rule.broken(line, format!("{register} is read, but has no value on any path"));
            let mut reads = Vec::from_iter(self.first_reads);
            reads.sort_unstable();
            findings.notes.extend(reads.into_iter().map(note));
        }
    }

    /// An instruction that gives the register a value.
    fn setting_of(&self, register: Register) -> String {
        let target = &self.subject.target;
        match register {
            Register::SCC => "s_cmp_eq_u32 0, 1".into(),
            Register::M0 if target.has(Features::GFX8) => "s_mov_b32 m0, -1".into(),
            _ if register.is_accumulator() => format!("v_accvgpr_write_b32 {register}, 0"),
            _ if register.is_vector() => format!("v_mov_b32 {register}, 0"),
            _ => format!("s_mov_b32 {register}, 0"),
        }
    }
}
