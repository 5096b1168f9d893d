//! Cuts a file of assembly, or what `llvm-objdump -d` prints, into functions.

use super::{SyntaxError, metadata, unsupported};
use crate::{Line, Statement, Target};
use std::collections::HashMap;

/// The statements of one function.
const MOST_STATEMENTS: usize = 1_000_000;
const SECTIONS: [&str; 5] = [".section", ".text", ".data", ".rodata", ".bss"];
/// The directives that may add or hide code. `...` is how a disassembly leaves out zeros.
const EMITTING: &str = ".byte .short .hword .word .int .long .quad .octa .2byte .4byte .8byte .value .fill .zero .space \
    .skip .org .ascii .asciz .string .float .single .double .sleb128 .uleb128 .inst .insn .include .incbin .macro .rept \
    .rep .irp .irpc .else .end .subsection .pushsection .popsection .previous .reloc .p2alignl .balignl ...";

/// The code from one label to the next.
#[derive(Clone, Debug)]
pub struct ListingFunction {
    /// `None` for instructions before any label.
    pub name: Option<String>,
    /// Its statements, or why the first that cannot be read cannot.
    pub program: Result<Vec<Line>, SyntaxError>,
    /// The directives between its label and the next, and those of its kernel descriptor, with their arguments.
    pub directives: Vec<(String, String)>,
    has_ended: bool,
    has_left_section: bool,
}

/// A file of assembly.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// In the order of the file.
    pub functions: Vec<ListingFunction>,
}

#[doc(hidden)]
impl ListingFunction {
    fn new(name: Option<String>) -> Self {
        Self { name, program: Ok(Vec::new()), directives: Vec::new(), has_ended: false, has_left_section: false }
    }

    /// Whether what follows in the file is no longer run as part of it.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Goes on with the code under a label that starts no function.
    pub fn append(&mut self, next: ListingFunction) {
        match (&mut self.program, next.program) {
            (Ok(program), Ok(lines)) => program.extend(lines),
            (Ok(_), Err(error)) => self.program = Err(error),
            (Err(_), _) => {}
        }
        self.directives.extend(next.directives);
        self.has_ended |= next.has_ended;
    }

    fn add_directive(&mut self, code: &str, number: u32) {
        let (name, arguments) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
        let emits = || {
            EMITTING.split(' ').any(|own| own == name)
                || [".if", ".dc", ".ds"].iter().any(|stem| name.starts_with(stem))
        };
        if !self.has_ended && self.program.is_ok() && emits() {
            let error = unsupported(format!("the directive `{name}`, which may add or hide code"));
            self.program = Err(SyntaxError { line: number, ..error });
        }
        self.has_ended |= name == ".size";
        self.has_left_section |= SECTIONS.contains(&name);
        self.directives.push((name.to_owned(), arguments.trim().to_owned()));
    }

    fn add_statement(&mut self, code: &str, number: u32, target: &Target) {
        let Ok(program) = &mut self.program else { return };
        let statement = match () {
            _ if self.has_left_section && !self.has_ended => Err(unsupported("code after a change of section")),
            _ if program.len() >= MOST_STATEMENTS => {
                Err(unsupported(format!("more than {MOST_STATEMENTS} instructions")))
            }
            _ => Statement::read(code, target),
        };
        match statement {
            Ok(statement) => {
                self.has_ended |= matches!(statement, Statement::Return(_) | Statement::End);
                program.push(Line { number, statement });
            }
            Err(error) => self.program = Err(SyntaxError { line: number, ..error }),
        }
    }
}

impl Listing {
    /// Stands among the directives of a function that `llvm-objdump` printed.
    #[doc(hidden)]
    pub const DISASSEMBLED: &str = "disassembled";

    /// The target id in the file's `.amdgcn_target`, such as `gfx90a:xnack+`.
    pub fn target_id(text: &str) -> Option<&str> {
        let directive = text.lines().find_map(|line| line.trim_start().strip_prefix(".amdgcn_target"))?;
        directive.split('"').nth(1)?.splitn(5, '-').nth(4)
    }

    /// A line that cannot be read costs only its function.
    pub fn read(text: &str, target: &Target) -> Listing {
        let (mut functions, mut in_metadata, mut is_disassembly) = (Vec::<ListingFunction>::new(), false, false);
        let (mut descriptors, mut described) = (HashMap::<String, Vec<_>>::new(), None);
        let (mut block, mut listed, mut fault) = ((0, String::new()), HashMap::new(), None);
        for (raw, number) in text.lines().zip(1..) {
            let first = raw.split_whitespace().next().unwrap_or("");
            if in_metadata || matches!(first, ".amdgpu_metadata" | ".amdgpu_pal_metadata") {
                match first {
                    ".amdgpu_metadata" | ".amdgpu_pal_metadata" => block = (number, String::new()),
                    ".end_amdgpu_metadata" => match metadata::kernels(&block.1) {
                        Ok(kernels) => listed.extend(kernels),
                        Err(reason) => {
                            fault = Some(SyntaxError {
                                line: block.0,
                                ..unsupported(format!("metadata that cannot be read: {reason}"))
                            })
                        }
                    },
                    _ => block.1.extend([raw, "\n"]),
                }
                in_metadata = !first.starts_with(".end_amdgpu");
                continue;
            }
            is_disassembly |= disassembled_label(raw).is_some();
            if raw.trim_end().ends_with("file format elf64-amdgpu")
                || raw.trim_start().starts_with("Disassembly of section ")
            {
                continue;
            }
            let (label, rest) = Self::split_label(raw);
            let is_local = |label: &str| label.starts_with(".L") || label.ends_with("$local");
            functions.extend(label.filter(|label| !is_local(label)).map(|label| ListingFunction::new(Some(label))));
            // Without a kernel descriptor, these comments are all that says how a kernel is entered.
            let setting = rest.strip_prefix("; COMPUTE_PGM_RSRC2:").and_then(|setting| setting.split_once(':'));
            if let (Some((name, value)), Some(current)) = (setting, functions.last_mut()) {
                current.directives.push((name.into(), value.trim().into()));
            }
            let code = rest.split(';').next().and_then(|code| code.split("//").next()).unwrap_or("").trim();
            let (word, arguments) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
            if word == ".amdhsa_kernel" {
                // The name may hold what starts a comment, and llc prints it without quotes.
                let whole = rest.trim()[word.len()..].trim_start();
                let bare = if functions.last().is_some_and(|last| last.name.as_deref() == Some(whole)) {
                    whole
                } else {
                    arguments.trim()
                };
                described = Some(whole.strip_prefix('"').and_then(unquoted).map_or(bare.to_owned(), |(name, _)| name));
            }
            described.take_if(|_| !word.is_empty() && !word.starts_with(['.', '#']));
            if let Some(kernel) = &described {
                let fields = descriptors.entry(kernel.clone()).or_default();
                fields.extend((!word.is_empty()).then(|| (word.to_owned(), arguments.trim().to_owned())));
                described.take_if(|_| word == ".end_amdhsa_kernel");
                continue;
            }
            if code.is_empty() || code.starts_with('#') || code.starts_with('.') && functions.is_empty() {
                continue;
            }
            if functions.is_empty() {
                functions.push(ListingFunction::new(None));
            }
            match functions.last_mut().expect("one was just added") {
                current if code.starts_with('.') => current.add_directive(code, number),
                // The padding up to the next symbol may be shown as any instruction.
                current if is_disassembly && current.has_ended => {}
                current => current.add_statement(code, number, target),
            }
        }
        for function in &mut functions {
            let name = function.name.as_deref();
            let is_alone = descriptors.len() == 1 && name.is_none();
            let descriptor =
                descriptors.get(name.unwrap_or_default()).or(descriptors.values().next().filter(|_| is_alone));
            function.directives.extend(descriptor.into_iter().flatten().cloned());
            function.directives.extend(listed.remove(name.unwrap_or_default()).unwrap_or_default());
            if let Some(fault) = fault.as_ref().filter(|_| descriptor.is_some()) {
                function.program = Err(fault.clone());
            }
            // A disassembled descriptor leaves out the number of user SGPRs.
            function.directives.extend(is_disassembly.then(|| (Listing::DISASSEMBLED.into(), String::new())));
        }
        Listing { functions }
    }

    /// The label that a line starts with, and the rest of the line.
    #[doc(hidden)]
    pub fn split_label(line: &str) -> (Option<String>, &str) {
        let line = line.trim_start();
        let disassembled = || disassembled_label(line).map(|name| (name.to_owned(), ""));
        let quoted =
            line.strip_prefix('"').and_then(unquoted).and_then(|(name, rest)| Some((name, rest.strip_prefix(':')?)));
        if let Some((name, rest)) = quoted.or_else(disassembled) {
            return (Some(name), rest);
        }
        let (name, rest) =
            line.split_at(line.find(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).unwrap_or(line.len()));
        match rest.strip_prefix(':').filter(|rest| !name.is_empty() && !rest.starts_with(':')) {
            Some(rest) => (Some(name.into()), rest),
            None => (None, line),
        }
    }
}

/// The name up to the closing quote, with its escapes resolved, and what follows.
fn unquoted(text: &str) -> Option<(String, &str)> {
    let (mut name, mut characters) = (String::new(), text.chars());
    loop {
        match characters.next()? {
            '"' => return Some((name, characters.as_str())),
            '\\' => match characters.next()? {
                'n' => name.push('\n'),
                'r' => name.push('\r'),
                own @ ('"' | '\\') => name.push(own),
                other => name.extend(['\\', other]),
            },
            other => name.push(other),
        }
    }
}

/// The name in `0000000000000100 <name>:`, which may lack the address.
fn disassembled_label(line: &str) -> Option<&str> {
    let named = line.trim().trim_start_matches(|c: char| c.is_ascii_hexdigit()).trim_start();
    let name = named.strip_prefix('<')?.strip_suffix(">:")?;
    Some(name.strip_suffix("$local").unwrap_or(name))
}
