use crate::random;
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
        let functions: Vec<_> = (round * count..(round + 1) * count).map(random::function).collect();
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
    folder.write("in.ll", [138, 1327].map(random::integers::function).concat());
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

fn compiled(signature: &str, body: &str, setting: &str) -> serde_json::Value {
    let folder = Folder::new();
    folder.write("in.ll", format!("define {signature} {{\n{body}\n}}"));
    folder.run(&format!("compile in.ll --mcpu {setting} --cost instructions --verify --timeout 120 --json")).report()
}

#[test]
fn sixteen_bit_code_follows_its_generation() {
    let (mad, extend) = ("%p = mul i16 %a, %b\n%s = add i16 %p, %c\n", "%r = zext i16 %s to i32\nret i32 %r");
    let cases = [
        ("i16", format!("{mad}ret i16 %s"), "gfx900", "v_mad_u16 v0, v0, v1, v2"),
        ("i32", format!("{mad}{extend}"), "gfx900", "v_mad_legacy_u16 v0, v0, v1, v2"),
        ("i32", format!("%s = sub i16 %a, %b\n{extend}"), "gfx900", "v_sub_u16_e32 v0, v0, v1"),
        ("i32", format!("%s = lshr i16 %a, %b\n{extend}"), "gfx803", "v_lshrrev_b16_e32 v0, v1, v0"),
        ("i16", format!("{mad}ret i16 %s"), "gfx1100", "v_mad_u16 v0.l, v0.l, v1.l, v2.l"),
        ("i16", format!("{mad}ret i16 %s"), "gfx1100 --mattr=-real-true16", "v_mad_u16 v0, v0, v1, v2"),
    ];
    for (result, body, setting, expected) in cases {
        assert_eq!(asm(&compiled(&format!("{result} @f(i16 %a, i16 %b, i16 %c)"), &body, setting)), [expected]);
    }
}

#[test]
fn the_sign_bytes_of_a_shift_are_permuted_only_where_a_selector_has_them() {
    // Only bytes 1 and 3 have a selector for their sign.
    for (byte, most) in [(0, 2), (1, 1), (2, 2), (3, 1)] {
        let body = format!(
            "%up = shl i32 %a, {}\n%s = ashr i32 %up, 24\n%low = and i32 %s, 65535\n%high = and i32 %b, -65536\n%r = or i32 %low, %high\nret i32 %r",
            24 - 8 * byte
        );
        let report = compiled("i32 @f(i32 %a, i32 %b)", &body, "gfx1030");
        assert!(report["instructions"].as_u64() <= Some(most), "{report}");
    }
}

#[test]
fn every_reader_of_a_minimum_sees_the_same_signalling_nan() {
    let body = "%m = call float @llvm.minnum(float %a, float %b)\n%c = fcmp uge float %m, 1.0\n\
                %r = select i1 %c, float 1.0, float %m\nret float %r";
    assert_eq!(compiled("float @f(float %a, float %b)", body, "gfx942")["status"], "proved");
}

#[test]
fn what_cannot_be_compiled_is_named_with_its_line() {
    let crowd: String = (0..300).map(|index| format!("%v{index} = load volatile i32, ptr addrspace(1) %p\n")).collect();
    let uses: String = (0..300).map(|index| format!("store volatile i32 %v{index}, ptr addrspace(1) %p\n")).collect();
    let cases = [
        (
            "%q = add i32 %a, 1\n%r = sdiv i32 %q, %b\nstore i32 %r, ptr addrspace(1) %p",
            "in.ll:3:6: a division by a variable",
        ),
        ("%r = alloca i32, addrspace(5)", "in.ll:2:6: private memory"),
        ("call void @g()", "in.ll:2:11: a call"),
        ("call void asm \"s_nop 0\", \"\"()", "in.ll:2:11: inline assembly"),
        (&(crowd + &uses), "more live values than vector registers"),
    ];
    for (body, message) in cases {
        let folder = Folder::new();
        folder.write("in.ll", format!("define void @f(i32 %a, i32 %b, ptr addrspace(1) %p) {{\n{body}\nret void\n}}"));
        let run = folder.run("compile in.ll --mcpu gfx900 -o out.s");
        assert!(
            run.code == 3 && run.errors.contains(message) && !folder.path("out.s").exists(),
            "{message}: {}",
            run.errors
        );
    }
}

#[test]
fn long_divisions_by_constants_and_chains_of_conversions_are_proved() {
    for body in ["udiv i64 %x, 29323910", "urem i64 %x, 1000000000", "sdiv i64 %x, -55", "srem i64 %x, 10"] {
        assert_eq!(compiled("i64 @f(i64 %x)", &format!("%r = {body}\nret i64 %r"), "gfx942")["status"], "proved");
    }
    let body = "%h = fptrunc double %x to half\n%d = fpext half %h to double\n%r = fneg double %d\nret double %r";
    assert_eq!(compiled("double @f(double %x)", body, "gfx1030")["status"], "proved");
}

#[test]
fn a_signed_long_product_made_of_halves_and_an_average_is_proved() {
    let halves = |own: &str| format!("%{own}h = ashr i64 %{own}, 32\n%{own}l = and i64 %{own}, 4294967295\n");
    let rest = "%ll = mul nuw i64 %al, %bl\n%carry = lshr i64 %ll, 32\n%lh = mul nsw i64 %al, %bh\n\
                %x = add nsw i64 %lh, %carry\n%y = mul nsw i64 %ah, %bl\n%both = and i64 %x, %y\n\
                %one = xor i64 %x, %y\n%half = ashr i64 %one, 1\n%mean = add nsw i64 %both, %half\n\
                %middle = ashr i64 %mean, 31\n%hh = mul nsw i64 %ah, %bh\n%r = add i64 %hh, %middle\nret i64 %r";
    let report = compiled("i64 @f(i64 %a, i64 %b)", &(halves("a") + &halves("b") + rest), "gfx900");
    assert_eq!(report["status"], "proved");
}

#[test]
fn independent_chains_take_turns_where_a_wave_would_stall() {
    let chain = |name: &str| format!("%{name}1 = lshr i32 %{name}, %n\n%{name}2 = sub i32 %{name}1, %n\n");
    let body = format!("{}{}%r = xor i32 %a2, %b2\nret i32 %r", chain("a"), chain("b"));
    let report = compiled("i32 @f(i32 %a, i32 %b, i32 %n)", &body, "gfx1030");
    let opcodes: Vec<_> = asm(&report).iter().map(|line| &line[..5]).collect();
    assert_eq!(opcodes, ["v_lsh", "v_lsh", "v_sub", "v_sub", "v_xor"], "{report}");
}

/// The proofs of these would take too long, so they are run.
#[test]
fn divisions_of_128_bits_by_constants_give_the_right_values() {
    let (folder, mut sampler) = (Folder::new(), lanesmith_bits::Sampler::new(128));
    for (op, divisor) in [("udiv", 7), ("urem", 10i128.pow(30)), ("sdiv", -1_000_003), ("srem", i128::MAX - 4)] {
        folder.write("in.ll", format!("define i128 @f(i128 %x) {{\n%r = {op} i128 %x, {divisor}\nret i128 %r\n}}"));
        assert_eq!(folder.run("compile in.ll --mcpu gfx900 -o out.s").code, 0);
        for x in [u128::MAX, 1 << 127].into_iter().chain((0..6).map(|_| sampler.value(128))) {
            let words: Vec<_> = (0..4).map(|word| format!("v{word}={:#x}", (x >> (32 * word)) as u32)).collect();
            let registers = folder.run(&format!("run out.s --mcpu gfx900 --json --set {}", words.join(","))).report();
            let word = |word: u32| {
                u128::from_str_radix(&registers[format!("v{word}")].as_str().unwrap()[2..], 16).unwrap() << (32 * word)
            };
            let expected = match op {
                "udiv" => x / divisor as u128,
                "urem" => x % divisor as u128,
                "sdiv" => (x as i128 / divisor) as u128,
                _ => (x as i128 % divisor) as u128,
            };
            assert_eq!((0..4).map(word).sum::<u128>(), expected, "{op} of {x:#x}");
        }
    }
}

#[test]
fn rare_16_bit_forms_are_proved_and_assemble() {
    let upper_scalar = "define i16 @upper(i16 %a, <2 x i16> inreg %b, i32 %n) {\n%h = extractelement <2 x i16> %b, i32 1\n\
        %c = icmp eq i32 %n, 0\n%r = select i1 %c, i16 %a, i16 %h\nret i16 %r\n}\n";
    let quiet =
        "define bfloat @quiet(bfloat %a) {\n%r = call bfloat @llvm.canonicalize.bf16(bfloat %a)\nret bfloat %r\n}\n";
    let folder = Folder::new();
    folder.write("in.ll", [upper_scalar, quiet].concat());
    for processor in PROCESSORS {
        let reports = folder.run(&format!("compile in.ll --mcpu {processor} --verify --json -o out.s")).reports();
        assert!(reports.len() == 2 && reports.iter().all(|report| report["status"] == "proved"), "{reports:?}");
        folder.assemble("out.s");
    }
}
