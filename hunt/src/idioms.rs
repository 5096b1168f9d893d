//! The shapes that instruction selectors match, and so can get wrong.

use crate::generator::{Generator, Idioms};
use lanesmith_bits::Format;
use lanesmith_ir::program::Opcode::*;
use lanesmith_ir::program::Predicate::*;
use lanesmith_ir::program::{Opcode, Operand};
use lanesmith_ir::{Scalar, Type};

pub static IDIOMS: Idioms = Idioms {
    themes: &[
        // Byte moves.
        &[merge, merge, merge, byte_shift, byte_shift, byte_mask, resize, swap_or_rotate, lanes, permute],
        // Sign bits.
        &[narrow, narrow, any_shift, resize, merge, by_sign, field, from_float, sum, count],
        // Narrow multiplies.
        &[product, product, high_product, dot_product, quotient, sum, resize],
        // Carries.
        &[sum, with_carry, with_carry, overflow, saturated, resize, choice],
        // Shared boolean terms.
        &[logic, logic, logic, shared_logic, shared_logic, complement, choice],
        // Boundary constants.
        &[clamp, clamp, with_constant, choice, count, resize, any_shift, variable_shift, swap_or_rotate, field],
    ],
    conditions: &[comparison, comparison, comparison, logic, float_comparison],
    floats: &[float_sign, float_sign, float_sign, float_arithmetic, to_float, to_float, float_resize, float_choice],
};

fn truth(is_set: bool) -> Operand {
    Operand::integer(&Type::int(1), is_set)
}

fn two(g: &mut Generator, ty: &Type, opcodes: &[Opcode]) -> Option<Operand> {
    let (x, y) = (g.value(ty), g.value(ty));
    Some(g.binary(opcodes, &x, &y))
}

fn merge(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let [x, y] =
        [(); 2].map(|()| if g.chance(60) { g.pick(&[byte_shift, byte_shift, byte_mask])(g, ty) } else { None });
    let [x, y] = [x, y].map(|part| part.unwrap_or_else(|| g.value(ty)));
    Some(g.binary(&[Or, Or, Or, Or, Xor, Add, And], &x, &y))
}

fn byte_shift(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let bytes = Some(ty.element_width() / 8).filter(|bytes| *bytes > 1)?;
    let (x, amount) = (g.value(ty), g.constant(ty, |random| (8 * random.u32(1..bytes)).into()));
    Some(g.binary(&[Shl, Shl, LShr, AShr], &x, &amount))
}

fn byte_mask(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let bytes = |random: &mut fastrand::Rng| (0..8).fold(0, |mask, _| mask << 8 | if random.bool() { 0xff } else { 0 });
    let (x, mask) = (g.value(ty), g.constant(ty, bytes));
    Some(g.binary(&[And, And, And, Or, Xor], &x, &mask))
}

fn resize(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let width = Some(g.pick(&[8, 16, 16, 32, 32, 64]))
        .filter(|width| *width != ty.element_width() && width * ty.count() as u32 <= 128)?;
    let other = ty.with_scalar(Scalar::Int(width));
    let x = g.value(&other);
    Some(g.cast(if width > ty.element_width() { &[Trunc] } else { &[ZExt, SExt] }, &x, ty))
}

fn swap_or_rotate(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, width) = (g.value(ty), ty.element_width());
    if width > 8 && g.chance(40) {
        return Some(g.call(&["bswap", "bswap", "bswap", "bitreverse"], &[&x]));
    }
    let (y, step) = (if g.chance(40) { x.clone() } else { g.value(ty) }, g.pick(&[1, 8, 8]));
    let amount =
        if g.chance(15) { g.value(ty) } else { g.constant(ty, |random| (step * random.u32(..=width / step)).into()) };
    Some(g.call(&["fshl", "fshr"], &[&x, &y, &amount]))
}

/// A value that passes through a vector: an element is extracted or replaced, or the vector is shuffled.
fn lanes(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (Type::Scalar(scalar), count) = (ty, g.pick(&[2, 4])) else {
        let whole = Some(ty.element_width() * ty.count() as u32)
            .filter(|width| matches!(width, 16 | 32 | 64))
            .map(Type::int)?;
        let x = g.value(&whole);
        return Some(g.cast(&[BitCast], &x, ty));
    };
    let index = g.random.u32(..count);
    if scalar.width() * count <= 64 && g.chance(40) {
        let x = g.value(&Type::Vector(count, *scalar));
        return Some(g.ir.extract_lane(&x, index));
    }
    let part = Some(scalar.width() / count).filter(|width| *width >= 8)?;
    let x = g.value(&Type::Vector(count, Scalar::Int(part)));
    let changed = if g.chance(50) {
        let mask: Vec<_> = (0..count).map(|_| Some(g.random.u32(..2 * count))).collect();
        let y = g.value_or_edge(&x.ty);
        g.ir.shuffle(&x, &y, mask)
    } else {
        let element = g.value_or_edge(&Type::int(part));
        g.ir.insert_lane(&x, &element, index)
    };
    Some(g.cast(&[BitCast], &changed, ty))
}

fn permute(g: &mut Generator, ty: &Type) -> Option<Operand> {
    (*ty == Type::int(32)).then(|| {
        let selector = g.constant(ty, |random| (0..4).fold(0, |selector, _| selector << 8 | random.i128(0..14)));
        let (x, y) = (g.value(ty), g.value(ty));
        let name = g.pick(&["amdgcn.perm", "amdgcn.perm", "amdgcn.alignbyte"]);
        g.ir.intrinsic(name, &[], ty, &[&x, &y, &selector])
    })
}

/// A value of about as many bits as a narrow instruction takes.
fn narrowed(g: &mut Generator, ty: &Type, is_signed: bool) -> Operand {
    let width = ty.element_width();
    let bits = g.pick(&[4, 7, 8, 8, 8, 9, 12, 15, 16, 16, 17, 23, 24, 24, 25, 31, 32, 32, 33]);
    let bits = if bits < width { bits } else { width / 2 };
    if bits.is_power_of_two() && bits >= 8 && g.chance(40) {
        let x = g.value(&ty.with_scalar(Scalar::Int(bits)));
        return g.cast(&[Opcode::extension(is_signed)], &x, ty);
    }
    let (mut x, rest) = (g.value(ty), g.number(ty, width - bits));
    match (is_signed, g.chance(50)) {
        (false, true) => {
            let mask = g.number(ty, (1i128 << bits) - 1);
            return g.binary(&[And], &x, &mask);
        }
        (true, true) => x = g.binary(&[Shl], &x, &rest),
        _ => {}
    }
    g.binary(&[if is_signed { AShr } else { LShr }], &x, &rest)
}

fn narrow(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let is_signed = g.chance(70);
    Some(narrowed(g, ty, is_signed))
}

/// Two narrow factors, which mostly have the same signedness.
fn factors(g: &mut Generator, ty: &Type) -> [Operand; 2] {
    let (is_signed, is_mixed) = (g.chance(50), g.chance(15));
    [narrowed(g, ty, is_signed), if g.chance(20) { g.edge(ty) } else { narrowed(g, ty, is_signed != is_mixed) }]
}

fn any_shift(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, amount) = (g.value(ty), g.constant(ty, |random| random.u32(1..ty.element_width()).into()));
    Some(g.binary(&[Shl, LShr, AShr, AShr], &x, &amount))
}

fn variable_shift(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, mut amount) = (g.value_or_edge(ty), g.value(ty));
    if g.chance(80) {
        let (width, shift) = (ty.element_width(), g.pick(&[0, 0, 1]));
        let (mask, half) = (g.number(ty, (width >> shift) - 1), g.number(ty, width / 2));
        amount = g.binary(&[And], &amount, &mask);
        amount = if g.chance(25) { g.binary(&[Or, Xor], &amount, &half) } else { amount };
    }
    Some(g.binary(&[Shl, LShr, AShr], &x, &amount))
}

fn by_sign(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, zero) = (g.value(ty), g.number(ty, 0));
    Some(match g.random.u32(..3) {
        0 => g.call(&["abs"], &[&x, &truth(false)]),
        1 => g.binary(&[Sub], &zero, &x),
        _ => {
            let (is_negative, y) = (g.compare(&[Slt, Sgt, Sle], &x, &zero), g.value_or_edge(ty));
            g.select(&is_negative, &y, &x)
        }
    })
}

fn field(g: &mut Generator, ty: &Type) -> Option<Operand> {
    (*ty == Type::int(32)).then(|| {
        let [offset, width] = [(); 2].map(|()| Operand::integer(ty, g.pick(&[1, 8]) * g.random.u32(..32) % 32));
        let x = g.value(ty);
        g.call(&["amdgcn.ubfe", "amdgcn.sbfe"], &[&x, &offset, &width])
    })
}

fn count(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, flag) = (g.value(ty), truth(g.pick(&[false, false, true])));
    Some(if g.chance(25) { g.call(&["ctpop"], &[&x]) } else { g.call(&["ctlz", "cttz"], &[&x, &flag]) })
}

fn product(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let [x, y] = factors(g, ty);
    let product = g.binary(&[Mul], &x, &y);
    let Some(addend) = g.chance(50).then(|| g.value_or_edge(ty)) else { return Some(product) };
    Some(match g.random.usize(..5) {
        0 | 1 => g.with_any_flags(Add, &product, &addend),
        2 => g.with_any_flags(Sub, &product, &addend),
        3 => g.call(&["uadd.sat"], &[&product, &addend]),
        _ => g.call(&["sadd.sat"], &[&product, &addend]),
    })
}

fn high_product(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let wide = Some(ty.with_scalar(Scalar::Int(2 * ty.element_width())))
        .filter(|wide| wide.element_width() * ty.count() as u32 <= 64)?;
    let ([x, y], amount) = (factors(g, &wide), g.number(&wide, ty.element_width()));
    let product = g.binary(&[Mul], &x, &y);
    let high = g.binary(&[LShr, AShr], &product, &amount);
    Some(g.cast(&[Trunc], &high, ty))
}

/// Products of the bytes or halves of two words, summed.
fn dot_product(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (word, part) =
        (Some(Type::int(32)).filter(|_| matches!(ty, Type::Scalar(Scalar::Int(16 | 32))))?, g.pick(&[8, 8, 16]));
    let (sources, extension) = ([g.value(&word), g.value(&word)], g.pick::<&[_]>(&[&[ZExt], &[SExt], &[ZExt, SExt]]));
    let mut total = g.value_or_edge(ty);
    for lane in 0..g.random.u32(2..=32 / part) {
        let [x, y] = sources.each_ref().map(|source| {
            let lane = if g.chance(80) { lane } else { g.random.u32(..32 / part) };
            let moved = g.binary(&[LShr, LShr, AShr], source, &Operand::integer(&word, lane * part));
            let factor = g.cast(&[Trunc], &moved, &Type::int(part));
            g.cast(extension, &factor, ty)
        });
        let product = g.binary(&[Mul], &x, &y);
        total = g.binary(&[Add], &product, &total);
    }
    Some(total)
}

/// A division is drawn seldom, since even right code for it is not proved in time.
fn quotient(g: &mut Generator, ty: &Type) -> Option<Operand> {
    (ty.count() == 1 && g.chance(25)).then(|| {
        let [x, y] = factors(g, ty);
        g.binary(&[SDiv, SDiv, UDiv, SRem, URem], &x, &y)
    })
}

fn sum(g: &mut Generator, ty: &Type) -> Option<Operand> {
    two(g, ty, &[Add, Sub])
}

fn with_carry(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let condition = ty.with_scalar(Scalar::Int(1));
    let (x, flag) = (g.value_or_edge(ty), g.value(&condition));
    let carry = g.cast(&[ZExt, SExt], &flag, ty);
    Some(g.binary(&[Add, Add, Sub, Sub, And, Or], &x, &carry))
}

fn overflow(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, y, condition) = (g.value(ty), g.value_or_edge(ty), ty.with_scalar(Scalar::Int(1)));
    let name = format!("{}.with.overflow", g.pick(&["uadd", "uadd", "usub", "usub", "sadd", "ssub"]));
    let both = g.ir.intrinsic(&name, &[ty], &Type::of_fields([ty.clone(), condition]), &[&x, &y]);
    let [total, flag] = [0, 1].map(|index| g.ir.extract_member(&both, index));
    let other = if g.chance(50) { total } else { g.value(ty) };
    Some(if g.chance(30) {
        let limit = g.edge(ty);
        g.select(&flag, &limit, &other)
    } else {
        let carry = g.cast(&[ZExt, SExt], &flag, ty);
        g.binary(&[Add, Sub], &other, &carry)
    })
}

fn saturated(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, y) = (g.value(ty), g.value_or_edge(ty));
    Some(g.call(&["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"], &[&x, &y]))
}

fn choice(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (condition, x, y) = (g.value(&ty.with_scalar(Scalar::Int(1))), g.value_or_edge(ty), g.value_or_edge(ty));
    Some(g.select(&condition, &x, &y))
}

fn logic(g: &mut Generator, ty: &Type) -> Option<Operand> {
    two(g, ty, &[And, Or, Xor])
}

fn complement(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, ones) = (g.value(ty), g.number(ty, -1));
    Some(g.binary(&[Xor], &x, &ones))
}

/// A chain of logic in which each step combines the last result with an earlier one.
fn shared_logic(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let mut terms: Vec<_> = (0..3).map(|_| g.value(ty)).collect();
    for _ in 0..g.random.u32(3..7) {
        let (last, other) = (terms[terms.len() - 1].clone(), g.pick(&terms[..terms.len() - 1]));
        let ones = g.number(ty, -1);
        let [x, y] = if g.chance(50) { [&last, &other] } else { [&other, &last] };
        terms.push(if g.chance(20) { g.binary(&[Xor], &last, &ones) } else { g.binary(&[And, Or, Xor], x, y) });
    }
    terms.pop()
}

fn clamp(g: &mut Generator, ty: &Type) -> Option<Operand> {
    const EXTREMES: [&str; 4] = ["smin", "smax", "umin", "umax"];
    let names = g.pick(&[&EXTREMES[..2], &EXTREMES[..2], &EXTREMES[2..], &EXTREMES[..]]);
    let mut x = g.value(ty);
    for _ in 0..g.random.u32(1..=3) {
        let bound = if g.chance(75) { g.edge(ty) } else { g.value(ty) };
        x = g.call(names, &[&x, &bound]);
    }
    Some(x)
}

fn with_constant(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (x, edge) = (g.value(ty), g.edge(ty));
    Some(if g.chance(10) { g.binary(&[Sub], &edge, &x) } else { g.binary(&[Add, And, Or, Xor, Mul], &x, &edge) })
}

/// An integer type with the shape of `ty`.
fn any_integer(g: &mut Generator, ty: &Type) -> Type {
    ty.with_scalar(Scalar::Int(if ty.count() == 1 {
        g.pick(&[8, 16, 32, 32, 32, 64])
    } else {
        g.pick(&[8, 16, 16, 32])
    }))
}

fn any_float(g: &mut Generator, ty: &Type) -> Type {
    ty.with_scalar(Scalar::Float(g.pick(&[Format::F16, Format::F32, Format::F32])))
}

fn comparison(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let source = any_integer(g, ty);
    let (x, y) = (g.value(&source), if g.chance(50) { g.edge(&source) } else { g.value(&source) });
    Some(g.compare(&[Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge], &x, &y))
}

fn float_comparison(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let source = any_float(g, ty);
    let (x, y) = (g.value(&source), g.value(&source));
    Some(g.compare(&[Olt, Ole, Oeq, One, Ult, Uge, Une, Uno], &x, &y))
}

fn from_float(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (source, opcodes): (_, &[_]) =
        match [Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.width() == ty.element_width()) {
            Some(format) if g.chance(80) => (ty.with_scalar(Scalar::Float(format)), &[BitCast]),
            _ => (Some(any_float(g, ty)).filter(|_| ty.element_width() < 64)?, &[FpToSi, FpToUi]),
        };
    let x = g.computed(&source);
    Some(g.cast(opcodes, &x, ty))
}

fn to_float(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (source, opcodes): (_, &[_]) = match g.chance(65) {
        true => (ty.with_scalar(Scalar::Int(ty.element_width())), &[BitCast]),
        false => (Some(any_integer(g, ty)).filter(|source| source.element_width() < 64)?, &[SiToFp, UiToFp]),
    };
    let x = g.value(&source);
    Some(g.cast(opcodes, &x, ty))
}

fn float_sign(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let x = g.value(ty);
    Some(match g.random.u32(..3) {
        0 => g.ir.apply(FNeg, &[&x]),
        1 => g.call(&["fabs"], &[&x]),
        _ => {
            let sign = g.value(ty);
            g.call(&["copysign"], &[&x, &sign])
        }
    })
}

fn float_arithmetic(g: &mut Generator, ty: &Type) -> Option<Operand> {
    two(g, ty, &[FAdd, FSub, FMul])
}

fn float_resize(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let source = Some(any_float(g, ty)).filter(|source| source != ty)?;
    let x = g.value(&source);
    Some(g.cast(&[if source.element_width() < ty.element_width() { FpExt } else { FpTrunc }], &x, ty))
}

fn float_choice(g: &mut Generator, ty: &Type) -> Option<Operand> {
    let (condition, x, y) = (g.value(&ty.with_scalar(Scalar::Int(1))), g.value(ty), g.value(ty));
    Some(g.select(&condition, &x, &y))
}
