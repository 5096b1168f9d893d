//! Functions as an assembly file.

mod symbols;

pub(crate) use symbols::symbol;

use crate::Compiled;
use crate::header::Header;
use crate::kernel::metadata_of_file;
use lanesmith_ir::{Module, Problem};
use lanesmith_isa::{Features, Target};
use std::fmt::Write;

/// Writes one file, a function at a time.
#[derive(Default)]
pub struct Printer {
    header: Option<Header>,
    kernels: String,
}

impl Printer {
    /// The text with which the file starts, unless it has been given. Its comment has the flags under which
    /// the file assembles.
    pub fn start(&mut self, first: &Compiled) -> String {
        if self.header.is_some() {
            return String::new();
        }
        let header = self.header.insert(first.header.clone());
        let Header { target, triple, code_object_version, .. } = &*header;
        let mut text = format!("; llvm-mc -triple={triple} -mcpu={}", target.name());
        text.extend(Some(target.attributes()).filter(|list| !list.is_empty()).map(|list| format!(" -mattr={list}")));
        if triple.contains("amdhsa") {
            _ = write!(
                text,
                "\n\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version {code_object_version}",
                header.target_id()
            );
        }
        text + "\n\t.text\n"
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
        let Compiled { name, header, program, descriptor, metadata, .. } = function;
        let (mut text, label) = (self.start(function) + "\n", symbol(name));
        let has_section = symbols::enter_section(&mut text, name, &function.symbol, ".text", "ax");
        symbols::define(&mut text, &label, &function.symbol, if function.is_entry { 256 } else { 4 }, "function");
        program.iter().for_each(|line| text.extend(["\t", &line.statement.print(&header.target), "\n"]));
        _ = writeln!(text, "\t.size\t{label}, .-{label}");
        if !descriptor.is_empty() {
            text += "\t.section\t.rodata,\"a\",@progbits\n\t.p2align\t6, 0x0\n";
            descriptor.iter().for_each(|(name, value)| _ = writeln!(text, "\t{name} {value}"));
            text += "\t.end_amdhsa_kernel\n";
        }
        text.extend((has_section || !descriptor.is_empty()).then_some("\t.text\n"));
        self.kernels += metadata;
        text
    }

    /// The module's global variables. An error names one that is not plain data, and that a linker would miss.
    pub fn globals(module: &Module) -> Result<String, Problem> {
        module.globals.iter().map(symbols::variable).collect()
    }

    /// The text with which the file ends.
    pub fn end(self) -> String {
        let Some(header) = self.header.filter(|_| !self.kernels.is_empty()) else { return String::new() };
        // Instructions are fetched past the end of the code.
        let padding = match () {
            _ if header.target.has(Features::GFX10_UP) => "\t.p2alignl 7, 0xbf9f0000\n\t.fill 96, 4, 0xbf9f0000\n",
            _ if header.target.has(Features::GFX90A) => "\t.p2alignl 6, 0xbf800000\n\t.fill 256, 4, 0xbf800000\n",
            _ => "",
        };
        padding.to_owned() + &metadata_of_file(&self.kernels, &header)
    }
}
