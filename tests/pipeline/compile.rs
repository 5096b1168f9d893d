use crate::random_ir;
use crate::support::{Folder, PROCESSORS, asm, masked_merge};

/// `LANESMITH_RANDOM_FUNCTIONS` asks for more than the sample that runs by default.
#[test]
fn random_functions_compile_assemble_and_are_never_refuted() {
    let count: u64 = std::env::var("LANESMITH_RANDOM_FUNCTIONS").map_or(30, |count| count.parse().unwrap());
    let (folder, mut proved, mut all, mut failures) = (Folder::new(), 0, 0, String::new());
    let settings = PROCESSORS
        .map(String::from)
        .into_iter()
        .chain(["gfx1100 --mattr=-real-true16,+wavefrontsize64".into(), "gfx900 --base-only".into()]);
    for (setting, round) in settings.zip(0..) {
        let functions: Vec<_> = (round * count..(round + 1) * count).map(random_ir::function).collect();
        folder.write("in.ll", functions.concat());
        let run = folder.run(&format!("compile in.ll --mcpu {setting} --verify --timeout 2 --json -o out.s"));
        assert_eq!(run.reports().len(), functions.len(), "{}", run.errors);
        for (report, function) in run.reports().iter().zip(&functions) {
            if report["status"] != "proved" && report["status"] != "unknown" {
                failures += &format!("{setting}:\n{function}{report}\n");
            }
            (proved, all) = (proved + u64::from(report["status"] == "proved"), all + 1);
        }
        assert!(failures.is_empty(), "{failures}");
        folder.assemble("out.s");
    }
    println!("{proved} of {all} proved");
    assert!(proved * 100 >= all * 95, "only {proved} of {all} were proved");
}

#[test]
fn rules_that_lead_back_to_each_other_and_one_bit_arguments_leave_nothing_uncovered() {
    let folder = Folder::new();
    folder.write("in.ll", [138, 1327].map(random_ir::function).concat());
    let run = folder.run("compile in.ll --mcpu gfx950 --verify --timeout 60");
    assert_eq!(run.code, 0, "{}", run.errors);
}

#[test]
fn the_sign_transfers_compile_and_assemble_everywhere() {
    let folder = Folder::new();
    for mcpu in PROCESSORS {
        for file in ["copysign", "uniform16"] {
            let run = folder.run(&format!("compile examples/mission/{file}.ll --mcpu {mcpu} --verify -o out.s"));
            assert_eq!(run.code, 0, "{}{}", run.out, run.errors);
            folder.assemble("out.s");
        }
    }
}

#[test]
fn uniform_values_stay_on_the_scalar_unit() {
    for report in Folder::new().run("compile examples/mission/uniform16.ll --mcpu gfx900 --json").reports() {
        assert!(asm(&report).iter().all(|line| line.starts_with("s_")), "{report}");
    }
}

#[test]
fn a_shader_returns_an_integer_from_its_first_lane() {
    let folder = Folder::new();
    folder.write("in.ll", "define amdgpu_ps i32 @f(i32 %a) {\n %r = add i32 %a, 1\n ret i32 %r\n}");
    for command in ["compile --verify", "synth --budget 1000000"] {
        let report = folder.run(&format!("{command} in.ll --mcpu gfx942 --json")).report();
        assert!(
            report["status"] == "proved" && asm(&report).last().unwrap().starts_with("v_readfirstlane_b32 s0"),
            "{report}"
        );
    }
}

#[test]
fn every_spelling_of_a_masked_merge_reaches_one_rule() {
    let folder = Folder::new();
    for function in ["v2f16", "v2bf16", "masks"] {
        let report = folder
            .run(&format!("compile examples/mission/copysign.ll --function {function} --mcpu gfx1030 --json"))
            .report();
        assert_eq!(
            (asm(&report), report["status"].as_str()),
            (vec!["v_bfi_b32 v0, 0x7fff7fff, v0, v1"], Some("compiled"))
        );
    }
}

#[test]
fn an_unsupported_function_costs_only_itself_but_no_partial_file_is_written() {
    let folder = Folder::new();
    let branching = "define i32 @g(i1 %c) {\n  br i1 %c, label %a, label %a\na:\n  ret i32 0\n}\n";
    folder.write("in.ll", branching.to_owned() + &masked_merge(0xff));
    folder.write("out.s", "earlier");
    let run = folder.run("compile in.ll --mcpu gfx900 --json -o out.s");
    let reports = run.reports();
    assert_eq!(
        (run.code, reports[0]["status"].as_str(), reports[1]["status"].as_str()),
        (3, Some("unsupported"), Some("compiled"))
    );
    assert!(
        reports[0]["reason"].as_str().unwrap().contains("`br`") && run.errors.contains("in.ll:2:3"),
        "{}",
        run.errors
    );
    assert_eq!(folder.read("out.s"), "earlier");
}

#[test]
fn bad_input_is_exit_2_with_its_place_and_cause() {
    let folder = Folder::new();
    folder.write("good.ll", masked_merge(0xff));
    folder.write("empty.ll", "");
    folder.write("typo.ll", masked_merge(0xff).replace("%x, %y", "%x, %z"));
    let cases = [
        ("typo.ll --mcpu gfx900", "typo.ll:4:18: %z is not defined"),
        ("empty.ll --mcpu gfx900", "defines no function"),
        ("absent.ll --mcpu gfx900", "cannot read absent.ll"),
        ("good.ll --mcpu gfx9000", "did you mean `gfx900`"),
        ("good.ll --mcpu gfx900 --function g", "does not define `g`"),
        ("good.ll", "--mcpu"),
    ];
    for command in ["compile", "synth"] {
        for (arguments, message) in cases {
            let run = folder.run(&format!("{command} {arguments}"));
            assert!(
                run.code == 2 && run.errors.contains(message),
                "{command} {arguments}: {} {}",
                run.code,
                run.errors
            );
        }
    }
}

#[test]
fn llc_spellings_and_saved_encodings_give_the_same_code() {
    let (folder, text) = (Folder::new(), masked_merge(0xff00));
    folder.write("plain.ll", &text);
    let windows = text.replace('\n', "\r\n");
    folder.write(
        "wide.ll",
        [0xfeff].into_iter().chain(windows.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let plain = folder.run("compile plain.ll --mcpu gfx803 --json").report();
    assert_eq!(asm(&plain), asm(&folder.run("compile wide.ll -mcpu=tonga --json").report()));
}

#[test]
fn odd_names_stay_names_in_assembly() {
    let folder = Folder::new();
    folder.write("in.ll", masked_merge(0xff).replace("@f", "@\"a b; s_endpgm\""));
    assert_eq!(folder.run("compile in.ll --mcpu gfx900 -o out.s").code, 0);
    folder.assemble("out.s");
}
