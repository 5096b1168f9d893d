//! The stated meanings of SelectionDAG's nodes and of intrinsics, as formulas in the syntax of rules.
//!
//! A formula is for one lane. `$0` is the first operand, `iW` the result's width and `:T` its float format, and `:F` and
//! the constants of [`in_format`](super::dags::in_format) are those of the first operand. `AMDGPUISD::` is written `A::`.

use crate::words::is_among;
use itertools::Itertools;
use lanesmith_isa::Mode;

pub struct Meaning {
    pub value: String,
    /// When the value is poison.
    pub poison: &'static str,
}

pub const NEVER: &str = "i1:0";

/// The nodes that are one operation of a rule, whose name is theirs in lower case.
const ALIKE: &str = "ADD SUB MUL AND OR XOR MULHU MULHS SMIN SMAX UMIN UMAX UADDSAT USUBSAT SADDSAT SSUBSAT CTPOP CTLZ CTTZ \
                     BITREVERSE ROTL ROTR FSHL FSHR";
const ALIKE_ON_FLOATS: &str =
    "FADD FSUB FMUL FDIV FMA FNEG FABS FFLOOR FCEIL FTRUNC FROUNDEVEN FRINT FMINNUM FMAXNUM FLDEXP";

#[rustfmt::skip]
const EXACT: [(&str, &str); 34] = [
    ("PTRADD", "(add $0, $1)"),
    ("ABS", "(smax $0, (sub 0, $0))"),
    ("ABDU", "(sub (umax $0, $1), (umin $0, $1))"),
    ("ABDS", "(sub (smax $0, $1), (smin $0, $1))"),
    ("TRUNCATE", "(trunc:iW $0)"),
    ("ZERO_EXTEND", "(zext:iW $0)"),
    ("SIGN_EXTEND", "(sext:iW $0)"),
    ("FMAD", "(fadd:F (fmul:F $0, $1), $2)"),
    ("FCANONICALIZE", "(fmul:F $0, ONE)"),
    ("FP_EXTEND FP_ROUND", "(fpcast:T:F $0)"),
    ("SINT_TO_FP", "(sint_to_fp:T $0)"),
    ("UINT_TO_FP", "(uint_to_fp:T $0)"),
    ("FP16_TO_FP", "(fpcast:T:f16 $0)"),
    ("FP_TO_FP16 A::FP_TO_FP16", "(fpcast:f16:F $0)"),
    ("A::BFE_U32 ubfe", "(and (srl $0, $1), (sub (shl 1, $2), 1))"),
    ("A::BFE_I32 sbfe", "(select (eq (and $2, 31), 0), 0, (sra (shl (sra $0, $1), (sub 0, $2)), (sub 0, $2)))"),
    ("A::BFI", "(or (and $0, $1), (and (not $0), $2))"),
    ("A::BFM", "(shl (sub (shl 1, $0), 1), $1)"),
    ("A::PERM perm", "(perm $0, $1, $2)"),
    ("alignbyte", "(fshr $0, $1, (shl $2, 3))"),
    ("A::FFBH_U32", "(select (eq $0, 0), -1, (ctlz $0))"),
    ("A::FFBL_B32", "(select (eq $0, 0), -1, (cttz $0))"),
    ("A::FFBH_I32 sffbh", "(select (or (eq $0, 0), (eq $0, -1)), -1, (ctlz (select (slt $0, 0), (not $0), $0)))"),
    ("A::MUL_U24 mul_u24", "(mul (zext:iW (trunc:i24 $0)), (zext:iW (trunc:i24 $1)))"),
    ("A::MUL_I24 mul_i24", "(mul (sext:iW (trunc:i24 $0)), (sext:iW (trunc:i24 $1)))"),
    ("A::MAD_U24", "(add (mul (zext:iW (trunc:i24 $0)), (zext:iW (trunc:i24 $1))), $2)"),
    ("A::MAD_I24", "(add (mul (sext:iW (trunc:i24 $0)), (sext:iW (trunc:i24 $1))), $2)"),
    ("A::MULHI_U24 mulhi_u24", "(mulhu (zext:iW (trunc:i24 $0)), (zext:iW (trunc:i24 $1)))"),
    ("A::MULHI_I24 mulhi_i24", "(mulhs (sext:iW (trunc:i24 $0)), (sext:iW (trunc:i24 $1)))"),
    ("A::SMED3", "(smax (smin $0, $1), (smin (smax $0, $1), $2))"),
    ("A::UMED3", "(umax (umin $0, $1), (umin (umax $0, $1), $2))"),
    ("A::CVT_PK_U16_U32 cvt_pk_u16", "(concat (trunc:i16 (umin $1, 0xffff)), (trunc:i16 (umin $0, 0xffff)))"),
    ("A::CVT_PK_I16_I32 cvt_pk_i16",
     "(concat (trunc:i16 (smax (smin $1, 0x7fff), -32768)), (trunc:i16 (smax (smin $0, 0x7fff), -32768)))"),
    ("A::FMUL_LEGACY fmul_legacy", "(select (or (feq:F $0, 0), (feq:F $1, 0)), 0, (fmul:F $0, $1))"),
];

#[rustfmt::skip]
const WITH_POISON: [(&str, &str, &str); 4] = [
    ("CTLZ_ZERO_UNDEF CTLZ_ZERO_POISON", "(ctlz $0)", "(eq $0, 0)"),
    ("CTTZ_ZERO_UNDEF CTTZ_ZERO_POISON", "(cttz $0)", "(eq $0, 0)"),
    ("FP_TO_SINT", "(fp_to_sint_sat:iW:F $0)",
     "(or (isnan:F $0), (ne (sext:i64 (fp_to_sint_sat:iW:F $0)), (fp_to_sint_sat:i64:F $0)))"),
    ("FP_TO_UINT", "(fp_to_uint_sat:iW:F $0)",
     "(or (isnan:F $0), (ne (zext:i64 (fp_to_uint_sat:iW:F $0)), (fp_to_sint_sat:i64:F $0)))"),
];

/// The nodes whose meaning depends on the mode.
pub const MODAL: [&str; 3] = ["FMINNUM_IEEE", "FMAXNUM_IEEE", "A::CLAMP"];

pub const IS_SIGNALLING: &str = "(and (isnan:F $0), (eq (and $0, QUIET), 0))";

/// A minimum or maximum in which an operand stands in for the other where `replaces` holds of it and its rival.
fn extremum(name: &str, [a, b]: [&str; 2], replaces: impl Fn(&str, &str) -> String) -> String {
    let operation = if name.contains("MIN") { "fminnum" } else { "fmaxnum" };
    format!("({operation}:F (select {}, {b}, {a}), (select {}, {a}, {b}))", replaces(b, a), replaces(a, b))
}

fn only_nan(nan: &str, number: &str) -> String {
    format!("(and (isnan:F {nan}), (not (isnan:F {number})))")
}

/// The index of the bit of a class mask that stands for the operand.
fn class_index() -> String {
    let rank = "(select (eq (fabs $0), 0), 0, (select (ult (fabs $0), NORMAL), 1, (select (eq (fabs $0), INF), 3, 2)))";
    let of_nan = "(select (eq (and $0, QUIET), 0), 0, 1)";
    format!("(select (isnan:F $0), {of_nan}, (select (slt $0, 0), (sub 5, {rank}), (add {rank}, 6)))")
}

/// The exponent or the fraction of `frexp`. A denormal is scaled up first, which gives zero in a mode that flushes it.
fn frexp(wants_exponent: bool) -> String {
    let (is_small, digits) = ("(ult (fabs $0), NORMAL)", "(cttz NORMAL)");
    let scaled = format!("(select {is_small}, (fmul:F $0, (add ONE, (shl {digits}, {digits}))), $0)");
    let is_special = format!("(or (eq (fabs {scaled}), 0), (uge (fabs $0), INF))");
    if !wants_exponent {
        return format!("(select {is_special}, (fmul:F $0, ONE), (or (and {scaled}, (not INF)), (sub ONE, NORMAL)))");
    }
    let exponent = format!("(sub (srl (fabs {scaled}), {digits}), (sub (srl ONE, {digits}), 1))");
    format!("(select {is_special}, 0, (sub {exponent}, (select {is_small}, {digits}, 0)))")
}

fn part(operand: u32, width: u32, index: u32, extension: &str, to: u32) -> String {
    format!("({extension}:i{to} (field:i{width}:{} ${operand}))", width * index)
}

fn sum(terms: impl Iterator<Item = String>) -> String {
    terms.reduce(|a, b| format!("(add {a}, {b})")).unwrap_or_default()
}

fn absolute_differences(width: u32, skips_zeros: bool) -> String {
    sum((0..32 / width).map(|index| {
        let [a, b] = [0, 1].map(|operand| part(operand, width, index, "zext", 32));
        let difference = format!("(sub (umax {a}, {b}), (umin {a}, {b}))");
        if skips_zeros { format!("(select (eq {b}, 0), 0, {difference})") } else { difference }
    }))
}

/// `factor` gives one element of the first or the second vector, in that many bits.
fn dot_product(
    count: u32,
    is_signed: bool,
    [addend, clamp]: [u32; 2],
    factor: impl Fn(u32, u32, u32) -> String,
) -> String {
    let products =
        |to| sum((0..count).map(|index| format!("(mul {}, {})", factor(0, index, to), factor(1, index, to))));
    let saturated = match is_signed {
        true => format!("(smax (smin (add {}, (sext:i64 ${addend})), 0x7fffffff), -2147483648)", products(64)),
        false => format!("(umin (add {}, (zext:i64 ${addend})), 0xffffffff)", products(64)),
    };
    format!("(select ${clamp}, (trunc:i32 {saturated}), (add {}, ${addend}))", products(32))
}

fn of_intrinsic(name: &str) -> Option<String> {
    let packed = |each: &dyn Fn(u32) -> String| format!("(concat {}, {})", each(1), each(0));
    if let Some((sign, count)) = name.split_once("dot").filter(|(sign, _)| is_among(sign, "u s su")) {
        let count = count.parse().ok().filter(|count| [2, 4, 8].contains(count))?;
        let element = |operand, index, extension, to| part(operand, 32 / count, index, extension, to);
        return Some(match sign {
            "su" => dot_product(count, true, [4, 5], |side, index, to| {
                let [signed, unsigned] = ["sext", "zext"].map(|extension| element(2 * side + 1, index, extension, to));
                format!("(select ${}, {signed}, {unsigned})", 2 * side)
            }),
            _ => dot_product(count, sign == "s", [2, 3], |side, index, to| {
                element(side, index, if sign == "s" { "sext" } else { "zext" }, to)
            }),
        });
    }
    Some(match name {
        "sad_u8" => format!("(add {}, $2)", absolute_differences(8, false)),
        "sad_u16" => format!("(add {}, $2)", absolute_differences(16, false)),
        "sad_hi_u8" => format!("(add (shl {}, 16), $2)", absolute_differences(8, false)),
        "msad_u8" => format!("(add {}, $2)", absolute_differences(8, true)),
        "lerp" => {
            let mean = |index| {
                let [a, b, c] = [0, 1, 2].map(|operand| part(operand, 8, index, "zext", 32));
                format!("(field:i8:1 (add (add {a}, {b}), (and {c}, 1)))")
            };
            packed(&|half| packed(&|byte| mean(2 * half + byte)))
        }
        "ashr_pk_i8_i32" => packed(&|index| format!("(trunc:i8 (smax (smin (sra ${index}, $2), 127), -128))")),
        "ashr_pk_u8_i32" => packed(&|index| format!("(trunc:i8 (smax (smin (sra ${index}, $2), 255), 0))")),
        "bitop3" => {
            let literal = |row: u32, input: u32| {
                if row >> (2 - input) & 1 == 1 { format!("${input}") } else { format!("(not ${input})") }
            };
            let minterm = |row| format!("(and (and {}, {}), {})", literal(row, 0), literal(row, 1), literal(row, 2));
            let rows = (0..8).map(|row| format!("(select (field:i1:{row} $3), {}, 0)", minterm(row)));
            rows.reduce(|a, b| format!("(or {a}, {b})"))?
        }
        _ => return None,
    })
}

fn exact(name: &str, mode: Mode) -> Option<String> {
    let lower = name.to_lowercase();
    let operands = |count: usize| (0..count).map(|index| format!("${index}")).join(", ");
    let arity = match name {
        "FSHL" | "FSHR" | "FMA" => 3,
        _ if is_among(name, "CTPOP CTLZ CTTZ BITREVERSE FNEG FABS FFLOOR FCEIL FTRUNC FROUNDEVEN FRINT") => 1,
        _ => 2,
    };
    Some(match name {
        _ if is_among(name, ALIKE) => format!("({lower} {})", operands(arity)),
        _ if is_among(name, ALIKE_ON_FLOATS) => format!("({lower}:F {})", operands(arity)),
        "FMINIMUM" | "FMAXIMUM" => extremum(name, ["$0", "$1"], only_nan),
        "FMINIMUMNUM" | "FMAXIMUMNUM" => extremum(name, ["$0", "$1"], |number, nan| only_nan(nan, number)),
        // Outside IEEE mode no instruction tells a signalling NaN, and LLVM makes these nodes only of quiet operands.
        "FMINNUM_IEEE" | "FMAXNUM_IEEE" if !mode.ieee => format!("({}:F $0, $1)", &lower[..7]),
        "FMINNUM_IEEE" | "FMAXNUM_IEEE" => extremum(name, ["$0", "$1"], |nan, number| {
            format!("(and {}, (not (isnan:F {number})))", IS_SIGNALLING.replace("$0", nan))
        }),
        "A::SMIN3" | "A::SMAX3" | "A::UMIN3" | "A::UMAX3" => format!("({0} ({0} $0, $1), $2)", &lower[3..7]),
        "A::FMIN3" | "A::FMAX3" => format!("({0}num:F ({0}num:F $0, $1), $2)", &lower[3..7]),
        "A::FMINIMUM3" | "A::FMAXIMUM3" => extremum(name, [&extremum(name, ["$0", "$1"], only_nan), "$2"], only_nan),
        "A::CLAMP" => {
            let of_number = "(select (flt:F 0, $0), (fminnum:F $0, ONE), 0)";
            if mode.dx10_clamp {
                of_number.into()
            } else {
                format!("(select (isnan:F $0), (fmul:F $0, ONE), {of_number})")
            }
        }
        "A::FRACT" | "fract" => {
            let difference = "(fsub:F $0, (ffloor:F $0))";
            format!("(select (feq:F {difference}, ONE), (sub ONE, 1), {difference})")
        }
        "frexp_mant" => frexp(false),
        "frexp_exp" => frexp(true),
        "A::FP_CLASS" | "IS_FPCLASS" | "class" => format!("(trunc:i1 (srl $1, {}))", class_index()),
        _ => match name.strip_prefix("A::CVT_F32_UBYTE").and_then(|byte| byte.parse().ok()) {
            Some(byte @ 0..4) => format!("(uint_to_fp:f32 {})", part(0, 8, byte, "zext", 32)),
            _ => {
                EXACT.iter().find(|(names, _)| is_among(name, names)).map(|row| row.1.into()).or(of_intrinsic(name))?
            }
        },
    })
}

/// An intrinsic's name has no `int_amdgcn_`.
pub fn meaning(name: &str, mode: Mode) -> Option<Meaning> {
    match WITH_POISON.iter().find(|(names, ..)| is_among(name, names)) {
        Some(&(_, value, poison)) => Some(Meaning { value: value.into(), poison }),
        None => exact(name, mode).map(|value| Meaning { value, poison: NEVER }),
    }
}

/// A comparison of integers or of floats. `None` for a code that SelectionDAG never gives to that kind of operands.
pub fn comparison(code: &str, is_float: bool) -> Option<Meaning> {
    let code = code.strip_prefix("SET")?.to_lowercase();
    if !is_float {
        let name = if is_among(&code, "ueq une") { &code[1..] } else { &code };
        let is_known = is_among(name, "eq ne lt le gt ge ult ule ugt uge");
        return is_known.then(|| Meaning { value: format!("(set{name} $0, $1)"), poison: NEVER });
    }
    let unordered = "(or (isnan:F $0), (isnan:F $1))";
    let relation = match &code[code.len().saturating_sub(2)..] {
        "eq" => "(feq:F $0, $1)",
        "ne" => "(or (flt:F $0, $1), (flt:F $1, $0))",
        "lt" => "(flt:F $0, $1)",
        "gt" => "(flt:F $1, $0)",
        "le" => "(or (flt:F $0, $1), (feq:F $0, $1))",
        "ge" => "(or (flt:F $1, $0), (feq:F $0, $1))",
        "uo" => return Some(Meaning { value: unordered.into(), poison: NEVER }),
        "o" => return Some(Meaning { value: format!("(not {unordered})"), poison: NEVER }),
        _ => return None,
    };
    let value = if code.starts_with('u') { format!("(or {relation}, {unordered})") } else { relation.into() };
    // A code of two letters leaves open what a NaN gives.
    Some(Meaning { value, poison: if code.len() == 2 { unordered } else { NEVER } })
}
