//! Has `llvm-mc` expand a text, and finds the user's line for each line of the result.

use super::error::AssemblyError;
use super::marks::{self, Mark};
use super::need::encoded_lines;
use super::sources::Sources;
use super::tool::{Tool, target_flags};
use super::words;
use crate::child::Output;
use lanesmith_asm::SourcePlace;
use lanesmith_asm::{AssemblyFile, Dialect};
use lanesmith_files::FileError;
use lanesmith_isa::{Directive, SourceLine, Target};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// The errors after which a line is kept, as an opaque instruction.
const UNKNOWN_INSTRUCTION: [&str; 2] = ["invalid instruction", "instruction not supported on this GPU"];

/// A line of the sources, inside the invocation that has this index.
#[derive(Clone, Copy, Default)]
struct Origin {
    id: usize,
    invocation: Option<usize>,
}

/// Where each line of an expanded text comes from.
pub(super) struct Expansion {
    sources: Sources,
    origins: Vec<Origin>,
    invocations: Vec<Origin>,
}

/// An error of the assembler.
struct Complaint {
    message: String,
    /// The line, with the arguments of macros put in.
    quoted: String,
    id: Option<usize>,
    outermost_invocation: Option<usize>,
}

impl Complaint {
    /// Each error or note is a line of message, the line that it quotes, and a line with a caret.
    fn all_in(stderr: &str) -> Vec<Self> {
        let (mut all, mut lines, mut is_error) = (Vec::<Self>::new(), stderr.lines().peekable(), false);
        while let Some(line) = lines.next() {
            let Some((_, said)) = line.strip_prefix('<').and_then(|line| line.split_once(": ")) else { continue };
            let quoted = lines.peek().copied().unwrap_or_default();
            match (said.split_once(": "), all.last_mut()) {
                (Some(("error", message)), _) => {
                    let id = marks::id_of_quoted(quoted);
                    all.push(Self { message: message.into(), quoted: quoted.into(), id, outermost_invocation: None });
                    is_error = true;
                }
                (Some(("note", _)), Some(error)) if is_error => {
                    error.outermost_invocation = marks::id_of_quoted(quoted)
                }
                _ => is_error = false,
            }
        }
        all
    }

    fn is_fatal(&self) -> bool {
        self.id.is_none() || !UNKNOWN_INSTRUCTION.iter().any(|start| self.message.starts_with(start))
    }
}

impl Expansion {
    /// `flags` are those for `llvm-mc` that do not depend on the target.
    pub fn run(
        sources: Sources,
        assembler: &Tool,
        flags: &[String],
        dialect: &Dialect,
    ) -> Result<(Self, AssemblyFile), AssemblyError> {
        let marked = marks::marked(&sources);
        let flags_for = |target: &Target| {
            // The limit in the marks comes first.
            [flags, &target_flags(target), &["-asm-macro-max-nesting-depth=10000".into()]].concat()
        };
        let fatal = |complaints: &[Complaint]| complaints.iter().filter(|complaint| complaint.is_fatal()).count();
        let mut best: Option<(Target, Output, Vec<Complaint>)> = None;
        for target in dialect.candidates(&marked) {
            let output = assembler.run(&flags_for(&target), marked.as_bytes())?;
            let complaints = Complaint::all_in(&output.stderr);
            if complaints.is_empty() && !output.status.success() {
                return Err(assembler.failure(&output));
            }
            let blames_mode =
                |complaint: &Complaint| ["operand", "wave"].iter().any(|word| complaint.message.contains(word));
            let is_last = !complaints.iter().any(blames_mode);
            best = best
                .filter(|(.., earlier)| fatal(earlier) <= fatal(&complaints))
                .or(Some((target, output, complaints)));
            if is_last {
                break;
            }
        }
        let (target, output, complaints) = best.expect("there is always a candidate");
        if let Some(complaint) = complaints.iter().find(|complaint| complaint.is_fatal()) {
            let known = |id: Option<usize>| id.filter(|&id| id < sources.written.len());
            let id = known(complaint.id).or(known(complaint.outermost_invocation)).unwrap_or(sources.written.len() - 1);
            return Err(sources
                .error(id, known(complaint.outermost_invocation).filter(|&outer| outer != id), &complaint.message)
                .into());
        }
        let mut expansion = Self { sources, origins: Vec::new(), invocations: Vec::new() };
        let mut lines = expansion.follow(&output.stdout, &complaints);
        let dialect = Dialect { target, ..*dialect };
        let mut file = AssemblyFile::read_as_written(&lines.join("\n"), &dialect);
        let encoded = encoded_lines(&file);
        if !encoded.is_empty() {
            words::disassemble(&mut lines, &encoded, assembler, &flags_for(&target))?;
            file = AssemblyFile::read_as_written(&lines.join("\n"), &dialect);
        }
        Ok((expansion, file))
    }

    /// The assembler's output without the marks, and with the instructions that it does not know put back.
    fn follow(&mut self, output: &str, unknown: &[Complaint]) -> Vec<String> {
        let mut rejected = FxHashMap::<_, VecDeque<_>>::default();
        for complaint in unknown {
            rejected.entry(complaint.id).or_default().push_back(&complaint.quoted);
        }
        let (mut lines, mut origin, mut awaits_code) = (Vec::new(), Origin::default(), false);
        for line in output.lines().map(Some).chain([None]) {
            let mark = line.map_or(Some(Mark::Leave), Mark::of_output);
            if matches!(mark, Some(Mark::Line(_) | Mark::Leave))
                && awaits_code
                && let Some(quoted) = rejected.get_mut(&Some(origin.id)).and_then(VecDeque::pop_front)
            {
                lines.push(SourceLine::read(quoted, 0, &Target::baseline()).code().into());
                self.origins.push(origin);
            }
            match (mark, line.unwrap_or_default()) {
                (Some(Mark::Line(id)), _) => (origin.id, awaits_code) = (id.min(self.sources.written.len() - 1), true),
                (Some(Mark::Enter), _) => {
                    self.invocations.push(origin);
                    (origin.invocation, awaits_code) = (Some(self.invocations.len() - 1), false);
                }
                (Some(Mark::Leave), _) => {
                    (origin, awaits_code) = (origin.invocation.map_or(origin, |index| self.invocations[index]), false);
                }
                (Some(Mark::Count), _) | (None, "") => {}
                (None, line) => {
                    awaits_code &= line.ends_with(':');
                    lines.push(line.into());
                    self.origins.push(Origin { id: self.field_line(origin.id, line).unwrap_or(origin.id), ..origin });
                }
            }
        }
        lines
    }

    /// If the line `id` starts a descriptor, the line that sets the same field as the output does.
    fn field_line(&self, id: usize, output: &str) -> Option<usize> {
        let field = output.trim_start().strip_prefix(".amdhsa_")?.split_whitespace().next()?;
        let following =
            (id + 1..self.sources.written.len()).filter_map(|id| Some((id, self.sources.line(id).directive()?)));
        let mut fields = following.map_while(|(id, directive)| match directive {
            Directive::Field { name, .. } => Some((id, name)),
            _ => None,
        });
        fields.find(|(_, name)| *name == field).map(|(id, _)| id)
    }

    fn origin(&self, line: u32) -> (usize, Vec<usize>) {
        let origin = self.origins.get((line as usize).saturating_sub(1)).copied().unwrap_or_default();
        let outer = |origin: &Origin| Some(self.invocations[origin.invocation?]);
        (origin.id, std::iter::successors(outer(&origin), outer).map(|invocation| invocation.id).collect())
    }

    pub fn place(&self, line: u32) -> SourcePlace {
        let (id, invocations) = self.origin(line);
        self.sources.place(id, invocations)
    }

    pub fn error_at(&self, line: u32, message: &str) -> FileError {
        let (id, invocations) = self.origin(line);
        self.sources.error(id, invocations.last().copied(), message)
    }
}
