//! Gives the IR what only the machine knows. A target intrinsic means what its instruction means.

use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Access, Element, Host};
use lanesmith_isa::{Domain, Inputs, Machine, Opcode};

pub(crate) struct MachineHost<'m, 'p> {
    pub machine: &'m mut Machine<'p>,
}

/// The integer intrinsics that are one opcode with its sources in order.
const OPCODES: [(&str, &str); 12] = [
    ("ubfe.i32", "v_bfe_u32"),
    ("sbfe.i32", "v_bfe_i32"),
    ("perm", "v_perm_b32"),
    ("alignbyte", "v_alignbyte_b32"),
    ("lerp", "v_lerp_u8"),
    ("sad.u8", "v_sad_u8"),
    ("sad.hi.u8", "v_sad_hi_u8"),
    ("sad.u16", "v_sad_u16"),
    ("msad.u8", "v_msad_u8"),
    ("sffbh.i32", "v_ffbh_i32"),
    ("cvt.pk.i16", "v_cvt_pk_i16_i32"),
    ("cvt.pk.u16", "v_cvt_pk_u16_u32"),
];

impl<'p> Host<'p> for MachineHost<'_, 'p> {
    fn load(&mut self, _: Access<'p>) -> Result<Vec<Element<Term<'p>>>, String> {
        Err("a load".into())
    }

    fn store(&mut self, _: Access<'p>, _: Vec<Element<Term<'p>>>) -> Result<(), String> {
        Err("a store".into())
    }

    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, String> {
        if let (Some("readfirstlane"), &[value]) = (name.split('.').next(), arguments)
            && value.width() == width
        {
            return Ok(self.machine.wave.in_first_lane(value));
        }
        let opcode =
            OPCODES.iter().find(|(intrinsic, _)| *intrinsic == name).and_then(|(_, opcode)| Opcode::named(opcode));
        let fits = |opcode: &&Opcode| {
            let widths = opcode.row.sources.iter().chain(&opcode.row.result).map(|ty| ty.width());
            widths.eq(arguments.iter().map(|argument| argument.width()).chain([width]))
        };
        let opcode = opcode.filter(fits).ok_or_else(|| format!("the intrinsic @llvm.amdgcn.{name}"))?;
        let sources = [0, 1, 2].map(|index| arguments[index.min(arguments.len() - 1)]);
        let (flag, free) = (sources[0].truth(false), sources[0].constant(64, 0));
        Ok(Term::run(opcode, Inputs { sources, flag, free, clamp: false, parameter: 0, mode: None }).value)
    }
}
