use crate::random_ir;
use crate::support::{Folder, PROCESSORS, asm, masked_merge};
use lanesmith_bits::Sampler;

/// A budget in place of a clock, so that a slow machine changes nothing.
const SEARCH: &str = "--base-only --budget 2000000000 --timeout 60 --json";

#[test]
fn a_packed_copysign_is_one_minimal_bfi_on_every_processor() {
    let folder = Folder::new();
    for (mcpu, function) in PROCESSORS.into_iter().flat_map(|mcpu| [(mcpu, "v2f16"), (mcpu, "v2bf16")]) {
        let report = folder
            .run(&format!("synth examples/mission/copysign.ll --function {function} --mcpu {mcpu} {SEARCH} -o out.s"))
            .report();
        let expected = match mcpu.starts_with("gfx1") {
            true => vec!["v_bfi_b32 v0, 0x7fff7fff, v0, v1"],
            false if mcpu.starts_with("gfx94") || mcpu == "gfx950" => {
                vec!["s_mov_b32 s0, 0x7fff7fff", "v_bfi_b32 v0, s0, v0, v1"]
            }
            false => vec!["s_mov_b32 s4, 0x7fff7fff", "v_bfi_b32 v0, s4, v0, v1"],
        };
        assert_eq!(asm(&report), expected, "{mcpu}");
        assert!(
            report["status"] == "proved" && report["minimal"] == true && report["lower_bound"] == expected.len(),
            "{report}"
        );
        assert!(
            report["start"]["instructions"].as_u64().unwrap() > expected.len() as u64,
            "the base rules already knew it"
        );
        folder.assemble("out.s");
    }
}

#[test]
fn any_mask_is_solved_for() {
    let (folder, mut sampler) = (Folder::new(), Sampler::new(7));
    for mask in (0..6).map(|_| sampler.uniform(32) as u32) {
        folder.write("in.ll", masked_merge(mask));
        let report = folder.run(&format!("synth in.ll --mcpu gfx1030 {SEARCH}")).report();
        let either = [format!("v_bfi_b32 v0, {mask:#x}, v0, v1"), format!("v_bfi_b32 v0, {:#x}, v1, v0", !mask)];
        assert!(either.iter().any(|line| asm(&report) == [line]) && report["minimal"] == true, "{report}");
    }
}

#[test]
fn a_constant_that_the_source_does_not_hold_is_solved_for() {
    let folder = Folder::new();
    let report = folder.run(&format!("synth examples/missed/perm_zero_bytes.ll --mcpu gfx1030 {SEARCH}")).report();
    assert!(matches!(asm(&report)[..], [line] if line.starts_with("v_perm_b32")), "{report}");
}

#[test]
fn a_byte_average_is_one_lerp() {
    let report = Folder::new()
        .run(&format!("synth examples/mission/bytes.ll --function average --mcpu gfx900 {SEARCH}"))
        .report();
    assert!(
        matches!(asm(&report)[..], [line] if line.starts_with("v_lerp_u8")) && report["minimal"] == true,
        "{report}"
    );
}

#[test]
fn a_search_without_time_for_anything_returns_the_proved_start() {
    let report = Folder::new()
        .run("synth examples/mission/bytes.ll --function average --mcpu gfx900 --base-only --budget 0 --json")
        .report();
    assert!(report["status"] == "proved" && report["minimal"] == false && report["stopped"] == "budget", "{report}");
    assert_eq!(report["instructions"], report["start"]["instructions"]);
}

#[test]
fn a_budget_gives_the_same_proved_code_at_any_thread_count() {
    let folder = Folder::new();
    // Proofs on wide types can take long enough to meet the clock, which no budget governs.
    let is_narrow =
        |function: &String| ["i48", "i64", "i96", "i128", "mul "].iter().all(|wide| !function.contains(wide));
    folder.write("in.ll", (1000..).map(random_ir::function).filter(is_narrow).take(12).collect::<String>());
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
