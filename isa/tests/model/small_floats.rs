//! The rows that widen small floats, on every pattern: their values against the host's arithmetic, and what stays open.

use lanesmith_bits::{Bv, Format, Minifloat};
use lanesmith_isa::{Features, FloatUnit, Form, Opcode, Signals, Target, Traits};

fn source_format(opcode: &Opcode, target: &Target) -> Minifloat {
    let named = [("_fp8", Minifloat::Fp8), ("_bf8", Minifloat::Bf8), ("_fp4", Minifloat::Fp4)];
    let (_, format) = named.into_iter().find(|(name, _)| opcode.spelling(target).ends_with(name)).unwrap();
    if target.name() == "gfx942" { format.fnuz() } else { format }
}

/// The nominal element, and whether the manual of the model fixes it.
fn expected(from: Minifloat, pattern: u128, exponent: i32, to: Format, target: &Target) -> (u128, bool) {
    let value = f64::from(f32::from_bits(from.decode(Bv::new(from.width(), pattern)).bits.bits() as u32));
    if value.is_nan() || exponent == 255 {
        return (to.nan() | 1 << (to.width() - 1), target.has(Features::GFX12));
    }
    let bits = to.encode(value * 2f64.powi(exponent - 127));
    let is_normal = (1 << to.fraction_width()..to.infinity()).contains(&(bits % (1 << (to.width() - 1))));
    (bits, exponent != 0 && (is_normal || value == 0.0 || value.is_infinite()))
}

fn compare(opcode: &'static Opcode, exponent: i32, target: &Target) {
    let (row, form, unit) = (&opcode.row, Form::plain(opcode, target), opcode.mode(target));
    let (from, ty) = (source_format(opcode, target), row.result.unwrap());
    let (to, count) = (ty.format().unwrap(), 1 + u32::from(ty.is_packed()));
    let has_bug = target.name() == "gfx942" && count == 1 && !row.is(Traits::ONLY_SDWA);
    for pattern in 0..1 << from.width() {
        // The sign and the fraction of a scale do not count.
        let (first, scale) = (pattern << from.width() | pattern, (exponent as u128) << 23 | 0x8040_0001);
        let sources = [first | 0xa5a5_0000, scale, 0].map(|bits| Bv::new(32, bits));
        let run = |free: u128, unit: FloatUnit| {
            let signals = Signals { sources, flag: Bv::new(1, 0), old: Bv::new(32, 0), free: Bv::new(64, free) };
            form.evaluate(signals, unit).value.bits()
        };
        let (element, is_fixed) = expected(from, pattern, exponent, to, target);
        let nominal = (0..count).map(|index| element << (index * to.width())).sum::<u128>();
        let case = (opcode, target.name(), pattern, exponent);
        assert_eq!(run(0, FloatUnit { nominal: true, ..unit }), nominal, "{case:x?}");
        let (clear, free) = (run(0, unit), 0xfedc_ba98_7654_3211);
        match is_fixed && !has_bug {
            true => assert_eq!([clear, run(free, unit)], [nominal; 2], "{case:x?}"),
            false => assert_eq!(run(free, unit) ^ clear, free % (1 << ty.width()), "{case:x?} is not wholly open"),
        }
    }
}

#[test]
fn a_widened_element_is_exact_or_wholly_open() {
    for target in ["gfx942", "gfx950", "gfx1200"].map(|name| Target::new(name, "").unwrap()) {
        let widens = |opcode: &&Opcode| opcode.row.small_source.is_some() && opcode.exists_on(&target);
        for opcode in Opcode::all().iter().filter(widens) {
            let exponents: &[i32] =
                if opcode.row.sources.len() == 1 { &[127] } else { &[0, 1, 9, 108, 116, 127, 136, 248, 254, 255] };
            exponents.iter().for_each(|&exponent| compare(opcode, exponent, &target));
        }
    }
}
