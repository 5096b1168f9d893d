//! `verify` on seeded mutants of right code, and on seeded sets of attributes.

#[path = "../../benches/verify/command.rs"]
mod command;
#[path = "../../benches/verify/mutants.rs"]
mod mutants;
#[path = "../../benches/verify/oracle.rs"]
mod oracle;

use crate::support::{Folder, project};

#[test]
fn mutants_that_differ_on_a_concrete_run_are_refuted() {
    let files = ["examples/verify/kernels.ll", "examples/mission/bytes.ll", "examples/mission/copysign.ll"];
    for (seed, (file, processor)) in files.iter().flat_map(|file| [(file, "gfx803"), (file, "gfx1100")]).enumerate() {
        let (definite, open) = mutants::check(&project(file), processor, 60, seed as u64);
        assert!(definite.len() >= 20, "{file} on {processor}: only {} differ", definite.len());
        for result in &definite {
            // The concrete run uses the named assumptions, on which no refutation may rest.
            let is_assumed = result["reason"].as_str().is_some_and(|reason| reason.starts_with("the failure assumes"));
            assert_eq!(result["status"], if is_assumed { "unknown" } else { "refuted" }, "{result}");
        }
        open.iter().for_each(|result| assert_ne!(result["status"], "proved", "{result}"));
    }
}

#[test]
fn an_implicit_argument_stays_in_place_when_attributes_remove_others() {
    let inputs =
        "dispatch-ptr queue-ptr dispatch-id workgroup-id-x cluster-id-x workgroup-id-z cluster-id-z lds-kernel-id";
    let mut random = fastrand::Rng::with_seed(1);
    let function = |number| {
        let removed = inputs.split(' ').filter(|_| random.bool()).map(|name| format!(" \"amdgpu-no-{name}\""));
        format!(
            "define {{ <12 x i32>, i32, ptr addrspace(4) }} @f{number}(<12 x i32> inreg %x){} {{
               %id = call i32 @llvm.amdgcn.workgroup.id.y()
               %pointer = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
               %a = insertvalue {{ <12 x i32>, i32, ptr addrspace(4) }} poison, <12 x i32> %x, 0
               %b = insertvalue {{ <12 x i32>, i32, ptr addrspace(4) }} %a, i32 %id, 1
               %c = insertvalue {{ <12 x i32>, i32, ptr addrspace(4) }} %b, ptr addrspace(4) %pointer, 2
               ret {{ <12 x i32>, i32, ptr addrspace(4) }} %c
             }}\n",
            removed.collect::<String>()
        )
    };
    let folder = Folder::new();
    folder.write("f.ll", (0..24).map(function).collect::<String>());
    for processor in ["gfx900", "gfx942", "gfx1100", "gfx1200"] {
        assert_eq!(folder.shell(&format!("verify f.ll --mcpu {processor} | tally")).stdout, "24 proved\n");
    }
}
