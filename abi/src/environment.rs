//! What decides how a function is entered, besides its own text and the processor.

use lanesmith_ir::{Convention, Function};
use lanesmith_isa::{Listing, Target, integer};

#[derive(Clone, Copy, Default)]
pub struct Environment<'a> {
    /// `None` stands for [`default_triple`].
    pub triple: Option<&'a str>,
    /// The directives beside the code, among them any kernel descriptor.
    pub directives: &'a [(String, String)],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    Hsa,
    Pal,
    Mesa,
    Unnamed,
}

pub fn default_triple(function: &Function) -> &'static str {
    match function.convention {
        Convention::PixelShader | Convention::Shader | Convention::Graphics => "amdgcn-amd-amdpal",
        _ => "amdgcn-amd-amdhsa",
    }
}

#[doc(hidden)]
impl Environment<'_> {
    pub(crate) fn system(&self, function: &Function) -> System {
        let named = |part| match part {
            "amdhsa" => Some(System::Hsa),
            "amdpal" => Some(System::Pal),
            "mesa3d" => Some(System::Mesa),
            _ => None,
        };
        self.triple.unwrap_or(default_triple(function)).split('-').find_map(named).unwrap_or(System::Unnamed)
    }

    /// The target under this triple.
    pub fn applied_to(&self, function: &Function, target: &Target) -> Target {
        match self.triple {
            None if target.is_on_mesa() => *target,
            triple => target.on_system(triple.unwrap_or(default_triple(function))),
        }
    }

    /// Whether a kernel has a descriptor and metadata.
    pub fn is_hsa(&self, function: &Function) -> bool {
        self.system(function) == System::Hsa
    }

    pub(crate) fn is_described(&self) -> bool {
        self.has(".amdhsa_kernel")
    }

    pub(crate) fn is_disassembled(&self) -> bool {
        self.has(Listing::DISASSEMBLED)
    }

    fn has(&self, directive: &str) -> bool {
        self.directives.iter().any(|(name, _)| name == directive)
    }

    pub(crate) fn number(&self, directive: &str) -> Option<u32> {
        integer(&self.directives.iter().find(|(name, _)| name == directive)?.1)?.try_into().ok()
    }

    /// A field of the kernel's metadata.
    pub(crate) fn listed(&self, name: &str) -> Option<u32> {
        self.number(&format!("metadata.{name}"))
    }

    /// A field of the kernel descriptor.
    pub(crate) fn field(&self, name: &str) -> Option<u32> {
        self.number(&format!(".amdhsa_{name}"))
    }
}
