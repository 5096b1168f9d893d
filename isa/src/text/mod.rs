//! Assembly as text: cuts a file into functions and reads their statements.

mod control;
mod operands;
mod print;
mod read;
mod transfer;

use crate::{Line, Statement, Target};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
    /// Whether the assembler may accept it although the model does not.
    pub unsupported: bool,
}

pub(crate) type Parsed<T> = Result<T, SyntaxError>;

fn invalid(message: impl Into<String>) -> SyntaxError {
    SyntaxError { line: 0, message: message.into(), unsupported: false }
}

fn unsupported(message: impl Into<String>) -> SyntaxError {
    SyntaxError { unsupported: true, ..invalid(message) }
}

#[derive(Clone, Debug)]
pub struct ListingFunction {
    /// `None` for instructions before any label.
    pub name: Option<String>,
    pub program: Result<Vec<Line>, SyntaxError>,
    /// The `.amdhsa_*` and other directives between its label and the next, with their arguments.
    pub directives: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub functions: Vec<ListingFunction>,
}

const SECTIONS: [&str; 5] = [".section", ".text", ".data", ".rodata", ".bss"];

impl ListingFunction {
    /// Whether what follows in the file is no longer run as part of it.
    pub fn has_ended(&self) -> bool {
        let stops = |line: &Line| matches!(line.statement, Statement::Return(_) | Statement::End);
        self.program.as_ref().is_ok_and(|program| program.iter().rev().any(stops))
            || self.directives.iter().any(|(name, _)| name == ".size")
    }
}

/// Whether a directive in the middle of a function leaves its code as it is.
fn is_inert(directive: &str) -> bool {
    const EMITTING: &str = ".byte .short .hword .word .int .long .quad .octa .2byte .4byte .8byte .value .fill .zero .space \
        .skip .org .ascii .asciz .string .float .single .double .sleb128 .uleb128 .inst .insn .include .incbin .macro .rept \
        .rep .irp .irpc .else .end .subsection .pushsection .popsection .previous .reloc .p2alignl .balignl";
    !EMITTING.split(' ').any(|name| name == directive)
        && ![".if", ".dc", ".ds"].iter().any(|stem| directive.starts_with(stem))
}

impl Listing {
    /// A line that cannot be read costs only its function.
    pub fn read(text: &str, target: &Target) -> Listing {
        let (mut functions, mut in_metadata) = (Vec::<ListingFunction>::new(), false);
        let function = |name| ListingFunction { name, program: Ok(Vec::new()), directives: Vec::new() };
        for (raw, number) in text.lines().zip(1..) {
            let first = raw.split_whitespace().next().unwrap_or("");
            if in_metadata || matches!(first, ".amdgpu_metadata" | ".amdgpu_pal_metadata") {
                in_metadata = !first.starts_with(".end_amdgpu");
                continue;
            }
            let (label, rest) = split_label(raw);
            let is_local = |label: &str| label.starts_with(".L") || label.ends_with("$local");
            functions.extend(label.filter(|label| !is_local(label)).map(|label| function(Some(label.to_owned()))));
            // Without a kernel descriptor, these comments are all that says how a kernel is entered.
            let setting = rest.strip_prefix("; COMPUTE_PGM_RSRC2:").and_then(|setting| setting.split_once(':'));
            if let (Some((name, value)), Some(current)) = (setting, functions.last_mut()) {
                current.directives.push((name.into(), value.trim().into()));
            }
            let code = rest.split(';').next().and_then(|code| code.split("//").next()).unwrap_or("").trim();
            if code.is_empty() || code.starts_with('#') || code.starts_with('.') && functions.is_empty() {
                continue;
            }
            if functions.is_empty() {
                functions.push(function(None));
            }
            let current = functions.last_mut().expect("one was just added");
            if code.starts_with('.') {
                let (name, arguments) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
                if !current.has_ended() && !is_inert(name) && current.program.is_ok() {
                    let error = unsupported(format!("the directive `{name}`, which may add or hide code"));
                    current.program = Err(SyntaxError { line: number, ..error });
                }
                current.directives.push((name.to_owned(), arguments.trim().to_owned()));
                continue;
            }
            let is_elsewhere =
                current.directives.iter().any(|(name, _)| SECTIONS.contains(&name.as_str())) && !current.has_ended();
            if let Ok(program) = &mut current.program {
                let elsewhere = || Err(unsupported("code after a change of section"));
                match if is_elsewhere { elsewhere() } else { Statement::read(code, target) } {
                    Ok(statement) => program.push(Line { number, statement }),
                    Err(error) => current.program = Err(SyntaxError { line: number, ..error }),
                }
            }
        }
        Listing { functions }
    }
}

fn split_label(line: &str) -> (Option<&str>, &str) {
    let line = line.trim_start();
    if let Some((name, rest)) = line.strip_prefix('"').and_then(|quoted| quoted.split_once("\":")) {
        return (Some(name), rest);
    }
    let in_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    match line
        .split_once(':')
        .filter(|(name, rest)| !name.is_empty() && name.chars().all(in_name) && !rest.starts_with(':'))
    {
        Some((name, rest)) => (Some(name), rest),
        None => (None, line),
    }
}
