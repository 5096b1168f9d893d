//! A compiled function, and the platform that it was compiled for.

use crate::header::Header;
use lanesmith_abi::{Environment, code_object_version, default_triple, is_callable};
use lanesmith_asm::Launch;
use lanesmith_ir::{Function, Module, Symbol};
use lanesmith_isa::{Assumptions, Line, Opcode, Target};
use std::collections::BTreeSet;

/// The module-level settings that decide how a kernel is entered. The default is that of a module that sets none.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Platform<'m> {
    /// `None` stands for `amdgcn-amd-amdhsa`, or for a shader `amdgcn-amd-amdpal`.
    pub triple: Option<&'m str>,
    /// The version, such as 5, or 500 as a module flag gives it.
    pub code_object_version: Option<u32>,
    pub(crate) module: Option<&'m Module>,
    /// The triple of a file whose functions name none.
    shared_triple: Option<&'static str>,
}

/// A function's code, with the data that its assembly file needs.
#[derive(Clone)]
pub struct Compiled {
    pub(crate) name: String,
    pub(crate) symbol: Symbol,
    pub(crate) header: Header,
    /// The triple that the function was compiled for, which for a shader may differ from its file's.
    pub(crate) triple: String,
    pub(crate) is_entry: bool,
    /// The whole body, with its waits and its return.
    pub program: Vec<Line>,
    /// The opcodes that rules gave, each with the name of its rule.
    #[doc(hidden)]
    pub rules: Vec<(&'static Opcode, String)>,
    /// The names of the expansions that were applied.
    #[doc(hidden)]
    pub expansions: BTreeSet<String>,
    /// The assumptions of the rules that gave the instructions.
    pub assumptions: Assumptions,
    pub(crate) launch: Launch,
}

impl<'m> Platform<'m> {
    /// The platform that a module declares.
    pub fn of(module: &'m Module) -> Self {
        let triple = module.triple.as_deref().filter(|triple| !triple.is_empty());
        let platform =
            Self { triple, code_object_version: module.code_object_version, module: Some(module), shared_triple: None };
        platform.for_file_of(module.definitions.iter().filter_map(|definition| definition.function.as_ref().ok()))
    }

    #[doc(hidden)]
    pub fn module(&self) -> Option<&'m Module> {
        self.module
    }

    /// The triple that a function is compiled for.
    #[doc(hidden)]
    pub fn triple_of(&self, function: &Function) -> &'m str {
        self.triple.unwrap_or(default_triple(function))
    }

    /// The platform for a file of these functions. Shaders assemble under any triple, so the other functions decide it.
    #[doc(hidden)]
    pub fn for_file_of<'f>(self, functions: impl Iterator<Item = &'f Function>) -> Self {
        Self { shared_triple: functions.map(default_triple).find(|triple| triple.ends_with("amdhsa")), ..self }
    }
}

impl Compiled {
    /// Wraps a body that has no kernel descriptor, such as one from the search.
    #[doc(hidden)]
    pub fn new(function: &Function, target: &Target, platform: &Platform, program: Vec<Line>) -> Self {
        let triple = platform.triple_of(function);
        let of_file = platform.triple.or(platform.shared_triple).unwrap_or(triple);
        let formats = platform.module.and_then(|module| module.metadata.get("llvm.printf.fmts"));
        let header = Header {
            target: *target,
            triple: of_file.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).collect(),
            code_object_version: code_object_version(platform.code_object_version),
            printf_formats: formats.map(|list| {
                list.operands().iter().filter_map(|node| node.operands().first()?.text().map(str::to_owned)).collect()
            }),
        };
        Self {
            name: function.name.clone(),
            symbol: function.symbol.clone(),
            header,
            triple: triple.into(),
            is_entry: !is_callable(function),
            program,
            rules: Vec::new(),
            expansions: BTreeSet::new(),
            assumptions: Assumptions::NONE,
            launch: Launch::default(),
        }
    }

    /// The triple and the descriptor, from which the checker learns how the code is entered.
    pub fn environment(&self) -> Environment<'_> {
        Environment {
            triple: Some(&self.triple),
            code_object_version: Some(self.header.code_object_version),
            launch: Some(&self.launch),
        }
    }
}
