//! The same meanings on terms, where no address or mask is known.

use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_isa::{Fault, LaneAccess, Line, Register, Space, Statement, SymbolicWave, Target, WaveMemory, WaveState};

/// The accesses of lane 3. Memory holds zeros.
#[derive(Default)]
struct Recorder<'p>(Vec<LaneAccess<Term<'p>>>);

impl<'p> WaveMemory<'p> for Recorder<'p> {
    fn load(&mut self, line: u32, access: LaneAccess<Term<'p>>, words: &mut [Term<'p>]) -> Result<(), Fault> {
        words.fill(access.address.constant(32, 0));
        self.store(line, access, words)
    }

    fn store(&mut self, _: u32, access: LaneAccess<Term<'p>>, _: &[Term<'p>]) -> Result<(), Fault> {
        self.0.extend((access.lane == Some(3)).then_some(access));
        Ok(())
    }

    fn update(
        &mut self,
        line: u32,
        access: LaneAccess<Term<'p>>,
        operation: &dyn Fn(Term<'p>) -> Term<'p>,
    ) -> Result<Term<'p>, Fault> {
        let old = access.address.constant(8 * access.size, 0);
        self.store(line, access, &[operation(old)]).map(|()| old)
    }
}

fn run<'p>(pool: &'p Pool, wave: &mut SymbolicWave<'p, Recorder<'p>>, text: &str) -> Vec<LaneAccess<Term<'p>>> {
    let line = Line { number: 1, statement: Statement::read(text, wave.target()).unwrap() };
    wave.run(&line, pool.constant(64, 0)).unwrap_or_else(|fault| panic!("{text}: {fault}"));
    std::mem::take(&mut wave.memory.0)
}

#[test]
fn an_unknown_flat_pointer_may_reach_each_memory() {
    let pool = Pool::new(Level::Canonical);
    let mut wave = SymbolicWave::new(&pool, &Target::new("gfx1030", "").unwrap(), 0xf0, Recorder::default());
    let (active, old) = (wave.scalar(Register::EXEC).bit(3), wave.vector(Register::vector(2), 3));
    let accesses = run(&pool, &mut wave, "flat_load_ushort v2, v[0:1]");
    // The two bytes of scratch may lie in two words.
    let expected = [(Space::Global, 2), (Space::Shared, 2), (Space::Global, 1), (Space::Global, 1)];
    assert_eq!(Vec::from_iter(accesses.iter().map(|access| (access.space, access.size))), expected);
    assert_eq!(wave.vector(Register::vector(2), 3), active.select(old.of(0), old));
    assert_eq!(run(&pool, &mut wave, "global_atomic_fmax v2, v0, v1, s[0:1] glc")[0].enabled, active);
}

#[test]
fn a_buffer_needs_only_its_flags_to_be_known() {
    let pool = Pool::new(Level::Canonical);
    let mut wave = SymbolicWave::new(&pool, &Target::new("gfx1100", "").unwrap(), 0xf0, Recorder::default());
    wave.set_scalar(Register::scalar(1), pool.variable("high", 16, Role::Input).zext(32));
    wave.set_scalar(Register::scalar(3), pool.constant(32, 0x3001_6fac));
    let accesses = run(&pool, &mut wave, "buffer_store_b64 v[2:3], v0, s[0:3], s4 offen");
    assert!(accesses.len() == 2 && accesses[0].enabled != accesses[1].enabled);
}
