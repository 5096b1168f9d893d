//! What decides how a function is entered, besides its own text and the processor.

use lanesmith_ir::{Convention, Function};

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

    /// Whether a kernel has a descriptor and metadata, and may access memory unaligned.
    pub fn is_hsa(&self, function: &Function) -> bool {
        self.system(function) == System::Hsa
    }

    pub(crate) fn has(&self, directive: &str) -> bool {
        self.directives.iter().any(|(name, _)| name == directive)
    }

    pub(crate) fn number(&self, directive: &str) -> Option<u32> {
        self.directives.iter().find(|(name, _)| name == directive)?.1.parse().ok()
    }

    /// A field of the kernel descriptor.
    pub(crate) fn field(&self, name: &str) -> Option<u32> {
        self.number(&format!(".amdhsa_{name}"))
    }
}
