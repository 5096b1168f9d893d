//! `synth` on seeded random functions.

use crate::assertions::asm;
use crate::random;
use crate::support::Folder;
use lanesmith_bits::Sampler;

#[test]
fn any_mask_is_solved_for() {
    let (folder, mut sampler) = (Folder::new(), Sampler::new(7));
    for mask in (0..6).map(|_| sampler.uniform(32) as u32) {
        let source = include_str!("../fixtures/masked-merge.ll");
        folder.write("in.ll", source.replace("65280", &mask.to_string()).replace("-65281", &(!mask).to_string()));
        let report = folder.shell("search in.ll --mcpu gfx1030").report();
        let either = [format!("v_bfi_b32 v0, {mask:#x}, v0, v1"), format!("v_bfi_b32 v0, {:#x}, v1, v0", !mask)];
        assert!(either.iter().any(|line| asm(&report) == [line]) && report["minimal"] == true, "{report}");
    }
}

#[test]
fn a_budget_gives_the_same_proved_code_at_any_thread_count() {
    let folder = Folder::new();
    // A proof on wide types can reach the time limit, which would make the result depend on the machine.
    let is_narrow =
        |function: &String| ["i48", "i64", "i96", "i128", "mul "].iter().all(|wide| !function.contains(wide));
    folder.write("in.ll", (1000..).map(random::integers::function).filter(is_narrow).take(12).collect::<String>());
    let runs = [1, 3].map(|jobs| {
        folder
            .run(&format!("synth in.ll --mcpu gfx900 --budget 10000000 --timeout 60 --json --jobs {jobs} -o out.s"))
            .reports()
    });
    assert_eq!(runs[0].len(), 12);
    for (one, several) in runs[0].iter().zip(&runs[1]) {
        assert!(one["status"] == "proved" && one["cycles"].as_u64() <= one["start"]["cycles"].as_u64(), "{one}");
        assert_eq!((asm(one), &one["candidates"]), (asm(several), &several["candidates"]));
    }
    folder.assemble("out.s");
}
