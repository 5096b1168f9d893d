//! Functions as an assembly file.

use crate::Compiled;
use crate::kernel::metadata_of_file;
use lanesmith_isa::{Features, Target};
use std::fmt::Write;

/// Writes one file, a function at a time.
#[derive(Default)]
pub struct Printer {
    /// The target of the first function, and the version of the code object.
    start: Option<(Target, u32)>,
    kernels: String,
}

impl Printer {
    /// The text with which the file starts, unless it has been given. Its comment has the flags under which
    /// the file assembles.
    pub fn start(&mut self, first: &Compiled) -> String {
        if self.start.is_some() {
            return String::new();
        }
        let (target, version) = *self.start.insert((first.target, first.code_object_version));
        let attributes =
            Some(target.attributes()).filter(|list| !list.is_empty()).map(|list| format!(" -mattr={list}"));
        let triple: String = first.triple.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).collect();
        let version = triple.contains("amdhsa").then(|| format!("\t.amdhsa_code_object_version {version}\n"));
        let (name, attributes, version) = (target.name(), attributes.unwrap_or_default(), version.unwrap_or_default());
        format!("; llvm-mc -triple={triple} -mcpu={name}{attributes}\n{version}\t.text\n")
    }

    /// The text of a function, after the start of the file if that is still due.
    pub fn function(&mut self, function: &Compiled) -> String {
        let Compiled { name, target, program, descriptor, metadata, .. } = function;
        let (mut text, symbol) = (self.start(function), symbol(name));
        let alignment = if function.is_entry { 8 } else { 2 };
        _ = write!(text, "\n\t.globl\t{symbol}\n\t.p2align\t{alignment}\n\t.type\t{symbol},@function\n{symbol}:\n");
        program.iter().for_each(|line| _ = writeln!(text, "\t{}", line.statement.print(target)));
        _ = writeln!(text, "\t.size\t{symbol}, .-{symbol}");
        if !descriptor.is_empty() {
            // The descriptor holds the distance to the code, which no other object may then replace.
            _ = writeln!(text, "\t.protected\t{symbol}\n\t.section\t.rodata,\"a\",@progbits\n\t.p2align\t6, 0x0");
            descriptor.iter().for_each(|(name, value)| _ = writeln!(text, "\t{name} {value}"));
            text += "\t.end_amdhsa_kernel\n\t.text\n";
        }
        self.kernels += metadata;
        text
    }

    /// The text with which the file ends.
    pub fn end(self) -> String {
        let Some((target, version)) = self.start.filter(|_| !self.kernels.is_empty()) else { return String::new() };
        // Instructions are fetched past the end of the code.
        let padding = match () {
            _ if target.has(Features::GFX10_UP) => "\t.p2alignl 7, 0xbf9f0000\n\t.fill 96, 4, 0xbf9f0000\n",
            _ if target.has(Features::GFX90A) => "\t.p2alignl 6, 0xbf800000\n\t.fill 256, 4, 0xbf800000\n",
            _ => "",
        };
        padding.to_owned() + &metadata_of_file(&self.kernels, version, &target)
    }
}

/// Quoted unless it is a plain identifier, so that no name can be read as code.
pub(crate) fn symbol(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain {
        name.into()
    } else {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
    }
}
