//! Joins the target that a file states with the one that the options ask for.

use super::error::AssemblyError;
use crate::target::TargetChoice;
use lanesmith_asm::{AssemblyFile, Dialect, Field};
use lanesmith_isa::{SyntaxError, Target};

/// The triple and the target id that a text states, such as `amdgcn-amd-amdhsa` and `gfx90a:xnack+`.
pub(super) fn stated_in(text: &str) -> Option<(String, String)> {
    let directives = [".amdgcn_target", ".amd_amdgpu_isa"];
    let arguments =
        text.lines().find_map(|line| directives.iter().find_map(|name| line.trim_start().strip_prefix(name)))?;
    let [architecture, vendor, system, environment, id] =
        arguments.split('"').nth(1)?.splitn(5, '-').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    // `llvm-mc` takes `amdgcn----gfx900` only under the bare triple, since it names the parts of `amdgcn--` unknown.
    Some((format!("{architecture}-{vendor}-{system}-{environment}").trim_end_matches('-').into(), id.into()))
}

/// Whether code for one target id cannot be code for the other.
pub(super) fn conflict(first: &Target, second: &Target) -> bool {
    let (first_id, second_id) = (first.id(), second.id());
    let differs = |feature: &str| {
        second_id
            .split(':')
            .any(|other| other != feature && other.trim_end_matches(['+', '-']) == feature.trim_end_matches(['+', '-']))
    };
    first.canonical_name() != second.canonical_name() || first_id.split(':').any(differs)
}

/// `stated` is the target id of the file.
pub(super) fn dialect(file: &str, stated: Option<&str>, choice: &TargetChoice) -> Result<Dialect, AssemblyError> {
    let resolve = |mcpu: Option<&str>, mattr: &[String]| -> Result<_, AssemblyError> {
        Ok(TargetChoice { mcpu: mcpu.map(str::to_owned), mattr: mattr.to_vec(), ..choice.clone() }.resolve(None)??)
    };
    let asked = choice.mcpu.as_deref().or(stated.and_then(|id| id.split(':').next()));
    let mut target = resolve(asked, &choice.mattr)?;
    if let Some((id, asked)) = stated.zip(asked) {
        if conflict(&resolve(stated, &[])?, &target) {
            return Err(AssemblyError::OtherTarget { file: file.into(), stated: id.into(), asked: target.id() });
        }
        target = resolve(Some(&format!("{asked}{}", id.find(':').map_or("", |at| &id[at..]))), &choice.mattr)?;
    }
    let fixes = |feature| choice.mattr.iter().any(|list| list.contains(feature));
    Ok(Dialect { target, fixes_wave_size: fixes("wavefrontsize"), fixes_syntax: fixes("real-true16") })
}

/// Fails if a descriptor has another wave size than the options fix.
pub(super) fn check_wave_sizes(file: &AssemblyFile) -> Result<(), SyntaxError> {
    for function in &file.functions {
        let Some(descriptor) = &function.launch.descriptor else { continue };
        let asked = function.target.wave_size();
        if Field::WavefrontSize32.exists_on(&function.target)
            && descriptor.get(Field::WavefrontSize32) == Some((asked == 64).into())
        {
            let reason = format!("the descriptor has another wave size than the {asked} that --mattr asks for");
            return Err(SyntaxError::invalid(descriptor.line_of(Field::WavefrontSize32), reason));
        }
    }
    Ok(())
}
