//! Marks a text, so that the assembler's output and its errors show which line they come from.
//!
//! The assembler copies `.ident` to its output, so one stands before each line and at both ends of each macro and
//! repetition. Its errors quote their line, so each line ends in a comment with its id. Two symbols count the lines and
//! the depth of the expansion, and end it at their limits.

use super::sources::{MAX_DEPTH, MAX_EXPANDED_LINES, Sources, untyped};
use lanesmith_isa::{Directive, Item};
use rustc_hash::FxHashMap;

const MARK: &str = "\"lanesmith ";
const ID_COMMENT: &str = ";@";
const COUNTER: &str = ".Llanesmith.";
/// The lines that a call of a macro counts for beyond its body, since the assembler takes that much longer over it.
const CALL_LINES: usize = 4;

pub(super) enum Mark {
    Line(usize),
    /// The last line starts a macro or a repetition.
    Enter,
    Leave,
    /// An assignment to a counter.
    Count,
}

impl Mark {
    pub fn of_output(line: &str) -> Option<Self> {
        let Some(mark) = line.trim().strip_prefix(".ident").and_then(|rest| rest.trim_start().strip_prefix(MARK))
        else {
            return line.contains(COUNTER).then_some(Mark::Count);
        };
        match mark.strip_suffix('"')? {
            "(" => Some(Mark::Enter),
            ")" => Some(Mark::Leave),
            id => id.parse().ok().map(Mark::Line),
        }
    }
}

/// The id of a line that an error quotes.
pub(super) fn id_of_quoted(line: &str) -> Option<usize> {
    line.rsplit_once(ID_COMMENT)?.1.trim_end().parse().ok()
}

/// For each line that starts a macro or a repetition, the number of lines up to its end.
fn body_lengths(sources: &Sources) -> FxHashMap<usize, usize> {
    let (mut lengths, mut open) = (FxHashMap::default(), Vec::new());
    for id in 0..sources.written.len() {
        match untyped(sources.line(id)).0.as_str() {
            ".macro" | ".rept" | ".rep" | ".irp" | ".irpc" => open.push(id),
            ".endm" | ".endmacro" | ".endr" => lengths.extend(open.pop().map(|start| (start, (id - start - 1).max(1)))),
            _ => {}
        }
    }
    lengths
}

pub(super) fn marked(sources: &Sources) -> String {
    let (mut text, lengths) = (format!(".set {COUNTER}lines, 0\n.set {COUNTER}depth, 0\n"), body_lengths(sources));
    // For each body that is open, whether it is a macro's.
    let (mut bodies, mut has_fields) = (Vec::new(), false);
    let mark = |mark: &str| format!(".ident {MARK}{mark}\"\n");
    let leave_macro = format!("{}.set {COUNTER}depth, {COUNTER}depth - 1\n", mark(")"));
    for (id, written) in sources.written.iter().enumerate() {
        let (line, end) = (sources.line(id), format!("{ID_COMMENT}{id}\n"));
        let (as_written, (directive, arguments)) = (line.to_string(), untyped(line));
        if matches!(line.item, Item::Metadata) || line.code().is_empty() && line.label.is_none() {
            text.extend([as_written.trim_end(), "\n"]);
            continue;
        }
        let fail = |reason: &str| format!(".error \"{}\"{end}.end\n", reason.replace(['"', '\\'], "'"));
        let count = |counter: &str, times: &str, step: usize, most: usize, reason: String| {
            let sum = format!("{COUNTER}{counter}");
            format!(
                ".set {sum}, {sum} + ({times}) * {step}{end}.if ({times}) > {most} || {sum} > {most}{end}{}.endif\n",
                fail(&reason)
            )
        };
        let count_lines = |times: &str, extra: usize| {
            let reason = format!("macros and repetitions make more than the limit of {MAX_EXPANDED_LINES} lines");
            count("lines", times, lengths.get(&id).copied().unwrap_or(1) + extra, MAX_EXPANDED_LINES, reason)
        };
        let is_condition = directive.starts_with(".if") || directive.starts_with(".else") || directive == ".endif";
        let ends_fields = matches!(line.directive(), Some(Directive::EndDescriptor | Directive::EndMetadata))
            || directive.starts_with(".end_amd");
        // No other directive may stand among the fields of a descriptor or of the metadata.
        if !has_fields && !ends_fields && (!is_condition || line.label.is_some()) {
            text += &mark(&id.to_string());
        }
        has_fields = !ends_fields
            && (has_fields
                || matches!(line.directive(), Some(Directive::BeginDescriptor(_)))
                || directive == ".amd_kernel_code_t");
        let mut kept = format!("{}{end}", as_written.trim_end());
        let (before, after) = match directive.as_str() {
            ".macro" => {
                bodies.push(true);
                let deeper = count("depth", "1", 1, MAX_DEPTH, format!("macros are nested more than {MAX_DEPTH} deep"));
                (String::new(), mark("(") + &deeper + &count_lines("1", CALL_LINES))
            }
            ".rept" | ".rep" | ".irp" | ".irpc" => {
                bodies.push(false);
                // The assembler copies the body of `.rept` before it reads any of it.
                match directive.starts_with(".rep") {
                    true => (count_lines(arguments, 0) + &mark("("), String::new()),
                    false => (mark("("), count_lines("1", 0)),
                }
            }
            ".endr" => (String::new(), bodies.pop().map(|_| mark(")")).unwrap_or_default()),
            ".endm" | ".endmacro" => (bodies.pop().map(|_| leave_macro.clone()).unwrap_or_default(), String::new()),
            ".exitm" if bodies.last() == Some(&true) => (leave_macro.clone(), String::new()),
            _ => (String::new(), written.failure.as_deref().map(fail).unwrap_or_default()),
        };
        // The included lines follow, and the target was checked against the options already.
        if directive == ".include" || matches!(line.directive(), Some(Directive::Target(_))) {
            kept = as_written.replacen(line.code(), "", 1) + "\n";
        }
        text.extend([before, kept, after]);
    }
    text
}
