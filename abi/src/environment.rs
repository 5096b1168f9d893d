//! The facts from outside a function that decide how it is entered.

use lanesmith_asm::{Descriptor, EntryComments, Field, KernelMetadata, Key, Launch};
use lanesmith_ir::{Convention, Function};
use lanesmith_isa::Target;

/// The triple, the module flag and the kernel descriptor under which a function runs.
#[derive(Clone, Copy, Default)]
pub struct Environment<'a> {
    /// `None` stands for [`default_triple`].
    pub triple: Option<&'a str>,
    /// The code object version that the IR's module asks for, such as 5 or 500.
    pub code_object_version: Option<u32>,
    /// The kernel's descriptor and metadata in the assembly.
    pub launch: Option<&'a Launch>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    Hsa,
    Pal,
    Mesa,
    Unnamed,
}

/// The triple for a function whose module names none.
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

    pub(crate) fn descriptor(&self) -> Option<&Descriptor> {
        self.launch?.descriptor.as_ref()
    }

    pub(crate) fn metadata(&self) -> Option<&KernelMetadata> {
        self.launch?.metadata.as_ref()
    }

    pub(crate) fn is_described(&self) -> bool {
        self.descriptor().is_some()
    }

    pub(crate) fn is_disassembled(&self) -> bool {
        self.launch.is_some_and(|launch| launch.is_disassembled)
    }

    pub(crate) fn comments(&self) -> EntryComments {
        self.launch.map(|launch| launch.comments).unwrap_or_default()
    }

    /// A number in the kernel's metadata.
    pub(crate) fn listed(&self, key: Key) -> Option<u64> {
        self.metadata()?.entries.number(key)
    }

    /// A field of the kernel descriptor.
    pub(crate) fn field(&self, field: Field) -> Option<u32> {
        self.descriptor()?.get(field)
    }
}
