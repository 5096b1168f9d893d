//! The meaning of each SelectionDAG node, as IR. Flags such as `nuw` are left out, which only makes a proof stricter.

use super::graph::{Output, value_type};
use super::translator::{Translator, Widening};
use crate::program::Opcode::*;
use crate::program::{Detail, Flags, Instruction, Opcode, Operand, Predicate};
use crate::types::{Scalar, Type};
use lanesmith_bits::{Binary, Format};

/// Nodes that are one instruction, with operands of the result's type.
#[rustfmt::skip]
const BINARY: [(&str, Opcode); 18] = [
    ("add", Add), ("ptradd", Add), ("sub", Sub), ("mul", Mul), ("and", And), ("or", Or), ("xor", Xor),
    ("udiv", UDiv), ("sdiv", SDiv), ("urem", URem), ("srem", SRem), ("shl", Shl), ("srl", LShr), ("sra", AShr),
    ("fadd", FAdd), ("fsub", FSub), ("fmul", FMul), ("fdiv", FDiv),
];

#[rustfmt::skip]
const CASTS: [(&str, Opcode); 10] = [
    ("truncate", Trunc), ("zero_extend", ZExt), ("sign_extend", SExt), ("bitcast", BitCast),
    ("fp_extend", FpExt), ("fp_round", FpTrunc), ("sint_to_fp", SiToFp), ("uint_to_fp", UiToFp),
    ("fp_to_sint", FpToSi), ("fp_to_uint", FpToUi),
];

/// Nodes that are one intrinsic, with that many operands of the result's type.
#[rustfmt::skip]
const INTRINSICS: [(&str, &str, usize); 32] = [
    ("smin", "smin", 2), ("smax", "smax", 2), ("umin", "umin", 2), ("umax", "umax", 2),
    ("uaddsat", "uadd.sat", 2), ("usubsat", "usub.sat", 2), ("saddsat", "sadd.sat", 2), ("ssubsat", "ssub.sat", 2),
    ("bswap", "bswap", 1), ("bitreverse", "bitreverse", 1), ("ctpop", "ctpop", 1), ("fshl", "fshl", 3),
    ("fshr", "fshr", 3), ("fabs", "fabs", 1), ("fma", "fma", 3), ("fminnum", "minnum", 2), ("fmaxnum", "maxnum", 2),
    ("fminimum", "minimum", 2), ("fmaximum", "maximum", 2), ("fminimumnum", "minimumnum", 2),
    ("fmaximumnum", "maximumnum", 2), ("ffloor", "floor", 1), ("fceil", "ceil", 1), ("ftrunc", "trunc", 1),
    ("frint", "rint", 1), ("froundeven", "roundeven", 1), ("fcanonicalize", "canonicalize", 1),
    ("BFE_U32", "amdgcn.ubfe", 3), ("BFE_I32", "amdgcn.sbfe", 3), ("FFBH_I32", "amdgcn.sffbh", 1),
    ("FMED3", "amdgcn.fmed3", 3), ("FRACT", "amdgcn.fract", 1),
];

fn lookup(table: &[(&str, Opcode)], name: &str) -> Option<Opcode> {
    table.iter().find(|(node, _)| *node == name).map(|(_, opcode)| *opcode)
}

/// Builds the value of a node. Gives `None` if the node is not modelled.
pub(super) fn meaning(translator: &mut Translator, output: Output, ty: &Type) -> Option<Operand> {
    let node = translator.node(output);
    let (name, operands) = (node.operation.as_str(), node.operands.as_slice());
    if let Some(opcode) = lookup(&BINARY, name) {
        let [a, b] = translator.alike(operands, ty)?;
        return Some(translator.ir.binary(opcode, &a, &b));
    }
    if let Some(opcode) = lookup(&CASTS, name) {
        let [value] = translator.operands(operands)?;
        return Some(translator.ir.cast(opcode, &value, ty));
    }
    if let Some(&(_, intrinsic, count)) = INTRINSICS.iter().find(|(node, ..)| *node == name) {
        translator.dump.type_of(*operands.first()?).is_none_or(|first| first == *ty).then_some(())?;
        let arguments = operands.get(..count)?.iter().map(|&operand| translator.resized(operand, ty));
        let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
        return Some(translator.ir.overloaded(intrinsic, &Vec::from_iter(&arguments)));
    }
    (translator.scalar(name, operands, ty))
        .or_else(|| translator.conversion(name, operands, ty))
        .or_else(|| translator.with_two_results(name, operands, output))
        .or_else(|| translator.vector(name, &node.details, operands, ty))
        .or_else(|| translator.of_target(name, operands, ty))
}

impl Translator<'_> {
    fn operands<const N: usize>(&mut self, operands: &[Output]) -> Option<[Operand; N]> {
        let values = operands.get(..N)?.iter().map(|&operand| self.value(operand, None));
        values.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// An operand of this type. A shift's amount may have another type, and is resized.
    fn resized(&mut self, operand: Output, ty: &Type) -> Option<Operand> {
        if let Some(value) = self.node(operand).integer() {
            return Some(Operand::integer(ty, value));
        }
        let value = self.value(operand, Some(ty))?;
        Some(self.resize(Widening::Zero, &value, ty))
    }

    /// The first operands, all of this type.
    fn alike<const N: usize>(&mut self, operands: &[Output], ty: &Type) -> Option<[Operand; N]> {
        operands.get(..N)?.iter().map(|&operand| self.resized(operand, ty)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn number(&self, operands: &[Output], index: usize) -> Option<u32> {
        self.node(*operands.get(index)?).integer()?.try_into().ok()
    }

    /// The element width of the type that the second operand names.
    fn named_width(&self, operands: &[Output]) -> Option<u32> {
        Some(value_type(&self.node(*operands.get(1)?).details)?.element_width())
    }

    /// The low `width` bits, extended again.
    fn extended_within(&mut self, signed: bool, value: &Operand, width: u32, ty: &Type) -> Operand {
        let low = self.ir.cast(Trunc, value, &value.ty.with_scalar(Scalar::Int(width)));
        self.ir.cast(Opcode::extension(signed), &low, ty)
    }

    fn comparison(&mut self, operands: &[Output], code: Output) -> Option<Operand> {
        let shown = operands.iter().find_map(|&operand| self.dump.type_of(operand))?;
        let (pair, code) = (self.alike::<2>(operands, &shown)?, self.node(code).operation.strip_prefix("set")?);
        let (opcode, flags, predicate) = match (shown.format(), code) {
            (None, "lt" | "le" | "gt" | "ge") => (ICmp, Flags::empty(), Predicate::named(&format!("s{code}"))?),
            (None, _) => (ICmp, Flags::empty(), Predicate::named(code)?),
            (_, "o") => (FCmp, Flags::empty(), Predicate::Ord),
            (_, "uo") => (FCmp, Flags::empty(), Predicate::Uno),
            // A code of two letters does not say what a NaN gives.
            _ if code.len() == 2 => (FCmp, Flags::NNAN, Predicate::named(&format!("o{code}"))?),
            _ => (FCmp, Flags::empty(), Predicate::named(code)?),
        };
        Some(
            self.ir
                .push(Instruction { flags, ..Instruction::of(opcode, pair.into()).with(Detail::Predicate(predicate)) }),
        )
    }

    fn select(&mut self, condition: &Operand, [a, b]: &[Operand; 2]) -> Operand {
        let condition = self.ir.cast(Trunc, condition, &condition.ty.with_scalar(Scalar::Int(1)));
        self.ir.apply(Select, &[&condition, a, b])
    }

    fn high_product(&mut self, signed: bool, [a, b]: &[Operand; 2]) -> Option<Operand> {
        let op = if signed { Binary::SMulHigh } else { Binary::UMulHigh };
        (a.ty.element_width() <= 64).then(|| self.ir.word_binary(op, a, b))
    }

    fn scalar(&mut self, name: &str, operands: &[Output], ty: &Type) -> Option<Operand> {
        Some(match name {
            "AssertAlign" | "AssertNoFPClass" => self.resized(*operands.first()?, ty)?,
            "freeze" | "fneg" => self
                .alike(operands, ty)
                .map(|[value]| self.ir.apply(if name == "fneg" { FNeg } else { Freeze }, &[&value]))?,
            "rotl" | "rotr" => {
                let [value, amount] = self.alike(operands, ty)?;
                self.ir.overloaded(if name == "rotl" { "fshl" } else { "fshr" }, &[&value, &value, &amount])
            }
            "abs" | "ctlz" | "cttz" | "ctlz_zero_undef" | "cttz_zero_undef" | "ctlz_zero_poison"
            | "cttz_zero_poison" => {
                let ([value], stem) = (self.alike(operands, ty)?, name.split('_').next()?);
                self.ir.overloaded(stem, &[&value, &Operand::integer(&Type::int(1), stem != name)])
            }
            "abds" | "abdu" => {
                let ([a, b], sign) = (self.alike(operands, ty)?, &name[3..]);
                let [most, least] = ["max", "min"].map(|end| self.ir.overloaded(&format!("{sign}{end}"), &[&a, &b]));
                self.ir.binary(Sub, &most, &least)
            }
            "mulhu" | "mulhs" => {
                let factors = self.alike(operands, ty)?;
                self.high_product(name == "mulhs", &factors)?
            }
            "setcc" => {
                let condition = self.comparison(operands.get(..2)?, *operands.get(2)?)?;
                self.ir.cast(Opcode::extension(ty.count() > 1), &condition, ty)
            }
            "select" | "vselect" => {
                let condition = self.value(*operands.first()?, Some(&Type::int(1)))?;
                let arms = self.alike(&operands[1..], ty)?;
                self.select(&condition, &arms)
            }
            "select_cc" => {
                let condition = self.comparison(operands.get(..2)?, *operands.get(4)?)?;
                let arms = self.alike(&operands[2..], ty)?;
                self.select(&condition, &arms)
            }
            "fcopysign" => {
                let [magnitude, sign] = self.operands(operands)?;
                let width = sign.ty.element_width();
                let bits = self.ir.cast(BitCast, &sign, &sign.ty.with_scalar(Scalar::Int(width)));
                let filled = self.ir.binary_with(AShr, &bits, i128::from(width) - 1);
                let filled = self.resize(Widening::Sign, &filled, &ty.with_scalar(Scalar::Int(ty.element_width())));
                let sign = self.ir.cast(BitCast, &filled, ty);
                self.ir.intrinsic("copysign", &[ty], ty, &[&magnitude, &sign])
            }
            "fldexp" => {
                let [value, exponent] = self.operands(operands)?;
                self.ir.intrinsic("ldexp", &[ty, &exponent.ty], ty, &[&value, &exponent])
            }
            _ => return None,
        })
    }

    fn conversion(&mut self, name: &str, operands: &[Output], ty: &Type) -> Option<Operand> {
        let width = ty.element_width();
        Some(match name {
            "any_extend" => self.operands(operands).map(|[value]| self.resize(Widening::Any, &value, ty))?,
            "sign_extend_inreg" | "AssertSext" | "AssertZext" => {
                let (narrow, [value]) = (self.named_width(operands)?, self.alike(operands, ty)?);
                self.extended_within(name != "AssertZext", &value, narrow, ty)
            }
            "build_pair" => {
                let [low, high] = self.operands(operands)?.map(|half| self.ir.cast(ZExt, &half, &Type::int(width)));
                let high = self.ir.binary_with(Shl, &high, width / 2);
                let pair = self.ir.binary(Or, &low, &high);
                self.ir.cast(BitCast, &pair, ty)
            }
            "extract_element" => {
                let ([pair], index) = (self.operands(operands)?, self.number(operands, 1)?);
                let part = self.ir.binary_with(LShr, &pair, i128::from(index) * i128::from(width));
                self.ir.cast(Trunc, &part, ty)
            }
            "fp_to_sint_sat" | "fp_to_uint_sat" => {
                let (narrow, signed) =
                    (ty.with_scalar(Scalar::Int(self.named_width(operands)?)), name == "fp_to_sint_sat");
                let ([value], intrinsic) = (self.operands(operands)?, if signed { "fptosi.sat" } else { "fptoui.sat" });
                let value = self.ir.intrinsic(intrinsic, &[&narrow, &value.ty], &narrow, &[&value]);
                self.ir.cast(Opcode::extension(signed), &value, ty)
            }
            "fp16_to_fp" => {
                let [bits] = self.alike(operands, &Type::int(16))?;
                let half = self.ir.cast(BitCast, &bits, &Type::float(Format::F16));
                self.ir.cast(FpExt, &half, ty)
            }
            "fp_to_fp16" | "FP_TO_FP16" => {
                let [value] = self.operands(operands)?;
                let half = self.ir.cast(FpTrunc, &value, &Type::float(Format::F16));
                let bits = self.ir.cast(BitCast, &half, &Type::int(16));
                self.resize(if name == "FP_TO_FP16" { Widening::Zero } else { Widening::Any }, &bits, ty)
            }
            _ => return None,
        })
    }

    fn with_two_results(&mut self, name: &str, operands: &[Output], output: Output) -> Option<Operand> {
        let (first, ty) = (self.dump.type_of(Output { result: 0, ..output })?, self.dump.type_of(output)?);
        match name {
            "merge_values" => self.value(*operands.get(output.result)?, Some(&ty)),
            "umul_lohi" | "smul_lohi" => {
                let factors: [Operand; 2] = self.alike(operands, &ty)?;
                match output.result {
                    0 => Some(self.ir.binary(Mul, &factors[0], &factors[1])),
                    _ => self.high_product(name == "smul_lohi", &factors),
                }
            }
            "uaddo" | "usubo" | "uaddo_carry" | "usubo_carry" | "addcarry" | "subcarry" => {
                let width = Some(first.element_width()).filter(|width| *width <= 64)?;
                let (wide, opcode) =
                    (first.with_scalar(Scalar::Int(width + 1)), if name.contains("add") { Add } else { Sub });
                let mut terms = self.alike::<2>(operands, &first)?.to_vec();
                if name.contains("carry") {
                    terms.push(self.resized(*operands.get(2)?, &first.with_scalar(Scalar::Int(1)))?);
                }
                let terms: Vec<_> = terms.iter().map(|term| self.ir.cast(ZExt, term, &wide)).collect();
                let mut total = terms.into_iter().reduce(|a, b| self.ir.binary(opcode, &a, &b))?;
                if output.result == 1 {
                    total = self.ir.binary_with(LShr, &total, width);
                }
                Some(self.resize(Widening::Zero, &total, &ty))
            }
            _ => None,
        }
    }

    fn vector(&mut self, name: &str, details: &str, operands: &[Output], ty: &Type) -> Option<Operand> {
        let (element, count) = (ty.element(), ty.count() as u32);
        let vector = match name {
            "BUILD_VECTOR" | "build_vector" | "scalar_to_vector" | "splat_vector" => {
                let mut vector = if name == "scalar_to_vector" { self.anything(ty) } else { Operand::poison(ty) };
                for index in 0..if name == "scalar_to_vector" { 1 } else { count } {
                    let value = self
                        .resized(*operands.get(if name == "splat_vector" { 0 } else { index as usize })?, &element)?;
                    vector = self.ir.insert_lane(&vector, &value, index);
                }
                vector
            }
            "extract_vector_elt" => {
                let [vector, index] = self.operands(operands)?;
                let value = self.ir.apply(ExtractElement, &[&vector, &index]);
                self.resize(Widening::Any, &value, ty)
            }
            "insert_vector_elt" => {
                let ([vector], value) = (self.alike(operands, ty)?, self.resized(*operands.get(1)?, &element)?);
                let [index] = self.operands(operands.get(2..)?)?;
                self.ir.apply(InsertElement, &[&vector, &value, &index])
            }
            "vector_shuffle" => {
                let [a, b] = self.alike(operands, ty)?;
                let shuffled = self.ir.shuffle(&a, &b, details.split(',').map(|index| index.trim().parse().ok()));
                if details.contains('u') { self.ir.apply(Freeze, &[&shuffled]) } else { shuffled }
            }
            "extract_subvector" => {
                let ([whole], first) = (self.operands(operands)?, self.number(operands, 1)?);
                self.ir.shuffle(&whole, &whole, (0..count).map(|at| at.checked_add(first)))
            }
            "insert_subvector" => {
                let ([whole, part], first) = (self.operands(operands)?, self.number(operands, 2)?);
                self.with_part(&whole, &part, first)
            }
            "concat_vectors" => {
                let (mut whole, mut first) = (Operand::poison(ty), 0);
                for &operand in operands {
                    let part = self.value(operand, None)?;
                    whole = self.with_part(&whole, &part, first);
                    first += part.ty.count() as u32;
                }
                whole
            }
            _ => return None,
        };
        // With the node's type on it, a result of another type is reported where it is used.
        Some(Operand { ty: ty.clone(), ..vector })
    }

    fn with_part(&mut self, whole: &Operand, part: &Operand, first: u32) -> Operand {
        let count = whole.ty.count() as u32;
        let within = |index: u32| index.checked_sub(first).filter(|at| (*at as usize) < part.ty.count());
        let spread = self.ir.shuffle(part, part, (0..count).map(within));
        self.ir.shuffle(whole, &spread, (0..count).map(|index| Some(within(index).map_or(index, |_| count + index))))
    }

    fn of_target(&mut self, name: &str, operands: &[Output], ty: &Type) -> Option<Operand> {
        let (word, signed) = (Type::int(32), name.contains("_I"));
        let intrinsic = name.strip_prefix("llvm.").unwrap_or_default();
        Some(match name {
            "PERM" => {
                self.alike::<3>(operands, ty).map(|all| self.ir.intrinsic("amdgcn.perm", &[], ty, &all.each_ref()))?
            }
            "llvm.amdgcn.perm" | "llvm.amdgcn.alignbyte" => self
                .alike::<3>(operands.get(1..)?, ty)
                .map(|all| self.ir.intrinsic(intrinsic, &[], ty, &all.each_ref()))?,
            "llvm.amdgcn.ubfe" | "llvm.amdgcn.sbfe" => {
                self.alike::<3>(operands.get(1..)?, ty).map(|all| self.ir.overloaded(intrinsic, &all.each_ref()))?
            }
            _ if intrinsic.starts_with("amdgcn.") && name.contains("dot") => {
                let arguments = operands.get(1..)?.iter().map(|&operand| self.value(operand, None));
                let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
                self.ir.intrinsic(intrinsic, &[], ty, &Vec::from_iter(&arguments))
            }
            "BFI" => {
                let [mask, a, b] = self.alike(operands, ty)?;
                let others = self.ir.binary_with(Xor, &mask, -1);
                let [a, b] = [(mask, a), (others, b)].map(|(mask, value)| self.ir.binary(And, &value, &mask));
                self.ir.binary(Or, &a, &b)
            }
            "MUL_U24" | "MUL_I24" | "MAD_U24" | "MAD_I24" | "MULHI_U24" | "MULHI_I24" => {
                let factors = self.alike(operands, &word)?.map(|factor| self.extended_within(signed, &factor, 24, ty));
                if name.starts_with("MULHI") {
                    return self.high_product(signed, &factors);
                }
                let product = self.ir.binary(Mul, &factors[0], &factors[1]);
                match name.starts_with("MAD") {
                    true => self.resized(*operands.get(2)?, ty).map(|addend| self.ir.binary(Add, &product, &addend))?,
                    false => product,
                }
            }
            "MAD_U64_U32" | "MAD_I64_I32" if ty.element_width() == 64 => {
                let [a, b] =
                    self.alike(operands, &word)?.map(|factor| self.ir.cast(Opcode::extension(signed), &factor, ty));
                let (product, addend) = (self.ir.binary(Mul, &a, &b), self.resized(*operands.get(2)?, ty)?);
                self.ir.binary(Add, &product, &addend)
            }
            "SMIN3" | "SMAX3" | "UMIN3" | "UMAX3" => {
                let (values, intrinsic) = (self.alike::<3>(operands, ty)?, name[..4].to_lowercase());
                values.into_iter().reduce(|a, b| self.ir.overloaded(&intrinsic, &[&a, &b]))?
            }
            "SMED3" | "UMED3" => {
                let [a, b, c] = self.alike(operands, ty)?;
                let [min, max] = if name == "SMED3" { ["smin", "smax"] } else { ["umin", "umax"] };
                let [least, most] = [min, max].map(|end| self.ir.overloaded(end, &[&a, &b]));
                let capped = self.ir.overloaded(min, &[&most, &c]);
                self.ir.overloaded(max, &[&least, &capped])
            }
            // On the scalar unit these scan 64 bits too.
            "FFBH_U32" | "FFBL_B32" => {
                let ([value], intrinsic) = (self.operands(operands)?, if name == "FFBH_U32" { "ctlz" } else { "cttz" });
                let is_zero = self.ir.compare(Predicate::Eq, &value, &Operand::integer(&value.ty, 0));
                let count = self.ir.overloaded(intrinsic, &[&value, &Operand::integer(&Type::int(1), false)]);
                let count = self.resize(Widening::Zero, &count, ty);
                self.select(&is_zero, &[Operand::integer(ty, -1), count])
            }
            _ => {
                let byte: u8 = name.strip_prefix("CVT_F32_UBYTE")?.parse().ok()?;
                let [value] = self.alike(operands, &word)?;
                let moved = self.ir.binary_with(LShr, &value, 8 * i128::from(byte));
                let byte = self.ir.cast(Trunc, &moved, &Type::int(8));
                self.ir.cast(UiToFp, &byte, ty)
            }
        })
    }
}
