//! The settings of a whole assembly file.

use lanesmith_isa::Target;

/// The settings that a file's first function decides for all.
#[derive(Clone)]
pub(crate) struct Header {
    pub target: Target,
    pub triple: String,
    pub code_object_version: u32,
    pub printf_formats: Option<Vec<String>>,
}

impl Header {
    /// The triple and the processor as a code object names them.
    pub fn target_id(&self) -> String {
        let vendor = if self.triple.contains("-amd-") { "amd" } else { "unknown" };
        let environment = self.triple.split_once("amdhsa-").map_or("", |(_, environment)| environment);
        format!("amdgcn-{vendor}-amdhsa-{environment}-{}", self.target.id())
    }
}
