//! Reads and spells directives.

use super::operands::{first_word, integer};
use super::symbol::{is_name_character, leading_name, quoted, spelled};
use std::fmt;

/// The directives, besides the typed ones and those of debug information, that put nothing in the current section.
const INERT: &str = ".set .equ .equiv .local .internal .weakref .symver .comm .lcomm .file .loc .loc_label .ident .addrsig \
    .addrsig_sym .cg_profile .amdgpu_lds .amdgpu_hsa_kernel .amd_amdgpu_isa .amd_amdgpu_pal_metadata \
    .hsa_code_object_version .hsa_code_object_isa .print .warning .purgem .no_dead_strip";
const SECTION_CHANGES: [&str; 4] = [".pushsection", ".popsection", ".previous", ".subsection"];
const LINKAGES: [(&str, Linkage); 5] = [
    (".globl", Linkage::Global),
    (".global", Linkage::Global),
    (".weak", Linkage::Weak),
    (".hidden", Linkage::Hidden),
    (".protected", Linkage::Protected),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directive {
    /// `.amdgcn_target`: the triple and the processor.
    Target(String),
    CodeObjectVersion(u32),
    Section(Section),
    /// Pads to a multiple of two to the power `log2`. Without a fill, code is padded with `s_nop 0`.
    Align {
        log2: u32,
        fill: Option<Fill>,
    },
    Linkage(Linkage, String),
    Type(String, SymbolType),
    /// A symbol's size. `None` stands for an expression, and is printed as the distance from the symbol to here.
    Size(String, Option<u64>),
    Bytes(Vec<u8>),
    Zeros(u64),
    /// Copies of a 32-bit word.
    Words {
        count: u32,
        word: u32,
    },
    /// `.amdhsa_kernel`, which starts the descriptor of a kernel.
    BeginDescriptor(String),
    /// A field of a descriptor, without the prefix `.amdhsa_`.
    Field {
        name: String,
        value: String,
    },
    EndDescriptor,
    BeginMetadata,
    EndMetadata,
    Other {
        name: String,
        arguments: String,
        effect: Effect,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Byte(u8),
    Word(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Global,
    Weak,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolType {
    Function,
    Object,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    /// Such as `ax`, for allocated and executable. Without flags, the name decides.
    pub flags: Option<String>,
    /// The COMDAT group.
    pub group: Option<String>,
    /// Whether the name is printed in quotes.
    pub is_quoted: bool,
}

/// The effect of a directive on the output of the assembler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Adds no-ops to code.
    Pads,
    /// Adds bytes, and their number if it is known. An unknown directive counts as this.
    Emits(Option<u64>),
    ChangesSection,
    /// Starts lines that are skipped, repeated, kept as a macro, or the fields of Mesa's kernel header.
    OpensBlock,
    ClosesBlock,
    /// `.include`, `.altmacro` and `.end`, after which any line may mean anything.
    Obscures,
}

impl Section {
    pub fn text() -> Self {
        Self { name: ".text".into(), ..Self::default() }
    }

    /// Whether the section is executable, if this is the first directive that names it.
    pub fn is_executable(&self) -> bool {
        let by_name = [".text", ".init", ".fini"].contains(&self.name.as_str()) || self.name.starts_with(".text.");
        const SHF_EXECINSTR: i64 = 4;
        let by_flags = |flags: &String| integer(flags).map_or(flags.contains('x'), |bits| bits & SHF_EXECINSTR != 0);
        by_name || self.flags.as_ref().is_some_and(by_flags)
    }

    pub(super) fn read(arguments: &str) -> Self {
        let (name, rest) = leading_name(arguments);
        let (flags, rest) = if rest.starts_with('"') {
            leading_name(rest)
        } else {
            (if rest.contains("#execinstr") { "ax" } else { "" }.into(), "")
        };
        let group = flags.contains('G').then(|| leading_name(leading_name(rest).1).0);
        Self { name, flags: (!flags.is_empty()).then_some(flags), group, is_quoted: arguments.starts_with('"') }
    }
}

impl Directive {
    /// Reads a line that starts with a dot, without label or comment.
    pub(super) fn read(code: &str) -> Self {
        let (name, arguments) = first_word(code);
        let lower = name.to_ascii_lowercase();
        typed(&lower, arguments).unwrap_or_else(|| Directive::Other {
            name: name.into(),
            arguments: arguments.into(),
            effect: effect_of_other(&lower, arguments),
        })
    }

    /// Reads `name = value`, which means the same as `.set`.
    pub(super) fn read_assignment(code: &str) -> Option<Self> {
        let (name, rest) = code.split_at(code.find(|c| !is_name_character(c))?);
        let value = rest.trim_start().strip_prefix('=').filter(|value| !value.starts_with('='))?;
        let is_name = name != "." && name.starts_with(|first: char| !first.is_ascii_digit());
        is_name.then(|| Directive::Other {
            name: ".set".into(),
            arguments: format!("{name},{value}"),
            effect: Effect::None,
        })
    }

    pub fn effect(&self) -> Effect {
        match self {
            Directive::Section(_) => Effect::ChangesSection,
            // Instructions are aligned to four bytes anyway.
            Directive::Align { log2: ..=2, .. } | Directive::Align { fill: None, .. } => Effect::Pads,
            Directive::Align { .. } => Effect::Emits(None),
            Directive::Bytes(bytes) => Effect::Emits(Some(bytes.len() as u64)),
            Directive::Zeros(count) => Effect::Emits(Some(*count)),
            Directive::Words { count, .. } => Effect::Emits(Some(4 * u64::from(*count))),
            Directive::BeginDescriptor(_) => Effect::Emits(Some(64)),
            Directive::Other { effect, .. } => *effect,
            _ => Effect::None,
        }
    }
}

fn number<T: TryFrom<i64>>(text: &str) -> Option<T> {
    integer(text.trim())?.try_into().ok()
}

fn typed(name: &str, arguments: &str) -> Option<Directive> {
    let (symbol, rest) = leading_name(arguments);
    if let Some(&(_, linkage)) = LINKAGES.iter().find(|(known, _)| *known == name) {
        return Some(Directive::Linkage(linkage, symbol));
    }
    let items: Vec<_> = arguments.split(',').collect();
    let align = |log2: u32, fill| (log2 < 32).then_some(Directive::Align { log2, fill });
    let exponent = |text| match name {
        ".p2align" | ".p2alignl" => number(text),
        _ => number(text).filter(|bytes: &u32| bytes.is_power_of_two()).map(u32::ilog2),
    };
    Some(match (name, &items[..]) {
        (".amdgcn_target", _) => Directive::Target(symbol),
        (".amdhsa_code_object_version", _) => Directive::CodeObjectVersion(number(arguments)?),
        (".text" | ".data" | ".rodata" | ".bss", [""]) => Directive::Section(Section::read(name)),
        (".section", _) => Directive::Section(Section::read(arguments)),
        (".p2align" | ".balign" | ".align", [size]) => align(exponent(size)?, None)?,
        (".p2align" | ".balign" | ".align", [size, fill]) => align(exponent(size)?, Some(Fill::Byte(number(fill)?)))?,
        (".p2alignl" | ".balignl", [size, fill]) => align(exponent(size)?, Some(Fill::Word(number(fill)?)))?,
        (".type", _) if rest.ends_with("function") => Directive::Type(symbol, SymbolType::Function),
        (".type", _) if rest.ends_with("object") => Directive::Type(symbol, SymbolType::Object),
        (".size", _) => Directive::Size(symbol, number(rest)),
        (".byte", _) => Directive::Bytes(items.into_iter().map(number).collect::<Option<_>>()?),
        (".zero", [count]) => Directive::Zeros(number(count)?),
        (".fill", [count, size, word]) if number(size) == Some(4) => {
            Directive::Words { count: number(count)?, word: number(word)? }
        }
        (".amdhsa_kernel", _) => Directive::BeginDescriptor(symbol),
        (".end_amdhsa_kernel", _) => Directive::EndDescriptor,
        (".amdgpu_metadata", _) => Directive::BeginMetadata,
        (".end_amdgpu_metadata", _) => Directive::EndMetadata,
        _ => Directive::Field { name: name.strip_prefix(".amdhsa_")?.into(), value: arguments.into() },
    })
}

fn effect_of_other(name: &str, arguments: &str) -> Effect {
    let each = |bytes: u64| {
        Effect::Emits((!arguments.contains(['"', '\''])).then(|| bytes * arguments.split(',').count() as u64))
    };
    match name {
        _ if name.starts_with(".cfi_") || name.ends_with("_pal_metadata") => Effect::None,
        _ if name == ".type" || INERT.split(' ').any(|inert| inert == name) => Effect::None,
        _ if SECTION_CHANGES.contains(&name) || [".text", ".data"].contains(&name) => Effect::ChangesSection,
        ".p2align" | ".balign" | ".align" if arguments.split(',').nth(1).is_none_or(|fill| fill.trim().is_empty()) => {
            Effect::Pads
        }
        _ if name.starts_with(".if") => Effect::OpensBlock,
        ".macro" | ".rept" | ".rep" | ".irp" | ".irpc" | ".amd_kernel_code_t" => Effect::OpensBlock,
        ".endif" | ".endm" | ".endmacro" | ".endr" | ".end_amd_kernel_code_t" => Effect::ClosesBlock,
        ".include" | ".end" | ".altmacro" => Effect::Obscures,
        ".byte" => each(1),
        ".short" | ".2byte" => each(2),
        ".long" | ".int" | ".4byte" => each(4),
        ".quad" | ".8byte" => each(8),
        _ => Effect::Emits(None),
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Directive::Target(id) => write!(out, ".amdgcn_target {}", quoted(id)),
            Directive::CodeObjectVersion(version) => write!(out, ".amdhsa_code_object_version {version}"),
            Directive::Section(section) if *section == Section::text() => out.write_str(".text"),
            Directive::Section(Section { name, flags, group, is_quoted }) => {
                write!(out, ".section\t{}", if *is_quoted { quoted(name) } else { name.clone() })?;
                let kind = if name.starts_with(".bss") { "nobits" } else { "progbits" };
                flags.iter().try_for_each(|flags| write!(out, ",{},@{kind}", quoted(flags)))?;
                group.iter().try_for_each(|group| write!(out, ",{},comdat", spelled(group)))
            }
            Directive::Align { log2, fill: None } => write!(out, ".p2align\t{log2}"),
            Directive::Align { log2, fill: Some(Fill::Byte(byte)) } => write!(out, ".p2align\t{log2}, {byte:#x}"),
            Directive::Align { log2, fill: Some(Fill::Word(word)) } => write!(out, ".p2alignl {log2}, {word:#x}"),
            Directive::Linkage(linkage, symbol) => {
                let name = LINKAGES.iter().find(|(_, known)| known == linkage).map_or("", |(name, _)| name);
                write!(out, "{name}\t{}", spelled(symbol))
            }
            Directive::Type(symbol, SymbolType::Function) => write!(out, ".type\t{},@function", spelled(symbol)),
            Directive::Type(symbol, SymbolType::Object) => write!(out, ".type\t{},@object", spelled(symbol)),
            Directive::Size(symbol, Some(size)) => write!(out, ".size\t{}, {size}", spelled(symbol)),
            Directive::Size(symbol, None) => write!(out, ".size\t{0}, .-{0}", spelled(symbol)),
            Directive::Bytes(bytes) => {
                write!(out, ".byte\t{}", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(", "))
            }
            Directive::Zeros(count) => write!(out, ".zero\t{count}"),
            Directive::Words { count, word } => write!(out, ".fill {count}, 4, {word:#x}"),
            Directive::BeginDescriptor(kernel) => write!(out, ".amdhsa_kernel {}", spelled(kernel)),
            Directive::Field { name, value } => write!(out, ".amdhsa_{name} {value}"),
            Directive::EndDescriptor => out.write_str(".end_amdhsa_kernel"),
            Directive::BeginMetadata => out.write_str(".amdgpu_metadata"),
            Directive::EndMetadata => out.write_str(".end_amdgpu_metadata"),
            Directive::Other { name, arguments, .. } => write!(out, "{name} {arguments}"),
        }
    }
}
