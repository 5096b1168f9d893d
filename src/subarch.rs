//! `--mtriple` with a triple that names the processor, as LLVM writes it from 23 on.

use lanesmith_ir::Triple;
use std::ffi::OsString;

/// Respells `--mtriple amdgpu9.00-amd-amdhsa` as `--mtriple amdgcn-amd-amdhsa --mcpu gfx900`. A given `--mcpu` wins.
pub fn spelled_out(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let ours: Vec<_> = arguments.iter().take_while(|word| *word != "--").map(|word| word.to_string_lossy()).collect();
    let position = |flag: &str| ours.iter().position(|word| word.split('=').next() == Some(flag));
    let Some(at) = position("--mtriple") else { return arguments };
    let (text, last) = match (ours[at].split_once('='), ours.get(at + 1)) {
        (Some((_, attached)), _) => (attached, at),
        (None, Some(next)) => (&**next, at + 1),
        (None, None) => return arguments,
    };
    let triple = Triple::read(text);
    let mcpu = triple.processor.filter(|_| position("--mcpu").is_none()).map(|name| format!("--mcpu={name}"));
    arguments.splice(at..=last, [format!("--mtriple={}", triple.name)].into_iter().chain(mcpu).map(OsString::from));
    arguments
}
