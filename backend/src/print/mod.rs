//! Functions as an assembly file.

mod symbols;

use crate::Compiled;
use crate::header::Header;
use itertools::Itertools;
use lanesmith_asm::{AssemblyFile, KernelMetadata, Metadata};
use lanesmith_ir::{Module, Problem};
use lanesmith_isa::{Directive, Features, Fill, Section, SourceLine, SymbolType, Target};

/// The encodings of `s_code_end` and `s_nop 0`.
const CODE_END: u32 = 0xbf9f_0000;
const NOP: u32 = 0xbf80_0000;

/// The first line of a file, which gives the flags under which it assembles.
pub fn assembler_comment(triple: &str, target: &Target) -> SourceLine {
    let features = Some(target.attributes()).filter(|list| !list.is_empty()).map(|list| format!(" -mattr={list}"));
    SourceLine::of_comment(&format!("llvm-mc -triple={triple} -mcpu={}{}", target.name(), features.unwrap_or_default()))
}

impl Compiled {
    /// A file of this one function as it reads back from the printed text, which is what a proof must be about.
    #[doc(hidden)]
    pub fn reread(&self, target: &Target) -> AssemblyFile {
        let mut printer = Printer::default();
        AssemblyFile::read(&(printer.function(self) + &printer.end()), target)
    }
}

/// Writes one file, a function at a time.
#[derive(Default)]
pub struct Printer {
    header: Option<Header>,
    kernels: Vec<KernelMetadata>,
}

impl Printer {
    /// The text with which the file starts, unless it has been given.
    pub fn start(&mut self, first: &Compiled) -> String {
        if self.header.is_some() {
            return String::new();
        }
        let header = self.header.insert(first.header.clone());
        let Header { target, triple, code_object_version, .. } = &*header;
        let mut lines = vec![assembler_comment(triple, target)];
        if triple.contains("amdhsa") {
            lines.push(Directive::Target(header.target_id()).into());
            lines.push(Directive::CodeObjectVersion(*code_object_version).into());
        }
        lines.push(Directive::Section(Section::text()).into());
        lines.iter().join("")
    }

    /// Why a function cannot stand in this file: the assembler takes one processor, wave size and syntax for all of it.
    pub fn conflict(&self, function: &Compiled) -> Option<String> {
        let describe = |target: &Target| {
            let syntax = if target.has(Features::TRUE16) { " with true16" } else { "" };
            format!("{} in wave{}{syntax}", target.id(), target.wave_size())
        };
        let (file, wanted) = (describe(&self.header.as_ref()?.target), describe(&function.header.target));
        (file != wanted).then(|| format!("it is for {wanted}, and cannot share a file with code for {file}"))
    }

    /// The text of a function, after the start of the file if that is still due.
    pub fn function(&mut self, function: &Compiled) -> String {
        let Compiled { name, symbol, header, program, launch, .. } = function;
        let section = symbols::section(name, symbol, ".text", "ax");
        let leaves_text = section.is_some() || launch.descriptor.is_some();
        let mut lines = vec![SourceLine::blank()];
        lines.extend(section);
        lines.extend(symbols::definition(name, symbol, if function.is_entry { 256 } else { 4 }, SymbolType::Function));
        lines.extend(program.iter().map(|line| SourceLine::of_statement(&line.statement, &header.target)));
        lines.push(Directive::Size(name.clone(), None).into());
        if let Some(descriptor) = &launch.descriptor {
            let read_only = Section { name: ".rodata".into(), flags: Some("a".into()), ..Section::default() };
            lines.push(Directive::Section(read_only).into());
            lines.push(Directive::Align { log2: 6, fill: Some(Fill::Byte(0)) }.into());
            lines.extend(descriptor.lines());
        }
        lines.extend(leaves_text.then(|| Directive::Section(Section::text()).into()));
        self.kernels.extend(launch.metadata.clone());
        self.start(function) + &lines.iter().join("")
    }

    /// The module's global variables. An error names one that is not plain data, and that a linker would miss.
    pub fn globals(module: &Module) -> Result<String, Problem> {
        module.globals.iter().map(|global| Ok(symbols::variable(global)?.iter().join(""))).collect()
    }

    /// The text with which the file ends.
    pub fn end(self) -> String {
        let Some(header) = self.header.filter(|_| !self.kernels.is_empty()) else { return String::new() };
        // Instructions are fetched past the end of the code.
        let padding = match () {
            _ if header.target.has(Features::GFX10_UP) => Some((7, 96, CODE_END)),
            _ if header.target.has(Features::GFX90A) => Some((6, 256, NOP)),
            _ => None,
        };
        let padding = padding.into_iter().flat_map(|(log2, count, word)| {
            [Directive::Align { log2, fill: Some(Fill::Word(word)) }, Directive::Words { count, word }]
                .map(SourceLine::from)
        });
        let metadata = Metadata {
            line: 0,
            version: Some([1, if header.code_object_version < 5 { 1 } else { 2 }]),
            target: Some(header.target_id()),
            printf_formats: header.printf_formats,
            kernels: self.kernels,
        };
        padding.chain([SourceLine::blank()]).chain(metadata.lines()).join("")
    }
}
