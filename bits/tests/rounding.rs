//! Directed rounding and the small formats, against LLVM's APFloat and against their tables of values.

use lanesmith_bits::*;
use rustc_apfloat::ieee::{Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float as _, FloatConvert, Round};

const DIRECTIONS: [(Rounding, Round); 4] = [
    (Rounding::Down, Round::TowardNegative),
    (Rounding::Up, Round::TowardPositive),
    (Rounding::TowardZero, Round::TowardZero),
    (Rounding::NearestEven, Round::NearestTiesToEven),
];

fn compare<F: rustc_apfloat::Float>(format: Format)
where
    Double: FloatConvert<F>,
{
    let mut sampler = Sampler::new(3);
    for (rounding, round) in DIRECTIONS.into_iter().cycle().take(20_000) {
        let [a, b, c] = [(); 3].map(|()| format.of(Bv::new(format.width(), sampler.value(format.width()))));
        let [x, y, z] = [a, b, c].map(|value| F::from_bits(value.bits.bits()));
        let (integer, wide) = (Bv::new(32, sampler.value(32)), Bv::new(64, sampler.value(64)));
        let power = Bv::new(32, sampler.uniform(12)) - Bv::new(32, 2048);
        let power = power.ashr(power.of(sampler.below(10).into()));
        let cases = [
            (Exact::sum(a, b, rounding), x.add_r(y, round).value),
            (Exact::product(a, b), x.mul_r(y, round).value),
            (Exact::fused(a, b, c, rounding), x.mul_add_r(y, z, round).value),
            (Exact::of(a).scaled(power), x.scalbn_r(power.signed() as i32, round)),
            (Exact::integer(integer, true), F::from_i128_r(integer.signed(), round).value),
            (Exact::of(Format::F64.of(wide)), Double::from_bits(wide.bits()).convert_r(round, &mut false).value),
        ];
        for (index, (exact, expected)) in cases.into_iter().enumerate() {
            let expected = if expected.is_nan() { format.nan() } else { expected.to_bits() };
            let found = exact.rounded(format, rounding).bits.bits();
            assert_eq!(found, expected, "case {index}, {rounding:?}: {a:?} {b:?} {c:?} {power:?} {integer:?} {wide:?}");
        }
    }
}

#[test]
fn exact_values_round_as_apfloat_does() {
    compare::<Half>(Format::F16);
    compare::<Single>(Format::F32);
    compare::<Double>(Format::F64);
}

fn value(format: Minifloat, pattern: u128) -> f32 {
    f32::from_bits(format.decode(Bv::new(format.width(), pattern)).bits.bits() as u32)
}

#[test]
fn small_formats_have_their_published_values() {
    fn widened<F: FloatConvert<Single>>(pattern: u128) -> u32 {
        let single: Single = F::from_bits(pattern).convert(&mut false).value;
        if single.is_nan() { f32::NAN.to_bits() } else { single.to_bits() as u32 }
    }
    for pattern in 0..256 {
        assert_eq!(value(Minifloat::Fp8, pattern).to_bits(), widened::<Float8E4M3FN>(pattern));
        assert_eq!(value(Minifloat::Bf8, pattern).to_bits(), widened::<Float8E5M2>(pattern));
    }
    let ranges = [
        (Minifloat::Fp8Fnuz, 1.0 / 1024.0, 240.0),
        (Minifloat::Bf8Fnuz, 1.0 / 131_072.0, 57344.0),
        (Minifloat::Fp6, 0.125, 7.5),
        (Minifloat::Bf6, 0.0625, 28.0),
        (Minifloat::Fp4, 0.5, 6.0),
    ];
    for (format, least, most) in ranges {
        assert_eq!((value(format, 1), value(format, ones(format.width()))), (least, -most), "{format:?}");
    }
    assert!(value(Minifloat::Fp8Fnuz, 0x80).is_nan());
    let scale = |bits| Minifloat::decode_scale(Bv::new(8, bits)).bits.bits();
    assert_eq!([0, 127, 255].map(scale), [0x40_0000, 0x3f80_0000, Format::F32.nan()]);
}

#[test]
fn small_formats_round_to_a_neighbour() {
    use Minifloat::*;
    for format in [Fp8, Bf8, Fp8Fnuz, Bf8Fnuz, Fp6, Bf6, Fp4] {
        let encode = |value: f32, random: Option<u128>| {
            let eighth = Format::F32.of(Bv::new(32, (value / 8.0).to_bits().into()));
            let (pattern, overflowed) = format.encode(eighth, Bv::new(32, 3), random.map(|bits| Bv::new(32, bits)));
            (!overflowed.is_set()).then_some(pattern.bits())
        };
        let largest = format.saturated(Bv::new(1, 0)).bits();
        for below in 0..largest {
            let middle = value(format, below).midpoint(value(format, below + 1));
            let nearest = [value(format, below), middle * 0.9999, middle, middle * 1.0001].map(|x| encode(x, None));
            assert_eq!(nearest, [below, below, below + below % 2, below + 1].map(Some), "{format:?}");
            let stochastic = [0x7fff_ffff, 0x8000_0000].map(|random| encode(middle, Some(random)));
            assert_eq!(stochastic, [below, below + 1].map(Some), "{format:?}");
        }
        assert_eq!(encode(value(format, largest) * 1.5, None), None);
    }
}
