//! Tests of opening assembly and code objects. They run LLVM 22.

mod expansions;
mod objects;

use lanesmith_llvm::{Assembly, AssemblyError, TargetChoice};
use std::path::Path;

fn open(path: &Path, mcpu: Option<&str>, mattr: &str) -> Result<Assembly, AssemblyError> {
    Assembly::open(
        path,
        &TargetChoice { mcpu: mcpu.map(str::to_owned), mattr: vec![mattr.into()], ..TargetChoice::default() },
    )
}
