//! Reads a file of assembly, or what `llvm-objdump -d` prints, line by line.

use super::comments::BlockComments;
use super::directive::{Directive, Effect};
use super::error::SyntaxError;
use super::function::{ListingFunction, MAX_LINES, is_local};
use super::line::{Item, SourceLine};
use super::operands::first_word;
use super::symbol::disassembled_label;
use crate::{Opaque, Target};
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Range;

/// A file of assembly. It prints back byte for byte.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The code under each label that is not local, in the order of the file.
    pub functions: Vec<ListingFunction>,
    /// Line `n` of the file has the index `n - 1`.
    #[doc(hidden)]
    pub lines: Vec<SourceLine>,
    /// Whether `llvm-objdump` printed it.
    #[doc(hidden)]
    pub is_disassembly: bool,
    /// The target in whose syntax it was read.
    #[doc(hidden)]
    pub target: Target,
}

/// Follows the directives that change what later lines mean. Macros and conditions are not expanded.
#[derive(Default)]
struct Preprocessor {
    /// For each block that is open, the error for an instruction inside it.
    blocks: Vec<SyntaxError>,
    /// The error for every instruction after `.include` or `.end`.
    obscured: Option<SyntaxError>,
    macros: FxHashMap<String, SyntaxError>,
}

impl Preprocessor {
    fn apply(&mut self, line: &mut SourceLine, number: u32) {
        let enclosing = self.obscured.as_ref().or(self.blocks.first());
        line.is_conditional = enclosing.is_some();
        let invoked =
            || (!self.macros.is_empty()).then(|| self.macros.get(&line.first_word().to_lowercase())).flatten();
        if let Some(reason) = enclosing.or_else(invoked).filter(|_| line.is_instruction()) {
            line.item = Item::Opaque(Box::new(Opaque::UNKNOWN), reason.clone());
        }
        let Some(Directive::Other { name, arguments, effect }) = line.directive() else { return };
        let reason = || SyntaxError::unsupported(number, format!("the directive `{name}`, which may add or hide code"));
        match effect {
            Effect::OpensBlock => self.blocks.push(reason()),
            Effect::ClosesBlock => _ = self.blocks.pop(),
            Effect::Obscures => _ = self.obscured.get_or_insert_with(reason),
            _ => {}
        }
        if name.eq_ignore_ascii_case(".macro") {
            let defined = arguments.split([' ', '\t', ',']).next().unwrap_or_default().to_lowercase();
            // A name that is quoted, computed or that of a directive may replace any later line.
            match !defined.is_empty() && defined.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                true => _ = self.macros.insert(defined, reason()),
                false => _ = self.obscured.get_or_insert_with(reason),
            }
        }
    }
}

impl Listing {
    /// The target id in the file's `.amdgcn_target`, such as `gfx90a:xnack+`.
    pub fn target_id(text: &str) -> Option<&str> {
        let directive = text.lines().find_map(|line| line.trim_start().strip_prefix(".amdgcn_target"))?;
        directive.split('"').nth(1)?.splitn(5, '-').nth(4)
    }

    /// Never fails: an instruction that cannot be read becomes opaque, and costs only the program of its function.
    pub fn read(text: &str, target: &Target) -> Listing {
        Self::read_mixed(text, target, &[])
    }

    /// `exceptions` has the indices of the lines that are written for another wave size or syntax, in their order.
    #[doc(hidden)]
    pub fn read_mixed(text: &str, target: &Target, exceptions: &[(Range<usize>, Target)]) -> Listing {
        let (mut lines, mut starts) = (Vec::<SourceLine>::new(), Vec::new());
        let (mut preprocessor, mut in_metadata, mut is_disassembly) = (Preprocessor::default(), false, false);
        let (mut unread, mut comments) = (text.split_inclusive('\n'), BlockComments::default());
        for (written, number) in unread.by_ref().take(MAX_LINES).zip(1..) {
            let (continues_comment, raw) = (comments.is_open, &*comments.blank(written, in_metadata));
            let (word, arguments) = first_word(raw.trim());
            if in_metadata && !word.starts_with(".end_amdgpu") {
                lines.push(SourceLine::read_metadata(raw).spelled_as(written));
                continue;
            }
            let exception = exceptions.get(exceptions.partition_point(|(range, _)| range.end <= lines.len()));
            let exception = exception.filter(|(range, _)| range.contains(&lines.len()));
            let mut line = SourceLine::read(raw, number, exception.map_or(target, |(_, other)| other));
            // The assembler joins such code to the line on which the comment began.
            if continues_comment && !line.code().is_empty() {
                let reason = SyntaxError::unsupported(number, "code after the end of a comment of several lines");
                preprocessor.obscured.get_or_insert(reason);
            }
            in_metadata = matches!(line.first_word(), ".amdgpu_metadata" | ".amdgpu_pal_metadata");
            is_disassembly |= disassembled_label(raw).is_some();
            // llc prints a kernel's name without quotes here, even if the name holds a comment sign or a comma.
            if let Item::Directive(Directive::BeginDescriptor(kernel)) = &mut line.item
                && starts.last().is_some_and(|&start: &usize| lines[start].label.as_deref() == Some(arguments))
            {
                *kernel = arguments.into();
            }
            preprocessor.apply(&mut line, number);
            if line.label.as_deref().is_some_and(|label| !is_local(label)) || starts.is_empty() && line.is_instruction()
            {
                starts.push(lines.len());
            }
            lines.push(line.spelled_as(written));
        }
        let rest: String = unread.collect();
        lines.extend((!rest.is_empty()).then(|| SourceLine::verbatim(rest, Item::Empty)));
        let ends = starts.iter().copied().skip(1).chain([lines.len()]);
        let function = |(&start, end)| ListingFunction::new(&lines, start..end, is_disassembly, target);
        Listing { functions: starts.iter().zip(ends).map(function).collect(), lines, is_disassembly, target: *target }
    }

    /// These lines as one function, whatever labels lie among them.
    #[doc(hidden)]
    pub fn function_over(&self, lines: Range<usize>) -> ListingFunction {
        ListingFunction::new(&self.lines, lines, self.is_disassembly, &self.target)
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.lines.iter().try_for_each(|line| line.fmt(out))
    }
}
