//! The `.amdgpu_metadata` block, from which the runtime launches a kernel.

mod entries;
mod print;
mod read;
mod yaml;

pub use entries::{Entries, Hidden, KernelMetadata, Key, Metadata, Value, ValueKind};
pub use yaml::MetadataError;
