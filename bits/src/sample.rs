//! Seeded test values that favour the edge cases on which programs differ.

use crate::{Bv, Format, Term, Word, ones};

#[derive(Clone)]
pub struct Sampler {
    random: fastrand::Rng,
    /// The problem's constants, near which comparisons change their results.
    hints: Vec<Bv>,
    previous: u128,
}

impl Sampler {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), hints: Vec::new(), previous: 0 }
    }

    /// Also draws values near the constants of these terms.
    pub fn near(mut self, terms: &[Term]) -> Self {
        self.hints.extend(Term::reachable(terms).iter().filter_map(|term| term.value()).filter(|x| x.width() > 3));
        self
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        self.random.u32(..bound)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn uniform(&mut self, width: u32) -> u128 {
        self.random.u128(..) & ones(width)
    }

    pub fn value(&mut self, width: u32) -> u128 {
        let near = i128::from(self.below(3)) - 1;
        let value = match self.below(16) {
            0..3 => self.uniform(width),
            3 => self.below(2 * width + 2).into(),
            4 => near as u128,
            5 => (1u128 << self.below(width)).wrapping_add_signed(near),
            6 => (u128::MAX << self.below(width)).wrapping_add_signed(near),
            7 | 8 => {
                let narrow = 1 + self.below(width);
                Bv::new(narrow, self.uniform(narrow)).extend(width, near < 0).bits()
            }
            9 => self.previous.wrapping_add_signed(near),
            10 | 11 if !self.hints.is_empty() => {
                let hint = self.hints[self.random.usize(..self.hints.len())];
                hint.signed().wrapping_add(near) as u128
            }
            10..13 if matches!(width, 16 | 32 | 64) => self.float(width),
            _ if width >= 16 => self.value(width - width / 2) << (width / 2) | self.value(width / 2),
            _ => self.uniform(width),
        };
        self.previous = value & ones(width);
        self.previous
    }

    fn float(&mut self, width: u32) -> u128 {
        let format = match width {
            16 => self.pick(&[Format::F16, Format::F16, Format::Bf16]),
            32 => Format::F32,
            _ => Format::F64,
        };
        let (bits, largest) = (format.fraction_width(), ones(format.exponent_width()));
        let exponent = match self.below(8) {
            0 => 0,
            1 => largest,
            2 => self.pick(&[1, largest - 1]),
            3 | 4 => (format.bias() as u128 + u128::from(self.below(66))).min(largest),
            _ => format.bias() as u128 + u128::from(self.below(12)) - 3,
        };
        let fraction = match self.below(4) {
            0 => 0,
            1 => self.uniform(bits) << self.below(bits),
            2 => self.pick(&[1, ones(bits)]),
            _ => self.uniform(bits),
        };
        self.uniform(1) << (width - 1) | exponent << bits | fraction & ones(bits)
    }
}
