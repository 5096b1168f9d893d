//! Files as Triton, clang for HIP and LLVM's lit tests have them.

use crate::support::{Folder, asm};

#[test]
fn a_triple_names_the_processor_for_us_and_for_an_older_llc() {
    let folder = Folder::new();
    let body =
        "define float @f(i1 %c) {\n %r = select i1 %c, float f0x3EE1A4B8, float 5.626170e-01\n ret float %r\n}\n";
    folder.write("f.ll", format!("target triple = \"amdgpu11.00-amd-amdhsa\"\n{body}"));
    folder.write("lit.ll", format!("; RUN: llc -mtriple=amdgpu9.0a < %s\n{body}"));
    for (command, mcpu) in [
        ("compile f.ll --verify", "gfx1100"),
        ("verify f.ll --llc llc-22", "gfx1100"),
        ("verify lit.ll --llc llc-22", "gfx90a"),
        ("compile lit.ll --verify -mtriple=amdgpu10.3-amd-amdhsa", "gfx10-3-generic"),
    ] {
        let report = folder.run(&format!("{command} --json")).report();
        assert!(report["status"] == "proved" && report["mcpu"] == mcpu, "{report}");
        assert!(asm(&report).concat().contains(&format!("{:#x}", 0.562617f32.to_bits())), "{report}");
    }
}

#[test]
fn float_literals_have_their_bits_for_us_and_for_an_older_llc() {
    let literals = [
        ("float", "+inf", 0x7f80_0000u64),
        ("float", "-qnan", 0xffc0_0000),
        ("float", "+nan(0xAE98)", 0x7fc0_ae98),
        ("float", "-snan(0x1)", 0xff80_0001),
        ("float", "-0x1.fp13", 0xc678_0000),
        // Just above a tie, which rounding through a double would miss.
        ("float", "1.00000005960464477539062500001", 0x3f80_0001),
        ("float", "1.401300e-45", 1),
        ("half", "1.000000e-01", 0x2e66),
        ("half", "f0x3C01", 0x3c01),
        ("bfloat", "3.140630e+00", 0x4049),
        ("double", "+snan(0x4000000000000)", 0x7ff4_0000_0000_0000),
    ];
    let function = |(index, (ty, literal, bits)): (usize, &(&str, &str, u64))| {
        let integer =
            [("float", "i32"), ("double", "i64")].iter().find(|(float, _)| float == ty).map_or("i16", |pair| pair.1);
        let body = format!("%b = bitcast {ty} {literal} to {integer}\n %r = xor {integer} %b, u0x{bits:x}");
        format!("define {integer} @f{index}() {{\n {body}\n ret {integer} %r\n}}\n")
    };
    let folder = Folder::new();
    folder.write("f.ll", literals.iter().enumerate().map(function).collect::<String>());
    folder.write("zero.s", "v_mov_b32 v0, 0\nv_mov_b32 v1, 0\n");
    for source in ["--asm zero.s", "--llc llc-22"] {
        let run = folder.run(&format!("verify f.ll --mcpu gfx900 --json {source}"));
        assert_eq!((run.code, run.reports().len()), (0, literals.len()), "{}{}", run.out, run.errors);
    }
    for wrong in ["1.0e39", "1.0e-60", "+snan(0x0)", "+nan(0x400000)", "f0x100000000", "0x3FB999999999999A", "0x1.p"] {
        folder.write("f.ll", format!("define float @f() {{\n ret float {wrong}\n}}\n"));
        folder.run("compile f.ll --mcpu gfx900").says(2, "f.ll:2:12: expected a value of type float");
    }
}

#[test]
fn each_part_of_a_split_test_is_a_module_under_its_own_run_lines() {
    let folder = Folder::new();
    let part = |name: &str, operation: &str| {
        format!(
            ";--- {name}\ndefine i32 @f(i32 %a, i32 %b) #0 {{\n %r = {operation} i32 %a, %b\n ret i32 %r\n}}\nattributes #0 = {{ nounwind }}\n"
        )
    };
    let runs = "; RUN: split-file %s %t\n; RUN: llc -mtriple=amdgcn -mcpu=gfx900 %t/or.ll -o -\n\
                ; RUN: llc -mtriple=amdgcn -mcpu=gfx1030 \\\n; RUN:   < %t/xor.ll\n";
    folder.write("t.ll", format!("{runs}{}{};--- notes.txt\nNo IR.\n", part("or.ll", "or"), part("xor.ll", "xor")));
    let reports = folder.run("verify t.ll --llc llc-22 --json").reports();
    let seen: Vec<_> =
        reports.iter().map(|report| format!("{} {} {:.5}", report["mcpu"], report["status"], asm(report)[0])).collect();
    assert_eq!(seen, [r#""gfx900" "proved" v_or_"#, r#""gfx1030" "proved" v_xor"#]);
    folder.run("compile t.ll --mcpu gfx900 -o t.s").says(0, ";--- xor.ll");
    let run = folder.run("verify t.ll --mcpu gfx900 --asm t.s --json");
    assert_eq!((run.code, run.reports().len()), (0, 2), "{}{}", run.out, run.errors);
    folder.write("t.ll", folder.read("t.ll").replace("xor i32 %a", "xor i32 %c"));
    folder.run("compile t.ll --mcpu gfx900").says(2, "t.ll:13:");
}

#[test]
fn a_hip_bundle_gives_the_device_code_for_the_processor() {
    let folder = Folder::new();
    folder.write(
        "k.hip",
        "__attribute__((device)) int twice(int x) { return 2 * x; }\nint host(int x) { return x + 3; }\n",
    );
    let clang = "clang-22 -x hip --offload-arch=gfx900 --offload-arch=gfx1100 -nogpulib -nogpuinc -fgpu-rdc -O2 k.hip -emit-llvm";
    folder.shell(&format!("{clang} -S -o k.ll && {clang} -c -o k.bc")).says(0, "");
    for file in ["k.ll", "k.bc"] {
        let report = folder.run(&format!("compile {file} --mcpu gfx1100 --verify --json")).report();
        assert!(report["function"] == "_Z5twicei" && report["status"] == "proved", "{report}");
    }
    let reports = folder.run("verify k.ll --llc llc-22 --json").reports();
    assert!(reports.len() == 2 && reports.iter().all(|report| report["status"] == "proved"), "{reports:?}");
    folder.run("compile k.ll --mcpu gfx942").says(2, "no module for gfx942, only for gfx1100, gfx900");
}
