use crate::random;
use crate::support::{Folder, PROCESSORS, asm, masked_merge};
use lanesmith_bits::Sampler;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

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

/// `body` defines `%r` from `%x` and `%y`; ` | ` separates its lines.
fn function_of_words(body: &str) -> String {
    format!("define i32 @f(i32 %x, i32 %y) {{\n{}\nret i32 %r\n}}\n", body.replace(" | ", "\n"))
}

fn synth_of_words(body: &str, options: &str) -> Value {
    let folder = Folder::new();
    folder.write("in.ll", function_of_words(body));
    let report = folder.run(&format!("synth in.ll {options} --cost instructions {SEARCH} -o out.s")).report();
    folder.assemble("out.s");
    report
}

#[test]
fn three_instructions_are_minimal_among_their_own_opcodes() {
    let report = synth_of_words("%a = mul i32 %x, %y | %b = mul i32 %a, %x | %r = mul i32 %b, %y", "--mcpu gfx1100");
    assert!(report["instructions"] == 2 && report["space"]["all_modelled_opcodes"] == true, "{report}");
    let report = synth_of_words("%a = mul i32 %x, %y | %b = lshr i32 %a, %y | %r = mul i32 %b, %x", "--mcpu gfx1100");
    assert!(report["instructions"] == 3 && report["minimal"] == true && report["lower_bound"] == 3, "{report}");
    let opcodes = report["space"]["opcodes"].as_array().unwrap();
    assert!(report["space"]["all_modelled_opcodes"] == false && opcodes.contains(&"v_mul_lo_u32".into()), "{report}");
}

#[test]
fn a_product_that_was_factored_is_proved() {
    let body = "%a = trunc i32 %x to i16 | %b = trunc i32 %y to i16 | %c = sext i16 %a to i64 | %d = sext i16 %b to i64 \
        | %e = add i64 %d, 1 | %p = mul i64 %e, %c | %l = call i64 @llvm.smax.i64(i64 %p, i64 -32768) \
        | %h = call i64 @llvm.smin.i64(i64 %l, i64 32767) | %t = trunc i64 %h to i16 | %r = zext i16 %t to i32";
    let report = synth_of_words(body, "--mcpu gfx900 --stop-at 1");
    assert!(matches!(asm(&report)[..], [line] if line.starts_with("v_mad_legacy_i16")), "{report}");
}

#[test]
fn a_half_written_into_another_value_is_found_although_the_source_never_builds_it() {
    let body = "%s = add i32 %x, 9 | %a = and i32 %s, 255 | %t = lshr i32 %s, 8 | %b = and i32 %t, 255 | %u = lshr i32 %y, 16 \
        | %c = and i32 %u, 255 | %d = lshr i32 %y, 24 | %e = add i32 %a, %c | %f = add i32 %b, %d | %r = add i32 %e, %f";
    assert_eq!(synth_of_words(body, "--mcpu gfx900 --stop-at 2")["instructions"], 2);
}

/// `count` fields of `%x`, each put through `part` and added to `%s0`. `part` makes `%pN` of `%fN`.
fn sum_of_fields(count: usize, part: impl Fn(usize) -> String) -> String {
    let width = 32 / count;
    let field = |n: usize| {
        let (low, mask, next) = (n * width, (1 << width) - 1, n + 1);
        format!(
            "%h{n} = lshr i32 %x, {low} | %f{n} = and i32 %h{n}, {mask} | {} | %s{next} = add i32 %s{n}, %p{n}",
            part(n)
        )
    };
    format!("{} | %r = add i32 %s{count}, 0", (0..count).map(field).collect::<Vec<_>>().join(" | "))
}

#[test]
fn the_weights_of_a_dot_product_are_solved_for() {
    let cases = [
        (&[77, 150, 29, 200][..], "0xc81d964d"),
        (&[-3, 90, -128, 7], "0x7805afd"),
        (&[3, 9, 15, 2, 7, 12, 5, 6], "0x65c72f93"),
    ];
    for (weights, constant) in cases {
        let sum = sum_of_fields(weights.len(), |n| format!("%p{n} = mul i32 %f{n}, {}", weights[n]));
        let report = synth_of_words(&format!("%s0 = add i32 %y, 0 | {sum}"), "--mcpu gfx1100 --stop-at 1");
        assert!(matches!(asm(&report)[..], [line] if line.starts_with("v_dot") && line.contains(constant)), "{report}");
    }
}

fn distance(n: usize, other: u32, result: char) -> String {
    format!("%d{n} = sub i32 %f{n}, {other} | %{result}{n} = call i32 @llvm.abs.i32(i32 %d{n}, i1 false)")
}

#[test]
fn the_bytes_of_a_sum_of_distances_are_solved_for() {
    let sum = sum_of_fields(4, |n| distance(n, [0x9e, 0x03, 0x69, 0xfa][n], 'p'));
    let report = synth_of_words(&format!("%s0 = add i32 %y, 0 | {sum}"), "--mcpu gfx1100 --stop-at 1");
    assert_eq!(asm(&report), ["v_sad_u8 v0, v0, 0xfa69039e, v1"]);
}

#[test]
fn the_halves_of_a_sum_of_distances_are_solved_for() {
    for constant in [0x8b29_d822u32, 0x0123_fff0, 0xffff_4001] {
        let sum = sum_of_fields(2, |n| distance(n, constant >> (16 * n) & 0xffff, 'p'));
        let report = synth_of_words(&format!("%s0 = add i32 %y, 0 | {sum}"), "--mcpu gfx1100 --stop-at 1");
        assert_eq!(asm(&report), [format!("v_sad_u16 v0, v0, {constant:#x}, v1")]);
    }
}

#[test]
fn the_bytes_of_a_masked_sum_of_distances_are_solved_for() {
    let sum = sum_of_fields(4, |n| {
        let distance = distance(n, [0x42, 0xec, 0x2f, 0xe0][n], 'a');
        format!("{distance} | %z{n} = icmp eq i32 %f{n}, 0 | %p{n} = select i1 %z{n}, i32 0, i32 %a{n}")
    });
    let report = synth_of_words(&format!("%s0 = add i32 %y, 0 | {sum}"), "--mcpu gfx1100 --stop-at 1");
    assert_eq!(asm(&report), ["v_msad_u8 v0, 0xe02fec42, v0, v1"]);
}

#[test]
fn a_new_value_may_be_read_twice() {
    let body = "%f = bitcast i32 %x to float | %g = bitcast i32 %y to float \
        | %a = call i16 @llvm.fptosi.sat.i16.f32(float %f) | %b = call i16 @llvm.fptosi.sat.i16.f32(float %g) \
        | %c = sext i16 %a to i32 | %d = sext i16 %b to i32 | %r = mul i32 %c, %d";
    let report = synth_of_words(body, "--mcpu gfx1100 --stop-at 2");
    assert!(matches!(asm(&report)[..], [first, _] if first.starts_with("v_cvt_pk_i16_f32")), "{report}");
}

#[test]
fn an_exponent_that_integer_code_works_out_is_built_upon() {
    let body = "%h = lshr i32 %x, 23 | %e = and i32 %h, 255 | %m = and i32 %x, 8388607 \
        | %z = call i32 @llvm.ctlz.i32(i32 %m, i1 false) | %small = sub i32 -117, %z | %usual = add i32 %e, -126 \
        | %tiny = icmp eq i32 %e, 0 | %own = select i1 %tiny, i32 %small, i32 %usual \
        | %size = and i32 %x, 2147483647 | %less = add i32 %size, -1 | %finite = icmp ult i32 %less, 2139095039 \
        | %least = call i32 @llvm.umin.i32(i32 %own, i32 %y) | %r = select i1 %finite, i32 %least, i32 0";
    let report = synth_of_words(body, "--mcpu gfx1100 --stop-at 2");
    assert!(matches!(asm(&report)[..], [first, _] if first.starts_with("v_frexp_exp_i32_f32")), "{report}");
}

#[test]
fn a_long_sum_is_replaced_whole_although_its_partial_improvements_are_hard_to_prove() {
    let field = |n: usize| {
        let (from, own, low, next) = (if n < 2 { "%y" } else { "%w" }, n % 2 * 8, 8 * n, n + 1);
        format!(
            "%g{n} = lshr i32 {from}, {own} | %a{n} = trunc i32 %g{n} to i8 | %h{n} = lshr i32 %x, {low} \
            | %b{n} = trunc i32 %h{n} to i8 | %u{n} = call i8 @llvm.umax.i8(i8 %a{n}, i8 %b{n}) \
            | %l{n} = call i8 @llvm.umin.i8(i8 %a{n}, i8 %b{n}) | %d{n} = sub i8 %u{n}, %l{n} \
            | %p{n} = zext i8 %d{n} to i32 | %s{next} = add i32 %s{n}, %p{n}"
        )
    };
    let body = format!(
        "%t = lshr i32 %y, 16 | %n = trunc i32 %t to i16 | %m = call i16 @llvm.umax.i16(i16 %n, i16 20001) \
        | %w = zext i16 %m to i32 | %s0 = add i32 0, 0 | {} | %high = shl i32 %s4, 16 | %r = add i32 %high, 123456",
        [0, 1, 2, 3].map(field).join(" | ")
    );
    let folder = Folder::new();
    folder.write("in.ll", function_of_words(&body));
    // The time limit is that of each proof, since there is a budget.
    let options = "--mcpu gfx1100 --cost instructions --stop-at 2 --base-only --budget 2000000000 --timeout 15 --json";
    let report = folder.run(&format!("synth in.ll {options}")).report();
    assert!(matches!(asm(&report)[..], [_, last] if last.starts_with("v_sad_hi_u8")), "{report}");
}

#[test]
fn the_bytes_of_an_average_are_solved_for() {
    let sum = sum_of_fields(4, |n| {
        let (other, low) = ([0x62, 0x71, 0x19, 0xc4][n], 8 * n);
        format!("%a{n} = add i32 %f{n}, {other} | %m{n} = lshr i32 %a{n}, 1 | %p{n} = shl i32 %m{n}, {low}")
    });
    let report = synth_of_words(&format!("%s0 = add i32 0, 0 | {sum}"), "--mcpu gfx1100 --stop-at 1");
    assert!(matches!(asm(&report)[..], [line] if line.starts_with("v_lerp_u8")), "{report}");
}

#[test]
fn a_sum_of_33_bits_is_found_although_the_source_avoids_it() {
    let body = "%a = and i32 %x, %y | %b = xor i32 %x, %y | %h = lshr i32 %b, 1 | %r = add i32 %a, %h";
    let report = synth_of_words(body, "--mcpu gfx1030 --stop-at 3");
    assert!(matches!(asm(&report)[..], [first, _, _] if first.starts_with("v_add_co")), "{report}");
}

#[test]
fn a_condition_that_seldom_holds_is_not_taken_for_a_constant() {
    for constant in [0, 77, -5] {
        let body = format!(
            "%c = icmp eq i32 %y, {constant} | %s = sext i1 %c to i32 | %a = add i32 %x, -44 | %r = add i32 %a, %s"
        );
        assert_eq!(synth_of_words(&body, "--mcpu gfx1030 --stop-at 2")["instructions"], 2, "{constant}");
    }
}

#[test]
fn only_a_division_by_a_power_of_two_is_searched() {
    let report =
        synth_of_words("%n = sub i32 0, %y | %d = and i32 %y, %n | %r = udiv i32 %x, %d", "--mcpu gfx900 --stop-at 2");
    assert!(report["status"] == "proved" && report["instructions"] == 2, "{report}");
    let folder = Folder::new();
    folder.write("in.ll", "define i32 @f(i32 %x, i32 %y) {\n%r = udiv i32 %x, %y\nret i32 %r\n}\n");
    let run = folder.run("synth in.ll --mcpu gfx900 --json");
    assert!(run.code == 3 && run.reports()[0]["status"] == "unsupported", "{}", run.out);
}

/// Quick to prove, and far too long for the search to run out of things to try.
fn long_function() -> String {
    let step = |at: u32| {
        format!("%s{at} = lshr i32 %v{at}, %y\n%m{at} = mul i32 %s{at}, %v{at}\n%v{} = xor i32 %m{at}, %x\n", at + 1)
    };
    format!("define i32 @f(i32 %v0, i32 %x, i32 %y) {{\n{}ret i32 %v12\n}}\n", (0..12).map(step).collect::<String>())
}

#[test]
fn a_search_that_runs_out_of_time_says_so_and_gives_proved_code() {
    let folder = Folder::new();
    folder.write("in.ll", long_function());
    let report = folder.run("synth in.ll --mcpu gfx900 --timeout 2 --json").report();
    assert!(report["status"] == "proved" && report["stopped"] == "timeout" && report["minimal"] == false, "{report}");
}

#[test]
fn ctrl_c_gives_the_best_proved_code() {
    let folder = Folder::new();
    // The first result shows that the handler is in place.
    folder.write("in.ll", format!("define i32 @first(i32 %x) {{\nret i32 %x\n}}\n{}", long_function()));
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
    command.arg("synth").arg(folder.path("in.ll")).args("--mcpu gfx900 --timeout 3600 --json --jobs 1".split(' '));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut reports =
        BufReader::new(child.stdout.take().unwrap()).lines().map(|line| line.unwrap().parse::<Value>().unwrap());
    assert_eq!(reports.next().unwrap()["function"], "first");
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let report = reports.next().unwrap();
    assert!(report["status"] == "proved" && report["stopped"] == "interrupted", "{report}");
    assert!(child.wait().unwrap().success());
}

#[test]
fn with_little_memory_fewer_values_are_tried() {
    let [little, plenty] = ["16K", "2G"].map(|memory| {
        let options = format!("--mcpu gfx1100 --memory {memory}");
        synth_of_words("%a = mul i32 %x, %y | %b = lshr i32 %a, %y | %r = mul i32 %b, %x", &options)
    });
    assert!(little["status"] == "proved" && little["instructions"] == 3, "{little}");
    assert!(little["candidates"].as_u64() < plenty["candidates"].as_u64(), "{little}\n{plenty}");
    assert_eq!(Folder::new().run("synth examples/mission/bytes.ll --mcpu gfx900 --memory lots").code, 2);
}
