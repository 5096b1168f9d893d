//! Files as compilers print them and as people save them.

use crate::support::{Folder, example, masked_merge};

const ASSEMBLY: &str = "s_mov_b32 s4, 0xff00\nv_bfi_b32 v0, s4, v0, v1\n";
const TABLE: &str = include_str!("../fixtures/table-v1.ron");

fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("a BOM", marked.clone().into()),
        ("UTF-16LE", wide(&marked, u16::to_le_bytes)),
        ("UTF-16BE", wide(&marked, u16::to_be_bytes)),
        ("UTF-16 without a BOM", wide(text, u16::to_le_bytes)),
        ("tabs", text.replace("\n  ", "\n\t").replace("\n ", "\n\t").into()),
        ("no final newline", text.trim_end().into()),
        ("non-breaking spaces", text.replace(' ', "\u{a0}").into()),
        ("fences", format!("```llvm\n{text}```\n").into()),
        ("fences in prose", format!("# A bug\n\nIt's here:\n\n~~~\n{text}~~~\nThanks.\n```sh\nllc a.ll\n```").into()),
    ]
}

#[test]
fn every_kind_of_file_gives_the_same_result_however_it_was_saved() {
    let folder = Folder::new();
    folder.write("f.ll", masked_merge(0xff00));
    for (text, command) in [
        (masked_merge(0xff00).as_str(), "compile in --mcpu gfx900"),
        (&masked_merge(0xff00), "verify in --mcpu gfx900"),
        (ASSEMBLY, "verify f.ll --asm in --mcpu gfx900"),
        (ASSEMBLY, "run in --mcpu gfx900 --set v0=0x1234,v1=0xabcd"),
        (include_str!("../fixtures/isel.log"), "compile in --mcpu gfx900 --function dump1_t13"),
        (TABLE, "table show in"),
    ] {
        folder.write("in", text);
        let clean = folder.run(command);
        assert!(clean.code == 0 && !clean.out.is_empty(), "{command}: {}", clean.errors);
        for (variant, bytes) in variants(text) {
            folder.write("in", bytes);
            let run = folder.run(command);
            assert_eq!((run.code, &run.out), (0, &clean.out), "{command} with {variant}: {}", run.errors);
        }
    }
}

#[test]
fn one_report_gives_both_the_ir_and_the_assembly_unless_it_is_ambiguous() {
    let (folder, command) = (Folder::new(), "verify bug.md --asm bug.md --mcpu gfx900");
    let report = format!("This:\n```\n{}```\ngives\n```\n{ASSEMBLY}```\n", masked_merge(0xff00));
    folder.write("bug.md", &report);
    folder.run(command).says(0, "proved");
    folder.write("bug.md", report.replace("v_bfi_b32 v0, s4,", "v_bfi_b32 v0, t4,"));
    folder.run(command).says(2, "bug.md:13:15: `t4` is not a register");
    folder.write("bug.md", report + "and not\n```\nv_or_b32 v0, v0, v1\n```\n");
    folder.run(command).says(2, "bug.md:16:1: this code block may be meant, or that on line 11");
}

#[test]
fn what_clang_makes_of_opencl_and_hip_is_proved_on_its_own_processor() {
    let folder = Folder::new();
    folder.write("a.cl", include_str!("../fixtures/library.cl"));
    folder.write("a.hip", include_str!("../fixtures/library.hip"));
    for (source, processor) in [
        ("a.cl -target amdgcn-amd-amdhsa -mcpu=gfx900", "gfx900"),
        ("-x hip a.hip --cuda-device-only --offload-arch=gfx1030 -nogpuinc", "gfx1030"),
    ] {
        for version in [14, 22] {
            folder.shell(&format!("clang-{version} {source} -nogpulib -O2 -g -S -emit-llvm -o a.ll")).says(0, "");
            for command in ["compile a.ll --verify --json", "verify a.ll --json"] {
                let reports = folder.run(command).reports();
                assert!(reports.len() >= 2, "{command} on {source} of clang {version}");
                for report in reports {
                    let status = if report["function"] == "looping" { "unsupported" } else { "proved" };
                    assert!(report["status"] == status && report["mcpu"] == processor, "clang {version}: {report}");
                }
            }
        }
    }
}

#[test]
fn what_rustc_makes_for_its_host_is_taken_once_a_processor_is_named() {
    let folder = Folder::new();
    folder.write("a.rs", include_str!("../fixtures/library.rs"));
    folder.shell("rustc --crate-type lib -O -g --emit llvm-ir a.rs").says(0, "");
    folder.run("compile a.ll").says(2, "--mcpu");
    let run = folder.run("compile a.ll --mcpu gfx900 --verify -o a.s");
    assert_eq!((run.code, run.out.matches("proved").count()), (0, 2), "{}", run.errors);
    folder.run("verify a.ll --mcpu gfx900 --asm a.s").says(0, "proved");
}

#[test]
fn bitcode_is_read_from_a_file_or_a_pipe() {
    let folder = Folder::new();
    folder.write("f.ll", masked_merge(0xff00));
    folder.shell("llvm-as-19 f.ll && lanesmith verify f.bc --mcpu gfx900").says(0, "f on gfx900: proved");
    folder.shell("cat f.bc | lanesmith compile - --mcpu gfx900").says(0, "v_bfi_b32");
    folder.shell("head -c 40 f.bc | lanesmith compile - --mcpu gfx900").says(2, "cannot read <stdin>: llvm-dis");
    folder.shell("LLVM_DIS=absent lanesmith compile f.bc --mcpu gfx900").says(2, "no llvm-dis runs");
}

#[test]
fn a_disassembly_is_checked_like_the_assembly() {
    let folder = Folder::new();
    for (file, mcpu) in
        [("verify/kernels.ll", "gfx900"), ("mission/copysign.ll", "gfx1100"), ("mission/bytes.ll", "gfx1200")]
    {
        let file = example(file);
        let statuses = |flags: &str| {
            let reports = folder.run(&format!("verify {file} --mcpu {mcpu} --json{flags}")).reports();
            reports.iter().map(|report| report["status"].to_string()).collect::<Vec<_>>()
        };
        folder
            .shell(&format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={mcpu} -filetype=obj {file} -o a.o && llvm-objdump-22 -d a.o >a.dis"))
            .says(0, "");
        assert_eq!(statuses(" --asm a.dis"), statuses(""), "{file}");
        folder.run(&format!("verify {file} --mcpu {mcpu} --asm a.o")).says(2, "llvm-objdump -d");
    }
}

#[test]
fn a_disassembly_with_descriptors_says_how_our_kernels_start() {
    let script = "lanesmith compile $EXAMPLES/mission/wave-id.ll --mcpu gfx1010 -o a.s >/dev/null &&
        llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx1010 -filetype=obj a.s -o a.o && ld.lld-22 -shared a.o -o a.so &&
        llvm-objdump-22 -D -j .text -j .rodata a.so | lanesmith verify $EXAMPLES/mission/wave-id.ll --mcpu gfx1010 --asm -";
    Folder::new().shell(script).says(0, "proved");
}

#[test]
fn zeros_that_a_disassembly_leaves_out_are_not_overlooked() {
    let folder = Folder::new();
    folder.write("f.ll", "define i32 @f(i32 %a) {\n ret i32 %a\n}");
    folder.write("f.s", "0000 <f>:\n s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)\n ...\n s_setpc_b64 s[30:31]");
    folder.run("verify f.ll --asm f.s --mcpu gfx900").says(3, "may add or hide code");
}

#[test]
fn mistakes_are_errors_with_a_place_or_a_suggestion() {
    let folder = Folder::new();
    folder.write("f.ll", masked_merge(0xff00).replace("@f", "@merge"));
    for (name, text) in
        [("empty", ""), ("zeros", "\0\0\0\0"), ("typo.s", "\n  bfi_b32 v0, s4, v0, v1"), ("other.s", "merg:\n s_nop 0")]
    {
        folder.write(name, text);
    }
    for (command, mention) in [
        ("compile empty", "empty defines no function"),
        ("synth empty", "empty defines no function"),
        ("explain empty", "empty defines no function"),
        ("discover empty", "no file defines a function"),
        ("verify empty", "empty defines no function"),
        ("verify f.ll --asm empty", "empty holds no instruction"),
        ("run empty", "empty holds no instruction"),
        ("table check empty", "empty:1:1: "),
        ("compile zeros", "zeros is not text"),
        ("compile f.ll --function marge", "did you mean `merge`?"),
        ("verify f.ll --asm other.s", "did you mean `merg`?"),
        ("run typo.s", "typo.s:2:3: `bfi_b32` is not an instruction; did you mean `v_bfi_b32`?"),
        ("compile typo.s", "typo.s:2:3: expected LLVM IR"),
    ] {
        folder.run(&format!("{command} --mcpu gfx900")).says(2, mention);
    }
}
