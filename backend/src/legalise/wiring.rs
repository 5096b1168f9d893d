//! Fields and concatenations become shifts and masks. Each bit is traced to the word that provides
//! it, and bits that travel together share one shift and one mask.

use super::{Legal, Legaliser};
use lanesmith_bits::{Op, Role, Term, Word, ones};

/// Bits of a provider, placed in the word that is being built.
#[derive(Clone, Copy)]
struct Run<'w> {
    /// A condition, or a 16- or 32-bit word.
    provider: Term<'w>,
    from: u32,
    width: u32,
    /// How many copies of the top bit follow.
    copies: u32,
    at: u32,
}

#[derive(Default)]
struct Trace<'w> {
    runs: Vec<Run<'w>>,
    constant: u128,
    /// The bits that matter.
    cared: u128,
}

impl Run<'_> {
    fn mask(&self) -> u128 {
        ones(self.width + self.copies) << self.at
    }
}

impl<'s, 'w> Legaliser<'s, 'w> {
    /// `term` in the low bits of a word of `width` bits.
    pub(super) fn wired(&mut self, term: Term<'s>, width: u32) -> Legal<Term<'w>> {
        if width == 64 {
            if !is_wiring(term) && term.width() > 32 {
                return Ok(self.operation(term)?[0]);
            }
            let low = self.wired(term.low(term.width().min(32)), 32)?;
            let high = if term.width() > 32 { self.wired(term.high(term.width() - 32), 32)? } else { low.of(0) };
            return Ok(high.concat(low));
        }
        let trace = self.trace(term)?;
        let direct = self.assemble(&trace, width);
        if width == 16 {
            let through_word = self.assemble(&trace, 32).low(16);
            // Rules see only the first spelling inside their patterns, so that is the plainer one.
            let plain = trace
                .runs
                .iter()
                .all(|run| run.provider.width() != 32 || run.from / 16 == (run.from + run.width - 1) / 16);
            return Ok(if plain { self.also(direct, through_word) } else { self.also(through_word, direct) });
        }
        let splits = term.width() == 32 && trace.runs.iter().all(|run| run.at >= 16 || run.at + run.width <= 16);
        if !splits || trace.runs.is_empty() {
            return Ok(direct);
        }
        let halves = self.wired(term.high(16), 16)?.concat(self.wired(term.low(16), 16)?);
        let of_halves = trace.runs.iter().all(|run| run.provider.width() == 16 && run.width == 16 && run.copies == 0);
        Ok(if of_halves { self.also(halves, direct) } else { self.also(direct, halves) })
    }

    /// Whether a single bit is set.
    pub(super) fn bit_test(&mut self, bit: Term<'s>) -> Legal<Term<'w>> {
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

    fn trace(&mut self, term: Term<'s>) -> Legal<Trace<'w>> {
        let (mut trace, mut at) = (Trace::default(), 0);
        for piece in term.pieces() {
            let repeated = piece.op() == Op::SignExtend;
            let bits = if repeated { piece.operand(0) } else { piece };
            let before = trace.runs.len();
            self.provide(bits, at, &mut trace)?;
            if repeated {
                trace.cared |= ones(piece.width()) << at;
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
    fn provide(&mut self, bits: Term<'s>, at: u32, trace: &mut Trace<'w>) -> Legal<()> {
        let (source, low) = self.plain_sign(bits).as_field();
        if source.has_role(Role::Choice) {
            // Others may read the same frozen value, so it is one fixed value: zero.
            trace.cared |=
                if source.variable().is_some_and(|own| own.name == "undef") { 0 } else { ones(bits.width()) << at };
            return Ok(());
        }
        trace.cared |= ones(bits.width()) << at;
        if let Some(value) = bits.value() {
            trace.constant |= value.bits() << at;
            return Ok(());
        }
        let homes: Vec<super::Home> = match source.variable() {
            Some(variable) => self
                .homes
                .get(&source)
                .cloned()
                .ok_or(format!("a read of {}, which no register holds", variable.name))?,
            None => {
                let words = self
                    .operation(source)?
                    .into_iter()
                    .flat_map(|limb| if limb.width() == 64 { vec![limb.low(32), limb.high(32)] } else { vec![limb] });
                words
                    .zip((0..).step_by(32))
                    .map(|(register, from)| super::Home { from, width: register.width(), register, at: 0 })
                    .collect()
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
        Ok(())
    }

    fn assemble(&self, trace: &Trace<'w>, width: u32) -> Term<'w> {
        let mut groups: Vec<(Term<'w>, u128)> = Vec::new();
        for run in trace.runs.iter().flat_map(|&run| in_words_of(run, width)) {
            let placed = self.placed(run, width);
            match groups.iter_mut().find(|(own, _)| *own == placed) {
                Some((_, mask)) => *mask |= run.mask(),
                None => groups.push((placed, run.mask())),
            }
        }
        let mut constant = trace.constant;
        let masked = |(placed, mask): (Term<'w>, u128)| {
            let stray = placed.known().most() & trace.cared & !mask;
            // A one that the constant sets anyway does no harm.
            if stray & !trace.constant == 0 {
                constant &= !placed.known().ones;
                return placed;
            }
            match (placed.op(), mask) {
                (Op::Concat, 0xffff) if width == 32 => placed.low(16).zext(32),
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
            16 if run.copies > 0 && run.from == 0 && run.width == 16 && width == 32 => {
                return run.provider.sext(32).shl(number(run.at));
            }
            16 if width == 32 => self.graph.any_extended(run.provider),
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

/// The run with providers no wider than `width`.
fn in_words_of(run: Run, width: u32) -> Vec<Run> {
    if run.provider.width() <= width {
        return vec![run];
    }
    let half = |index: u32| {
        let (start, end) = (run.from.max(16 * index), (run.from + run.width).min(16 * index + 16));
        let copies = if end == run.from + run.width { run.copies } else { 0 };
        (start < end).then(|| Run {
            provider: run.provider.field(16 * index, 16),
            from: start % 16,
            width: end - start,
            copies,
            at: run.at + start - run.from,
        })
    };
    [0, 1].into_iter().filter_map(half).collect()
}

fn is_wiring(term: Term) -> bool {
    matches!(term.op(), Op::Constant | Op::Variable(_) | Op::Extract(_) | Op::Concat | Op::SignExtend)
}
