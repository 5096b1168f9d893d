//! The descriptor and the metadata of a kernel.

mod arguments;
mod descriptor;
mod metadata;
mod usage;

pub(crate) use descriptor::{check_lds, entry, resources};
pub(crate) use metadata::metadata;
pub(crate) use usage::Usage;
