//! The settings under which one function can be compiled: where its arguments lie, its float mode, its flags, and the
//! processor's wave size and syntax.

use itertools::{Itertools, iproduct};

const DENORMAL_MODES: [&str; 5] = [
    "",
    r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
    r#""denormal-fp-math"="preserve-sign,preserve-sign""#,
    r#""denormal-fp-math"="preserve-sign,preserve-sign" "denormal-fp-math-f32"="ieee,ieee""#,
    r#""denormal-fp-math"="dynamic,dynamic""#,
];
const NAN_MODES: [&str; 2] = ["", r#""amdgpu-ieee"="false" "amdgpu-dx10-clamp"="false""#];

/// Flags for every instruction that takes them, and attributes for the function. Each pair only adds freedom.
pub const FREEDOMS: [(&str, &str); 7] = [
    ("", ""),
    ("nsz nuw", ""),
    ("nnan ninf nsw exact", ""),
    ("contract disjoint nneg samesign", ""),
    ("fast nuw nsw", ""),
    ("", r#""no-signed-zeros-fp-math"="true" "no-nans-fp-math"="true""#),
    ("", r#""unsafe-fp-math"="true" "no-infs-fp-math"="true""#),
];

/// Each processor with the features for each of its wave sizes and syntaxes.
pub fn targets(processors: &[&'static str]) -> Vec<(&'static str, String)> {
    let variants = |processor: &'static str| {
        let waves = if processor.len() > "gfx900".len() {
            &["+wavefrontsize32", "+wavefrontsize64"][..]
        } else {
            &["+wavefrontsize64"]
        };
        let has_halves = processor.starts_with("gfx11") || processor.starts_with("gfx12");
        let syntaxes = if has_halves { &[",+real-true16", ",-real-true16"][..] } else { &[""] };
        iproduct!(waves, syntaxes).map(move |(wave, syntax)| (processor, format!("{wave}{syntax}")))
    };
    processors.iter().copied().flat_map(variants).collect()
}

/// The module for target number `target` of `targets`. The modules together hold every `stride`th
/// combination of a function, a setting and a target.
pub fn module(functions: &[String], (target, targets): (usize, usize), stride: usize) -> String {
    let settings = iproduct!(functions, [false, true], DENORMAL_MODES, NAN_MODES, FREEDOMS).enumerate();
    let chosen = settings.filter(|(index, _)| (index * targets + target) % stride == 0);
    let variant = |(index, (function, inreg, denormals, nans, (flags, attributes))): (usize, (&String, _, _, _, _))| {
        let attributes = [denormals, nans, attributes].join(" ");
        let function = if inreg { in_scalar_registers(function) } else { function.replace(" inreg ", " ") };
        renamed(&with_freedom(&function, flags, &attributes), index)
    };
    chosen.map(variant).collect()
}

/// The offset just past the function's name.
fn end_of_name(function: &str) -> usize {
    let name = function.find('@').expect("a definition has a name");
    name + function[name..].find('(').expect("a definition has parameters")
}

pub fn renamed(function: &str, suffix: usize) -> String {
    let (name, rest) = function.split_at(end_of_name(function));
    format!("{name}.{suffix}{rest}")
}

fn in_scalar_registers(function: &str) -> String {
    let (header, body) = function.split_once('\n').expect("a definition has a body");
    format!("{}\n{body}", header.replace(" inreg ", " ").replace(" %", " inreg %"))
}

/// The function with the attributes, and with each flag on every instruction that takes it.
pub fn with_freedom(function: &str, flags: &str, attributes: &str) -> String {
    let flagged = |line: &str| {
        let Some((result, (opcode, rest))) =
            line.split_once(" = ").and_then(|(result, rest)| Some((result, rest.split_once(' ')?)))
        else {
            return line.to_owned();
        };
        let result_type = rest.split(['@', '%']).next().unwrap_or_default();
        let gives_float = ["half", "float", "double"].iter().any(|name| result_type.contains(name));
        let takes = |flag: &&str| match *flag {
            "nuw" | "nsw" => ["add", "sub", "mul", "shl", "trunc"].contains(&opcode),
            "exact" => ["lshr", "ashr", "udiv", "sdiv"].contains(&opcode),
            "disjoint" => opcode == "or",
            "nneg" => ["zext", "uitofp"].contains(&opcode),
            "samesign" => opcode == "icmp",
            _ => {
                ["fadd", "fsub", "fmul", "fdiv", "fneg", "fcmp", "fptrunc", "fpext"].contains(&opcode)
                    || opcode == "call" && gives_float
            }
        };
        format!("{result} = {opcode} {} {rest}", flags.split_whitespace().filter(takes).join(" "))
    };
    let text = function.lines().map(|line| flagged(&line.replace("tail call", "call"))).join("\n");
    text.replacen(" {\n", &format!(" {attributes} {{\n"), 1) + "\n"
}
