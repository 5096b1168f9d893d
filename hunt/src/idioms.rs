//! The shapes that instruction selectors match, and so can get wrong. An idiom gives `None` for a type that it
//! does not suit.

use crate::builder::{Builder, int, like, width_of};
use lanesmith_bits::Format;
use lanesmith_ir::{Scalar, Type};

pub type Idiom = fn(&mut Builder, &Type) -> Option<String>;

pub const THEMES: &[&[Idiom]] = &[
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
];

pub const CONDITIONS: &[Idiom] = &[comparison, comparison, comparison, logic, float_comparison];

pub const FLOATS: &[Idiom] =
    &[float_sign, float_sign, float_sign, float_arithmetic, to_float, to_float, float_resize, float_choice];

fn two(b: &mut Builder, ty: &Type, operations: &str) -> Option<String> {
    let (x, y) = (b.value(ty), b.value(ty));
    Some(b.binary(operations, ty, &x, &y))
}

fn merge(b: &mut Builder, ty: &Type) -> Option<String> {
    let [x, y] =
        [(); 2].map(|()| if b.chance(60) { b.pick(&[byte_shift, byte_shift, byte_mask])(b, ty) } else { None });
    let [x, y] = [x, y].map(|part| part.unwrap_or_else(|| b.value(ty)));
    Some(b.binary("or or or or xor add and", ty, &x, &y))
}

fn byte_shift(b: &mut Builder, ty: &Type) -> Option<String> {
    let bytes = Some(width_of(ty) / 8).filter(|bytes| *bytes > 1)?;
    let (x, amount) = (b.value(ty), b.constant(ty, |random| (8 * random.u32(1..bytes)).into()));
    Some(b.binary("shl shl lshr ashr", ty, &x, &amount))
}

fn byte_mask(b: &mut Builder, ty: &Type) -> Option<String> {
    let bytes = |random: &mut fastrand::Rng| (0..8).fold(0, |mask, _| mask << 8 | if random.bool() { 0xff } else { 0 });
    let (x, mask) = (b.value(ty), b.constant(ty, bytes));
    Some(b.binary("and and and or xor", ty, &x, &mask))
}

fn resize(b: &mut Builder, ty: &Type) -> Option<String> {
    let width = Some(b.pick(&[8, 16, 16, 32, 32, 64]))
        .filter(|width| *width != width_of(ty) && width * ty.count() as u32 <= 128)?;
    let other = like(ty, Scalar::Int(width));
    let x = b.value(&other);
    Some(b.cast(if width > width_of(ty) { "trunc" } else { "zext sext" }, &other, &x, ty))
}

fn swap_or_rotate(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, width) = (b.value(ty), width_of(ty));
    if width > 8 && b.chance(40) {
        return Some(b.call("bswap bswap bswap bitreverse", ty, &[&x]));
    }
    let (y, step) = (if b.chance(40) { x.clone() } else { b.value(ty) }, b.pick(&[1, 8, 8]));
    let amount =
        if b.chance(15) { b.value(ty) } else { b.constant(ty, |random| (step * random.u32(..=width / step)).into()) };
    Some(b.call("fshl fshr", ty, &[&x, &y, &amount]))
}

/// Through a vector: an element of one, or one that is shuffled or has an element replaced.
fn lanes(b: &mut Builder, ty: &Type) -> Option<String> {
    let (Type::Scalar(scalar), count) = (ty, b.pick(&[2, 4])) else {
        let whole = Some(width_of(ty) * ty.count() as u32).filter(|width| matches!(width, 16 | 32 | 64)).map(int)?;
        let x = b.value(&whole);
        return Some(b.cast("bitcast", &whole, &x, ty));
    };
    let index = b.random.u32(..count);
    if scalar.width() * count <= 64 && b.chance(40) {
        let vector = Type::Vector(count, *scalar);
        let x = b.value(&vector);
        return Some(b.emit(ty, format!("extractelement {vector} {x}, i32 {index}")));
    }
    let part = Some(scalar.width() / count).filter(|width| *width >= 8)?;
    let vector = Type::Vector(count, Scalar::Int(part));
    let x = b.value(&vector);
    let text = if b.chance(50) {
        let mask: Vec<_> = (0..count).map(|_| format!("i32 {}", b.random.u32(..2 * count))).collect();
        format!(
            "shufflevector {vector} {x}, {vector} {}, <{count} x i32> <{}>",
            b.value_or_edge(&vector),
            mask.join(", ")
        )
    } else {
        format!("insertelement {vector} {x}, i{part} {}, i32 {index}", b.value_or_edge(&int(part)))
    };
    let changed = b.emit(&vector, text);
    Some(b.cast("bitcast", &vector, &changed, ty))
}

fn permute(b: &mut Builder, ty: &Type) -> Option<String> {
    (*ty == int(32)).then(|| {
        let selector = b.constant(ty, |random| (0..4).fold(0, |selector, _| selector << 8 | random.i128(0..14)));
        let (x, y) = (b.value(ty), b.value(ty));
        b.call("amdgcn.perm! amdgcn.perm! amdgcn.alignbyte!", ty, &[&x, &y, &selector])
    })
}

/// A value of about as many bits as a narrow instruction takes.
fn narrowed(b: &mut Builder, ty: &Type, is_signed: bool) -> String {
    let width = width_of(ty);
    let bits = b.pick(&[4, 7, 8, 8, 8, 9, 12, 15, 16, 16, 17, 23, 24, 24, 25, 31, 32, 32, 33]);
    let bits = if bits < width { bits } else { width / 2 };
    if bits.is_power_of_two() && bits >= 8 && b.chance(40) {
        let own = like(ty, Scalar::Int(bits));
        let x = b.value(&own);
        return b.cast(if is_signed { "sext" } else { "zext" }, &own, &x, ty);
    }
    let (mut x, rest) = (b.value(ty), b.number(ty, width - bits));
    match (is_signed, b.chance(50)) {
        (false, true) => {
            let mask = b.number(ty, (1i128 << bits) - 1);
            return b.binary("and", ty, &x, &mask);
        }
        (true, true) => x = b.binary("shl", ty, &x, &rest),
        _ => {}
    }
    b.binary(if is_signed { "ashr" } else { "lshr" }, ty, &x, &rest)
}

fn narrow(b: &mut Builder, ty: &Type) -> Option<String> {
    let is_signed = b.chance(70);
    Some(narrowed(b, ty, is_signed))
}

/// Mostly of the same signedness.
fn factors(b: &mut Builder, ty: &Type) -> [String; 2] {
    let (is_signed, is_mixed) = (b.chance(50), b.chance(15));
    [narrowed(b, ty, is_signed), if b.chance(20) { b.edge(ty) } else { narrowed(b, ty, is_signed != is_mixed) }]
}

fn any_shift(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, amount) = (b.value(ty), b.constant(ty, |random| random.u32(1..width_of(ty)).into()));
    Some(b.binary("shl lshr ashr ashr", ty, &x, &amount))
}

fn variable_shift(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, mut amount) = (b.value_or_edge(ty), b.value(ty));
    if b.chance(80) {
        let (width, shift) = (width_of(ty), b.pick(&[0, 0, 1]));
        let (mask, half) = (b.number(ty, (width >> shift) - 1), b.number(ty, width / 2));
        amount = b.binary("and", ty, &amount, &mask);
        amount = if b.chance(25) { b.binary("or xor", ty, &amount, &half) } else { amount };
    }
    Some(b.binary("shl lshr ashr", ty, &x, &amount))
}

fn by_sign(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, zero) = (b.value(ty), b.number(ty, 0));
    Some(match b.random.u32(..3) {
        0 => b.call("abs", ty, &[&x, "i1 false"]),
        1 => b.binary("sub", ty, &zero, &x),
        _ => {
            let (is_negative, y) = (b.compare("slt sgt sle", ty, &x, &zero), b.value_or_edge(ty));
            b.select(&is_negative, ty, &y, &x)
        }
    })
}

fn field(b: &mut Builder, ty: &Type) -> Option<String> {
    (*ty == int(32)).then(|| {
        let [offset, width] = [(); 2].map(|()| (b.pick(&[1, 8]) * b.random.u32(..32) % 32).to_string());
        let x = b.value(ty);
        b.call("amdgcn.ubfe amdgcn.sbfe", ty, &[&x, &offset, &width])
    })
}

fn count(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, flag) = (b.value(ty), b.pick(&["i1 false", "i1 false", "i1 true"]));
    Some(if b.chance(25) { b.call("ctpop", ty, &[&x]) } else { b.call("ctlz cttz", ty, &[&x, flag]) })
}

fn product(b: &mut Builder, ty: &Type) -> Option<String> {
    let [x, y] = factors(b, ty);
    let product = b.binary("mul", ty, &x, &y);
    let addend = b.chance(50).then(|| b.value_or_edge(ty));
    Some(addend.map_or(product.clone(), |addend| b.binary("add add sub @uadd.sat @sadd.sat", ty, &product, &addend)))
}

fn high_product(b: &mut Builder, ty: &Type) -> Option<String> {
    let wide = Some(like(ty, Scalar::Int(2 * width_of(ty)))).filter(|wide| width_of(wide) * ty.count() as u32 <= 64)?;
    let ([x, y], amount) = (factors(b, &wide), b.number(&wide, width_of(ty)));
    let product = b.binary("mul", &wide, &x, &y);
    let high = b.binary("lshr ashr", &wide, &product, &amount);
    Some(b.cast("trunc", &wide, &high, ty))
}

/// Products of the bytes or halves of two words, summed.
fn dot_product(b: &mut Builder, ty: &Type) -> Option<String> {
    let (word, part) =
        (Some(int(32)).filter(|_| matches!(ty, Type::Scalar(Scalar::Int(16 | 32))))?, b.pick(&[8, 8, 16]));
    let (sources, extension) = ([b.value(&word), b.value(&word)], b.pick(&["zext", "sext", "zext sext"]));
    let mut total = b.value_or_edge(ty);
    for lane in 0..b.random.u32(2..=32 / part) {
        let [x, y] = sources.each_ref().map(|source| {
            let lane = if b.chance(80) { lane } else { b.random.u32(..32 / part) };
            let moved = b.binary("lshr lshr ashr", &word, source, &(lane * part).to_string());
            let own = b.cast("trunc", &word, &moved, &int(part));
            b.cast(extension, &int(part), &own, ty)
        });
        let product = b.binary("mul", ty, &x, &y);
        total = b.binary("add", ty, &product, &total);
    }
    Some(total)
}

/// Seldom, since right code for it is not proved in the time that there is.
fn quotient(b: &mut Builder, ty: &Type) -> Option<String> {
    (ty.count() == 1 && b.chance(25)).then(|| {
        let [x, y] = factors(b, ty);
        b.binary("sdiv sdiv udiv srem urem", ty, &x, &y)
    })
}

fn sum(b: &mut Builder, ty: &Type) -> Option<String> {
    two(b, ty, "add sub")
}

fn with_carry(b: &mut Builder, ty: &Type) -> Option<String> {
    let condition = like(ty, Scalar::Int(1));
    let (x, flag) = (b.value_or_edge(ty), b.value(&condition));
    let carry = b.cast("zext sext", &condition, &flag, ty);
    Some(b.binary("add add sub sub and or", ty, &x, &carry))
}

fn overflow(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, y, condition) = (b.value(ty), b.value_or_edge(ty), like(ty, Scalar::Int(1)));
    let (name, pair) = (
        b.pick(&["uadd", "uadd", "usub", "usub", "sadd", "ssub"]),
        Type::Struct { fields: [ty.clone(), condition.clone()].into(), packed: false },
    );
    let both =
        b.emit(&pair, format!("call {pair} @llvm.{name}.with.overflow.{}({ty} {x}, {ty} {y})", Builder::suffix(ty)));
    let [total, flag] =
        [(ty, 0), (&condition, 1)].map(|(ty, index)| b.emit(ty, format!("extractvalue {pair} {both}, {index}")));
    let other = if b.chance(50) { total } else { b.value(ty) };
    Some(if b.chance(30) {
        let limit = b.edge(ty);
        b.select(&flag, ty, &limit, &other)
    } else {
        let carry = b.cast("zext sext", &condition, &flag, ty);
        b.binary("add sub", ty, &other, &carry)
    })
}

fn saturated(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, y) = (b.value(ty), b.value_or_edge(ty));
    Some(b.call("uadd.sat usub.sat sadd.sat ssub.sat", ty, &[&x, &y]))
}

fn choice(b: &mut Builder, ty: &Type) -> Option<String> {
    let (condition, x, y) = (b.value(&like(ty, Scalar::Int(1))), b.value_or_edge(ty), b.value_or_edge(ty));
    Some(b.select(&condition, ty, &x, &y))
}

fn logic(b: &mut Builder, ty: &Type) -> Option<String> {
    two(b, ty, "and or xor")
}

fn complement(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, ones) = (b.value(ty), b.number(ty, -1));
    Some(b.binary("xor", ty, &x, &ones))
}

/// Each step combines the last with any that came before.
fn shared_logic(b: &mut Builder, ty: &Type) -> Option<String> {
    let mut terms: Vec<_> = (0..3).map(|_| b.value(ty)).collect();
    for _ in 0..b.random.u32(3..7) {
        let (last, other) = (terms[terms.len() - 1].clone(), b.pick(&terms[..terms.len() - 1]));
        let ones = b.number(ty, -1);
        let [x, y] = if b.chance(50) { [&last, &other] } else { [&other, &last] };
        terms.push(if b.chance(20) { b.binary("xor", ty, &last, &ones) } else { b.binary("and or xor", ty, x, y) });
    }
    terms.pop()
}

fn clamp(b: &mut Builder, ty: &Type) -> Option<String> {
    let names = b.pick(&["smin smax", "smin smax", "umin umax", "smin smax umin umax"]);
    let mut x = b.value(ty);
    for _ in 0..b.random.u32(1..=3) {
        let bound = if b.chance(75) { b.edge(ty) } else { b.value(ty) };
        x = b.call(names, ty, &[&x, &bound]);
    }
    Some(x)
}

fn with_constant(b: &mut Builder, ty: &Type) -> Option<String> {
    let (x, edge) = (b.value(ty), b.edge(ty));
    Some(if b.chance(10) { b.binary("sub", ty, &edge, &x) } else { b.binary("add and or xor mul", ty, &x, &edge) })
}

/// An integer type with the shape of `ty`.
fn any_integer(b: &mut Builder, ty: &Type) -> Type {
    like(ty, Scalar::Int(if ty.count() == 1 { b.pick(&[8, 16, 32, 32, 32, 64]) } else { b.pick(&[8, 16, 16, 32]) }))
}

fn any_float(b: &mut Builder, ty: &Type) -> Type {
    like(ty, Scalar::Float(b.pick(&[Format::F16, Format::F32, Format::F32])))
}

fn comparison(b: &mut Builder, ty: &Type) -> Option<String> {
    let own = any_integer(b, ty);
    let (x, y) = (b.value(&own), if b.chance(50) { b.edge(&own) } else { b.value(&own) });
    Some(b.compare("eq ne ult ule ugt uge slt sle sgt sge", &own, &x, &y))
}

fn float_comparison(b: &mut Builder, ty: &Type) -> Option<String> {
    let own = any_float(b, ty);
    let (x, y) = (b.value(&own), b.value(&own));
    Some(b.compare("olt ole oeq one ult uge une uno", &own, &x, &y))
}

fn from_float(b: &mut Builder, ty: &Type) -> Option<String> {
    let (own, operations) =
        match [Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.width() == width_of(ty)) {
            Some(format) if b.chance(80) => (like(ty, Scalar::Float(format)), "bitcast"),
            _ => (Some(any_float(b, ty)).filter(|_| width_of(ty) < 64)?, "fptosi fptoui"),
        };
    let x = b.computed(&own);
    Some(b.cast(operations, &own, &x, ty))
}

fn to_float(b: &mut Builder, ty: &Type) -> Option<String> {
    let (own, operations) = match b.chance(65) {
        true => (like(ty, Scalar::Int(width_of(ty))), "bitcast"),
        false => (Some(any_integer(b, ty)).filter(|own| width_of(own) < 64)?, "sitofp uitofp"),
    };
    let x = b.value(&own);
    Some(b.cast(operations, &own, &x, ty))
}

fn float_sign(b: &mut Builder, ty: &Type) -> Option<String> {
    let x = b.value(ty);
    Some(match b.random.u32(..3) {
        0 => b.emit(ty, format!("fneg {ty} {x}")),
        1 => b.call("fabs", ty, &[&x]),
        _ => {
            let sign = b.value(ty);
            b.call("copysign", ty, &[&x, &sign])
        }
    })
}

fn float_arithmetic(b: &mut Builder, ty: &Type) -> Option<String> {
    two(b, ty, "fadd fsub fmul")
}

fn float_resize(b: &mut Builder, ty: &Type) -> Option<String> {
    let own = Some(any_float(b, ty)).filter(|own| own != ty)?;
    let x = b.value(&own);
    Some(b.cast(if width_of(&own) < width_of(ty) { "fpext" } else { "fptrunc" }, &own, &x, ty))
}

fn float_choice(b: &mut Builder, ty: &Type) -> Option<String> {
    let (condition, x, y) = (b.value(&like(ty, Scalar::Int(1))), b.value(ty), b.value(ty));
    Some(b.select(&condition, ty, &x, &y))
}
