//! Assembly as text: cuts a file into functions and reads their statements.

mod control;
mod operands;
mod print;
mod read;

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
                current.directives.push((name.to_owned(), arguments.trim().to_owned()));
            } else if let Ok(program) = &mut current.program {
                match Statement::read(code, target) {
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
