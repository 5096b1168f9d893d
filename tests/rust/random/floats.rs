//! Seeded functions on floats of every format, with conversions, and on integers divided by constants.

use lanesmith_bits::Sampler;
use std::fmt::Write;

const FORMATS: [(&str, u32); 4] = [("half", 16), ("bfloat", 16), ("float", 32), ("double", 64)];

fn vector(lanes: u32, element: &str) -> String {
    if lanes == 1 { element.into() } else { format!("<{lanes} x {element}>") }
}

fn splat(lanes: u32, element: &str, value: &str) -> String {
    if lanes == 1 { value.into() } else { format!("splat ({element} {value})") }
}

pub fn function(seed: u64) -> String {
    let mut sampler = Sampler::new(seed);
    let (lanes, (element, width)) =
        (sampler.pick(&[1, 1, 2, 3]), FORMATS[sampler.pick(&[0, 0, 0, 1, 2, 2, 2, 2, 3, 3])]);
    let (ty, bool) = (vector(lanes, element), vector(lanes, "i1"));
    let (mut values, mut body) = ((0..3).map(|index| format!("%p{index}")).collect::<Vec<_>>(), String::new());
    for index in 0..=sampler.below(3) {
        let [a, b, c] = [1, 0, 0].map(|latest| {
            values[if latest == 1 { values.len() - 1 } else { sampler.below(values.len() as u32) as usize }].clone()
        });
        let b = if sampler.below(4) == 0 {
            splat(lanes, element, sampler.pick(&["0.0", "1.0", "-2.0", "0.5", "3.0", "-0.0"]))
        } else {
            b
        };
        let (integer, kind) =
            (vector(lanes, &format!("i{}", sampler.pick(&[8, 16, 24, 32, 32, 64]))), sampler.below(10));
        let (other, other_width) = sampler.pick(&FORMATS);
        let mut pick = |names: &'static str| sampler.pick(&names.split(' ').collect::<Vec<_>>());
        let (first, second) = match kind {
            0 => (None, format!("call {ty} @llvm.{}({ty} {a})", pick("fabs floor ceil trunc rint"))),
            1 => (None, format!("call {ty} @llvm.{}({ty} {a}, {ty} {b})", pick("copysign minnum maxnum"))),
            2 if element != "bfloat" => {
                (None, format!("call {ty} @llvm.{}({ty} {a}, {ty} {b}, {ty} {c})", pick("fma fmuladd")))
            }
            3 => (None, format!("fneg {ty} {a}")),
            4 | 5 => {
                let compare = format!("fcmp {} {ty} {a}, {b}", pick("oeq one olt ole ugt uge ord uno une"));
                (Some(compare), format!("select {bool} %u{index}, {ty} {b}, {ty} {c}"))
            }
            6 => {
                let to = format!("{} {ty} {a} to {integer}", pick("fptosi fptoui"));
                (Some(to), format!("{} {integer} %u{index} to {ty}", pick("sitofp uitofp")))
            }
            7 if other_width != width => {
                let (other, [there, back]) = (
                    vector(lanes, other),
                    if other_width < width { ["fptrunc", "fpext"] } else { ["fpext", "fptrunc"] },
                );
                (Some(format!("{there} {ty} {a} to {other}")), format!("{back} {other} %u{index} to {ty}"))
            }
            _ => (None, format!("{} {ty} {a}, {b}", pick("fadd fsub fmul"))),
        };
        first.inspect(|first| _ = writeln!(body, "  %u{index} = {first}"));
        writeln!(body, "  %t{index} = {second}").unwrap();
        values.push(format!("%t{index}"));
    }
    let inreg = sampler.pick(&["", "", "inreg "]);
    format!(
        "define {ty} @f{seed}({ty} {inreg}%p0, {ty} %p1, {ty} {inreg}%p2) {{\n{body}  ret {ty} {}\n}}\n",
        values[values.len() - 1]
    )
}

pub fn division(seed: u64) -> String {
    let mut sampler = Sampler::new(seed);
    let (width, op) = (sampler.pick(&[8, 13, 16, 24, 32, 32, 32, 64]), sampler.pick(&["udiv", "urem", "sdiv", "srem"]));
    let bits = 1 + sampler.below(width);
    let (divisor, inreg) = (sampler.value(bits).max(1), sampler.pick(&["", "inreg "]));
    format!(
        "define i{width} @f{seed}(i{width} {inreg}%x) {{\n  %r = {op} i{width} %x, {divisor}\n  ret i{width} %r\n}}\n"
    )
}
