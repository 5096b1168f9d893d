//! `lanesmith run`, as a user sees it.

use serde_json::{Value, json};
use std::process::Command;

/// The exit status, standard output and standard error.
fn run(code: &str, arguments: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("code.s"), code).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
    let output = command.current_dir(&folder).args(["run", "code.s"]).args(arguments.split(' ')).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn registers(code: &str, arguments: &str) -> Value {
    let (status, output, errors) = run(code, &format!("{arguments} --json"));
    assert_eq!((status, output.lines().count()), (0, 1), "{errors}");
    serde_json::from_str(&output).unwrap()
}

#[test]
fn shows_each_register_that_was_set_or_written() {
    let copysign = "s_movk_i32 s4, 0x7fff\nv_bfi_b32 v0, s4, v0, v1";
    assert_eq!(
        registers(copysign, "--mcpu gfx900 --set v0=0x3c00,v1=0x8000"),
        json!({"v0": "0xbc00", "v1": "0x8000", "s4": "0x7fff"})
    );
    assert_eq!(
        run("v_pk_mul_f16 v0, v0, v1", "-mcpu=gfx900 --set v0=0x40003c00,v1=-1.5h").1,
        "v0 = 0xbe00\nv1 = 0xbe00\n"
    );
    assert_eq!(registers("v_add_u32 v2, 1, v9", "--mcpu gfx900"), json!({"v2": "0x1"}));
}

#[test]
fn takes_pairs_flags_negative_numbers_and_floats() {
    assert_eq!(
        registers(
            "v_add_f64 v[0:1], v[0:1], 1.0",
            "--mcpu gfx1030 --set v[0:1]=-2.5 --set v2=-1,v3=1.5,v4=-inf,v5=1.5bf"
        ),
        json!({"v0": "0x0", "v1": "0xbff80000", "v2": "0xffffffff", "v3": "0x3fc00000", "v4": "0xff800000", "v5": "0x3fc0"})
    );
    assert_eq!(
        registers("s_addc_u32 s0, s0, s1", "--mcpu tonga --set s[0:1]=0xffffffff00000005,scc=1"),
        json!({"s0": "0x5", "s1": "0xffffffff", "scc": "0x1"})
    );
    assert_eq!(
        registers("v_cndmask_b32 v0, 3, 4, vcc", "--mcpu gfx900 --set vcc=1"),
        json!({"v0": "0x4", "vcc": "0x1"})
    );
    assert_eq!(registers("v_cmp_eq_u32 vcc_lo, 0, v0", "--mcpu gfx1100"), json!({"vcc_lo": "0xffffffff"}));
}

#[test]
fn says_which_bits_are_unconstrained() {
    let unknown_upper_half = "v_madak_f16 v0, 0, v1, 0x3c00";
    assert_eq!(
        registers(unknown_upper_half, "--mcpu gfx900"),
        json!({"v0": "0x3c00", "unconstrained": {"v0": "0xffff0000"}})
    );
    assert!(run("v_exp_f32 v0, v0", "--mcpu gfx900").1.contains("bits 0xffffffff are unconstrained"));
    let carry = registers("v_addc_co_u32 v0, vcc, -1, v0, vcc", "--mcpu gfx900 --set vcc=1");
    assert_eq!((&carry["vcc"], &carry["unconstrained"]["vcc"]), (&json!("0x1"), &json!("0xfffffffffffffffe")));
}

#[test]
fn picks_a_function() {
    let code = "one:\nv_mov_b32 v0, 1\ns_setpc_b64 s[30:31]\ntwo:\nv_mov_b32 v0, 2\ns_endpgm\n";
    assert_eq!(registers(code, "--mcpu gfx900 --function two"), json!({"v0": "0x2"}));
    for (arguments, message) in [("--mcpu gfx900", "--function"), ("--mcpu gfx900 --function tw", "did you mean `two`")]
    {
        let (status, _, errors) = run(code, arguments);
        assert!(status == 2 && errors.contains(message), "{errors}");
    }
}

#[test]
fn warns_of_a_hazard() {
    let (status, _, errors) = run("v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v0, v0, v1, vcc", "--mcpu gfx942");
    assert!(status == 0 && errors.contains("code.s:2") && errors.contains("s_nop 1"), "{errors}");
}

#[test]
fn what_is_not_modelled_gives_status_3() {
    let cases = [
        ("v_mov_b32 v0, 1\ns_branch .L0", "gfx900", "code.s:2"),
        ("s_mov_b64 exec, 0", "gfx900", "EXEC"),
        ("global_load_dword v0, v[0:1], off", "gfx900", "code.s:1"),
        ("v_mov_b32 v0, 1", "gfx700", "older than gfx8"),
    ];
    for (code, processor, message) in cases {
        let (status, output, errors) = run(code, &format!("--mcpu {processor}"));
        assert!(status == 3 && output.is_empty() && errors.contains(message), "{code}: {errors}");
        assert!(run(code, &format!("--mcpu {processor} --json")).1.contains("\"status\":\"unsupported\""));
    }
}

#[test]
fn bad_input_gives_status_2_and_its_place() {
    let cases = [
        ("s_nop 0\nv_add_f32 v0, s0, s1", "", "code.s:2:1: `v_add_f32`: too many scalar values"),
        ("v_add_f32 v0, v1", "", "code.s:1"),
        ("", "", "no instruction"),
        ("s_nop 0", " --set v0=0x100000000", "does not fit 32 bits"),
        ("s_nop 0", " --set v0=-2147483649", "does not fit 32 bits"),
        ("s_nop 0", " --set scc=2", "does not fit"),
        ("s_nop 0", " --set v256=1", "not a register"),
        ("s_nop 0", " --set s104=1", "does not have s104"),
        ("s_nop 0", " --set exec=1", "cannot be set"),
        ("s_nop 0", " --set v0=seven", "not a number"),
        ("s_nop 0", " --set v0", "REGISTER=VALUE"),
    ];
    for (code, arguments, message) in cases {
        let (status, output, errors) = run(code, &format!("--mcpu gfx900{arguments}"));
        assert!(status == 2 && output.is_empty() && errors.contains(message), "{code}{arguments}: {errors}");
    }
}
