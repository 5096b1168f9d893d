//! The known miscompilations and missed sequences, hard arithmetic, and assumptions.

use super::*;

fn examples(folder: &str) -> Vec<(PathBuf, String)> {
    let files = project(folder).read_dir().unwrap().map(|file| file.unwrap().path());
    let sources = files.filter(|file| file.extension().is_some_and(|extension| extension == "ll"));
    let found: Vec<_> = sources.map(|file| (file.clone(), std::fs::read_to_string(file).unwrap())).collect();
    assert!(found.len() >= 7);
    found
}

fn header<'t>(text: &'t str, key: &str) -> &'t str {
    text.lines().find_map(|line| line.strip_prefix(&format!("; {key}: "))).unwrap_or("")
}

#[test]
fn each_miscompilation_is_refuted() {
    for (file, text) in examples("examples/wrong") {
        let assembly = std::fs::read_to_string(file.with_extension("s")).unwrap();
        let result = check(&text, header(&text, "mcpu"), &assembly, &[&format!("--mattr={}", header(&text, "mattr"))]);
        match file.ends_with("packed_neg_on_int.ll") {
            true => assert_is(&result, "unknown", "no evidence"),
            false => assert_is(&result, "refuted", if result["line"].is_null() { "counterexample" } else { "line" }),
        }
    }
}

#[test]
fn each_better_sequence_is_proved() {
    for (file, text) in examples("examples/missed") {
        let assume: Vec<_> =
            header(&text, "assume").split_terminator(',').flat_map(|name| ["--assume", name]).collect();
        let result = check(&text, header(&text, "mcpu"), header(&text, "better"), &assume);
        assert_eq!(result["status"], "proved", "{}: {result}", file.display());
    }
}

#[test]
fn wide_products_and_division_by_constants_are_proved() {
    let mut source = "define i64 @product(i64 %a, i64 %b) {\n %r = mul i64 %a, %b\n ret i64 %r\n}\n".to_owned();
    source += "define i128 @wide(i128 %a, i128 %b) {\n %r = mul i128 %a, %b\n ret i128 %r\n}\n";
    for (operation, divisor) in
        [("udiv", 7), ("udiv", 10), ("sdiv", 7), ("sdiv", -13), ("urem", 1_000_003), ("srem", 7)]
    {
        source += &format!(
            "define i32 @\"{operation}{divisor}\"(i32 %a) {{\n %r = {operation} i32 %a, {divisor}\n ret i32 %r\n}}\n"
        );
    }
    let folder = Folder::new();
    for processor in ["gfx803", "gfx1100"] {
        assert_all_proved(&verify(&folder.file("f.ll", &source), &["--mcpu", processor]));
    }
}

#[test]
fn a_division_with_a_magic_number_that_is_almost_right_is_refuted() {
    let source = "define i32 @f(i32 %a) {\n %r = udiv i32 %a, 10\n ret i32 %r\n}";
    let code = |magic| format!("s_mov_b32 s4, {magic} | v_mul_hi_u32 v0, v0, s4 | v_lshrrev_b32 v0, 3, v0");
    assert_is(&check(source, "gfx900", &code("0xcccccccd"), &[]), "proved", "");
    assert_is(&check(source, "gfx900", &code("0xcccccccf"), &[]), "refuted", "");
}

#[test]
fn conversions_between_floats_and_64_bit_integers_are_proved() {
    let mut source = String::new();
    for (float, sign) in [("float", 's'), ("float", 'u'), ("double", 's'), ("double", 'u')] {
        source += &format!(
            "define i64 @from_{sign}{float}({float} %x) {{\n %r = fpto{sign}i {float} %x to i64\n ret i64 %r\n}}\n"
        );
        source += &format!(
            "define {float} @to_{sign}{float}(i64 %x) {{\n %r = {sign}itofp i64 %x to {float}\n ret {float} %r\n}}\n"
        );
    }
    assert_all_proved(&verify(&Folder::new().file("f.ll", &source), &["--mcpu", "gfx900"]));
}

#[test]
fn a_verdict_names_only_the_assumptions_that_it_needs() {
    let sum =
        |flags| format!("define float @f(float %a, float %b) {{\n %r = fadd {flags} float %a, %b\n ret float %r\n}}");
    let add = "v_add_f32 v0, v0, v1";
    assert_is(&check(&sum(""), "gfx900", add, &[]), "proved", "nan_propagation");
    assert_is(&check(&sum(""), "gfx900", add, &["--strict"]), "unknown", "nan_propagation");
    assert_is(&check(&sum("nnan"), "gfx900", add, &["--strict"]), "proved", "\"assumptions\":[]");
    assert_is(&check(&sum(""), "gfx900", "v_sub_f32 v0, v0, v1", &["--strict"]), "refuted", "");

    let narrow = |mask| format!("define i32 @f(i32 %a) {{\n %r = and i32 %a, {mask}\n ret i32 %r\n}}");
    let pack = "v_cvt_pk_u16_u32 v0, v0, 0";
    assert_is(&check(&narrow(255), "gfx900", &format!("v_and_b32 v0, 0xff, v0 | {pack}"), &["--strict"]), "proved", "");
    assert_is(&check(&narrow(65535), "gfx900", pack, &[]), "unknown", "the failure assumes unsigned_pack_saturates");
    assert_is(&check(&narrow(65535), "gfx900", pack, &["--strict"]), "unknown", "unsigned_pack_saturates");
}
