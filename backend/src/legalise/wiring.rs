//! Fields and concatenations become shifts and masks. Each bit is traced to the word that provides
//! it, and bits that travel together share one shift and one mask.

use super::Legaliser;
use super::error::{LegaliseError, Unsupported};
use lanesmith_bits::{Binary, Op, Role, Term, Word, ones};

/// The place of some bits of a source term: `width` bits from bit `from` lie in `register` from bit `at`.
#[derive(Clone, Copy)]
pub(super) struct Home<'w> {
    from: u32,
    width: u32,
    register: Term<'w>,
    at: u32,
}

/// Bits of a provider, placed in the word that is being built.
#[derive(Clone, Copy)]
pub(super) struct Run<'w> {
    /// A condition, or a word of up to 32 bits.
    pub provider: Term<'w>,
    pub from: u32,
    pub width: u32,
    /// How many copies of the top bit follow.
    pub copies: u32,
    pub at: u32,
}

/// The origin of each bit of a word.
#[derive(Default)]
pub(super) struct Trace<'w> {
    pub runs: Vec<Run<'w>>,
    pub constant: u128,
    /// The demanded bits.
    pub demanded: u128,
}

impl Run<'_> {
    fn mask(&self) -> u128 {
        ones(self.width + self.copies) << self.at
    }

    /// Whether it reads one aligned field of this size.
    fn reads_within(&self, size: u32) -> bool {
        self.from / size == (self.from + self.width - 1) / size
    }

    fn lands_within(&self, size: u32) -> bool {
        self.at / size == (self.at + self.width - 1) / size
    }
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    /// Notes that `register` holds the pieces of `content`.
    pub(super) fn add_homes(&mut self, content: Term<'s>, register: Term<'w>) {
        let mut at = 0;
        for piece in content.pieces() {
            let bits = if piece.op() == Op::SignExtend { piece.operand(0) } else { piece };
            let (variable, from) = bits.as_field();
            let homes = self.homes.entry(variable).or_default();
            homes.insert(
                homes.partition_point(|home| home.from <= from),
                Home { from, width: bits.width(), register, at },
            );
            at += piece.width();
        }
    }

    /// `term` in the low bits of a word of `width` bits.
    pub(super) fn wired(&mut self, term: Term<'s>, width: u32) -> Result<Term<'w>, LegaliseError> {
        if let Some(&word) = self.wired.get(&(term, width)) {
            return Ok(word);
        }
        let word = if width == 64 { self.wired_pair(term)? } else { self.wired_word(term, width)? };
        self.wired.insert((term, width), word);
        Ok(word)
    }

    fn wired_pair(&mut self, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        if !is_wiring(term) && term.width() > 32 {
            return Ok(self.operation(term)?[0]);
        }
        let low = self.wired(term.low(term.width().min(32)), 32)?;
        let high = if term.width() > 32 { self.wired(term.high(term.width() - 32), 32)? } else { low.of(0) };
        let Some((op, source, by)) = as_short_shift(term) else { return Ok(high.concat(low)) };
        let shifted = self.value(source)?.binary(op, self.pool.constant(64, by.into()));
        self.add_spelling(shifted.low(32), low);
        self.add_spelling(shifted.high(32), high);
        self.add_spelling(low, shifted.low(32));
        self.add_spelling(high, shifted.high(32));
        Ok(shifted)
    }

    /// Neighbouring words may also be those of one 64-bit shift.
    pub(super) fn shift_pairs(&mut self, words: &[Term<'s>]) -> Result<(), LegaliseError> {
        let pairs = words.windows(2).filter(|pair| pair.iter().all(|word| word.width() == 32 && is_wiring(*word)));
        let shifts = pairs.map(|pair| pair[1].concat(pair[0])).filter(|&both| as_short_shift(both).is_some());
        shifts.into_iter().try_for_each(|both| self.wired(both, 64).map(drop))
    }

    /// A term in a word of up to 32 bits. Inside a pattern rules see only the first spelling, so that is the simplest
    /// one.
    fn wired_word(&mut self, term: Term<'s>, width: u32) -> Result<Term<'w>, LegaliseError> {
        let trace = self.trace(term)?;
        let (runs, is_exact) = (&trace.runs, trace.demanded == ones(width));
        let direct = self.assemble(&trace, width);
        let mut spellings = vec![direct];
        let is_free = matches!(runs[..], [run] if run.provider.as_field().0 == direct.as_field().0);
        if runs.is_empty() || is_free {
            return Ok(direct);
        }
        if width < 32 {
            let widest = runs.iter().map(|run| run.provider.width()).fold(width, u32::max);
            let reads_one_field = runs.iter().all(|run| run.reads_within(width));
            spellings.insert(usize::from(reads_one_field), self.assemble(&trace, widest).low(width));
            spellings.push(self.assemble(&trace, 32).low(width));
        }
        let half = width / 2;
        let is_of = |size| runs.iter().all(|run| run.provider.width() == size && run.width == size && run.copies == 0);
        if width > 8 && term.width() == width && runs.iter().all(|run| run.lands_within(half)) {
            let halves = self.wired(term.high(half), half)?.concat(self.wired(term.low(half), half)?);
            spellings.insert(if is_of(half) || is_of(8) { 0 } else { spellings.len() }, halves);
        }
        if width == 32 && term.width() == 32 && runs.len() > 2 && runs.iter().all(|run| run.lands_within(8)) {
            let bytes = [0, 8, 16, 24]
                .map(|low| self.wired(term.field(low, 8), 8))
                .into_iter()
                .collect::<Result<Vec<_>, LegaliseError>>()?;
            spellings.push(bytes[3].concat(bytes[2]).concat(bytes[1].concat(bytes[0])));
        }
        spellings.splice(..0, extension(&trace, width));
        spellings.extend(self.permuted(&trace).map(|word| word.low(width)));
        if !is_exact {
            let is_one_shift = runs.len() == 1;
            return Ok(if is_one_shift { spellings[0] } else { self.any_of(spellings) });
        }
        Ok(spellings[1..].iter().fold(spellings[0], |first, &other| self.add_spelling(first, other)))
    }

    /// Whether a single bit is set.
    pub(super) fn bit_test(&mut self, bit: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        let trace = self.trace(bit)?;
        let Some(&Run { provider, from, .. }) = trace.runs.first() else {
            return Ok(self.pool.constant(1, trace.constant));
        };
        Ok(match provider.width() {
            1 => provider,
            width if width - from <= provider.sign_bits() => provider.slt(provider.of(0)),
            _ => !(provider & provider.of(1 << from)).is_zero(),
        })
    }

    pub(super) fn trace(&mut self, term: Term<'s>) -> Result<Trace<'w>, LegaliseError> {
        let (mut trace, mut at) = (Trace::default(), 0);
        for piece in term.pieces() {
            let repeated = piece.op() == Op::SignExtend;
            let bits = if repeated { piece.operand(0) } else { piece };
            let before = trace.runs.len();
            self.provide(bits, at, &mut trace)?;
            if repeated {
                trace.demanded |= ones(piece.width()) << at;
                trace.constant |= ((trace.constant >> at & 1) * ones(piece.width())) << at;
                trace.runs[before..].iter_mut().for_each(|run| run.copies = piece.width() - 1);
            }
            if let (Some(previous), Some(&next)) =
                (before.checked_sub(1).map(|last| trace.runs[last]), trace.runs.get(before))
            {
                let (adjacent, top) = (
                    previous.provider == next.provider && previous.at + previous.width + previous.copies == at,
                    previous.from + previous.width,
                );
                if adjacent && next.width == 1 && next.from + 1 == top {
                    trace.runs[before - 1].copies += 1 + trace.runs.remove(before).copies;
                } else if adjacent && previous.copies == 0 && next.from == top {
                    trace.runs.remove(before);
                    trace.runs[before - 1] =
                        Run { width: previous.width + next.width, copies: next.copies, ..previous };
                }
            }
            at += piece.width();
        }
        Ok(trace)
    }

    /// Adds the providers of a field, a variable, a constant or an operation.
    fn provide(&mut self, bits: Term<'s>, at: u32, trace: &mut Trace<'w>) -> Result<(), LegaliseError> {
        let (source, low) = self.sign_before_conversion(bits).as_field();
        if source.has_role(Role::Choice) {
            // A frozen value may have other readers, so it gets one fixed value: zero.
            trace.demanded |= if source.variable().is_some_and(|variable| variable.name == "undef") {
                0
            } else {
                ones(bits.width()) << at
            };
            return Ok(());
        }
        trace.demanded |= ones(bits.width()) << at;
        if let Some(value) = bits.value() {
            trace.constant |= value.bits() << at;
            return Ok(());
        }
        let homes: Vec<Home> = match self.homes.get(&source) {
            Some(homes) => homes.clone(),
            None => {
                let words = self
                    .operation(source)?
                    .into_iter()
                    .flat_map(|limb| if limb.width() == 64 { vec![limb.low(32), limb.high(32)] } else { vec![limb] });
                let home = |(word, from): (Term<'w>, u32)| {
                    // The known bits above a truncated result may save a mask.
                    let register = Some(word.as_field()).filter(|(whole, low)| *low == 0 && whole.width() == 32);
                    Home { from, width: word.width(), register: register.map_or(word, |(whole, _)| whole), at: 0 }
                };
                words.zip((0..).step_by(32)).map(home).collect()
            }
        };
        let mut next = low;
        for home in homes {
            let end = (home.from + home.width).min(low + bits.width());
            if home.from <= next && next < end {
                trace.runs.push(Run {
                    provider: home.register,
                    from: home.at + next - home.from,
                    width: end - next,
                    copies: 0,
                    at: at + next - low,
                });
                next = end;
            }
        }
        if next < low + bits.width() { Err(Unsupported::UnheldBits.into()) } else { Ok(()) }
    }

    fn assemble(&self, trace: &Trace<'w>, width: u32) -> Term<'w> {
        let mut groups: Vec<(Term<'w>, u128)> = Vec::new();
        for run in trace.runs.iter().flat_map(|&run| in_words_of(run, width)) {
            let placed = self.placed(run, width);
            match groups.iter_mut().find(|(known, _)| *known == placed) {
                Some((_, mask)) => *mask |= run.mask(),
                None => groups.push((placed, run.mask())),
            }
        }
        let mut constant = trace.constant;
        let masked = |(placed, mask): (Term<'w>, u128)| {
            let stray = placed.known().most() & trace.demanded & !mask;
            // A stray bit needs no mask where the constant sets that bit anyway.
            if stray & !trace.constant == 0 {
                constant &= !placed.known().ones;
                return placed;
            }
            match (placed.op(), mask) {
                (Op::Concat, 0xff | 0xffff) if mask != ones(width) => placed.low(mask.count_ones()).zext(width),
                _ => placed & placed.constant(width, mask),
            }
        };
        let merged = groups.into_iter().map(masked).reduce(|low, high| low | high);
        let constant = self.pool.constant(width, constant);
        merged.map_or(constant, |merged| merged | constant)
    }

    /// A word that has the run in its place, and anything elsewhere.
    fn placed(&self, run: Run<'w>, width: u32) -> Term<'w> {
        let number = |value: u32| self.pool.constant(width, value.into());
        let word = match run.provider.width() {
            1 => return run.provider.select(self.pool.constant(width, run.mask()), number(0)),
            narrow if narrow < width && run.copies > 0 && run.from == 0 && run.width == narrow => {
                return run.provider.sext(width).shl(number(run.at));
            }
            narrow if narrow < width => self.graph.any_extended(run.provider).low(width),
            _ => run.provider,
        };
        let above = width - run.from - run.width;
        match run.from.checked_sub(run.at) {
            Some(down) if run.copies == 0 => word.lshr(number(down)),
            None if run.copies == 0 => word.shl(number(run.at - run.from)),
            Some(down) if above < word.sign_bits() => word.ashr(number(down)),
            _ if above < word.sign_bits() => word.shl(number(run.at - run.from)),
            _ if run.at <= run.from + above => word.shl(number(above)).ashr(number(run.from + above - run.at)),
            _ => unreachable!("a run that ends above the word"),
        }
    }
}

/// Splits a run so that no provider is wider than `width`.
pub(super) fn in_words_of(run: Run, width: u32) -> impl Iterator<Item = Run> {
    let size = width.min(run.provider.width());
    (run.from / size..=(run.from + run.width - 1) / size).map(move |index| {
        let (start, end) = (run.from.max(size * index), (run.from + run.width).min(size * (index + 1)));
        Run {
            provider: run.provider.field(size * index, size),
            from: start % size,
            width: end - start,
            copies: if end == run.from + run.width { run.copies } else { 0 },
            at: run.at + start - run.from,
        }
    })
}

/// The word as the extension of a byte or a half, if it is one.
fn extension<'w>(trace: &Trace<'w>, width: u32) -> Option<Term<'w>> {
    let &[Run { provider, from, width: size @ (8 | 16), copies, at: 0 }] = &trace.runs[..] else { return None };
    let fills = trace.demanded == ones(width) && trace.constant == 0 && (copies == 0 || size + copies == width);
    (fills && size < width && from % size == 0).then(|| provider.field(from, size).extend(width, copies > 0))
}

/// A 64-bit term as another one shifted by less than a word.
fn as_short_shift(term: Term) -> Option<(Binary, Term, u32)> {
    let field = term.pieces().into_iter().find(|piece| piece.value().is_none())?;
    let (source, by) = (field.as_field().0, 64 - field.width());
    let gives = |op: &Binary| source.binary(*op, source.of(by.into())) == term;
    let op = (source.width() == 64 && (1..32).contains(&by))
        .then(|| [Binary::Shl, Binary::Lshr, Binary::Ashr].into_iter().find(gives))?;
    Some((op?, source, by))
}

fn is_wiring(term: Term) -> bool {
    matches!(term.op(), Op::Constant | Op::Variable(_) | Op::Extract(_) | Op::Concat | Op::SignExtend)
}
