//! Checks each Hacker's Delight function against a plain statement of its purpose.

use lanesmith_bits::{Level, Pool, Sampler};
use lanesmith_ir::Module;
use lanesmith_isa::Target;
use lanesmith_search_bench::meaning;

const TEXT: &str = include_str!("../../../examples/hackers-delight.ll");

fn run(problem: usize, arguments: &[u32]) -> u32 {
    let (module, pool) = (Module::read(TEXT).unwrap(), Pool::new(Level::Constant));
    let definition = &module.definitions[problem - 1];
    assert_eq!((module.definitions.len(), &definition.name), (25, &format!("p{problem}")));
    let arguments: Vec<_> = arguments.iter().map(|&bits| pool.constant(32, bits.into())).collect();
    let result =
        meaning::of_ir(definition.procedure.as_ref().unwrap(), &arguments, &Target::new("gfx900", "").unwrap())
            .unwrap();
    assert!(result.poison.is_constant(0));
    result.bits.value().unwrap().bits() as u32
}

#[test]
fn known_values() {
    let cases: [(usize, &[u32], u32); 18] = [
        (1, &[0b0101_1000], 0b0101_0000),
        (2, &[0b0011_1111], 0),
        (2, &[0b1010_0111], 0b1010_0000),
        (3, &[0b0101_1000], 0b0000_1000),
        (4, &[0b0101_1000], 0b0000_1111),
        (5, &[0b0101_1000], 0b0101_1111),
        (6, &[0b1010_0111], 0b1010_1111),
        (7, &[0b1010_0111], 0b0000_1000),
        (8, &[0b0101_1000], 0b0000_0111),
        (17, &[0b0101_1000], 0b0100_0000),
        (19, &[0x1234_5678, 0xff, 16], 0x1278_5634),
        (20, &[0b0_1111_0000], 0b1_0000_0111),
        (20, &[0b0101], 0b0110),
        (21, &[11, 11, 22, 44], 22),
        (21, &[22, 11, 22, 44], 44),
        (21, &[44, 11, 22, 44], 11),
        (23, &[0xff00_1307], 0x0800_0303),
        (24, &[0], 0),
    ];
    for (problem, arguments, expected) in cases {
        assert_eq!(run(problem, arguments), expected, "p{problem} of {arguments:x?}");
    }
}

#[test]
fn agreement_with_rust() {
    let mut sampler = Sampler::new(3);
    for _ in 0..50 {
        let [x, y] = [(); 2].map(|()| sampler.value(32) as u32);
        let (sum, product) = (u64::from(x) + u64::from(y), u64::from(x) * u64::from(y));
        let expected = [
            (9, x.cast_signed().unsigned_abs()),
            (10, (x.leading_zeros() == y.leading_zeros()).into()),
            (11, (x.leading_zeros() < y.leading_zeros()).into()),
            (12, (x.leading_zeros() <= y.leading_zeros()).into()),
            (13, x.cast_signed().signum().cast_unsigned()),
            (14, (sum / 2) as u32),
            (15, sum.div_ceil(2) as u32),
            (16, x.max(y)),
            (18, x.is_power_of_two().into()),
            (22, x.count_ones() % 2),
            (23, u32::from_le_bytes(x.to_le_bytes().map(|byte| byte.count_ones() as u8))),
            (24, x.checked_next_power_of_two().filter(|_| x != 0).unwrap_or(0)),
            (25, (product >> 32) as u32),
        ];
        for (problem, value) in expected {
            assert_eq!(run(problem, &[x, y]), value, "p{problem} of {x:#x} and {y:#x}");
        }
    }
}
