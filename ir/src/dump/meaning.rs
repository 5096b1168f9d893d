//! What each node of a SelectionDAG computes, said in IR. Flags such as `nuw` are left out, which only asks for more.

use super::builder::{Builder, Typed, constant, element_width, integer};
use super::{Output, value_type};
use crate::{Scalar, Type};

/// Nodes that are one instruction, with operands of the result's type.
#[rustfmt::skip]
const BINARY: [(&str, &str); 18] = [
    ("add", "add"), ("ptradd", "add"), ("sub", "sub"), ("mul", "mul"), ("and", "and"), ("or", "or"), ("xor", "xor"),
    ("udiv", "udiv"), ("sdiv", "sdiv"), ("urem", "urem"), ("srem", "srem"), ("shl", "shl"), ("srl", "lshr"),
    ("sra", "ashr"), ("fadd", "fadd"), ("fsub", "fsub"), ("fmul", "fmul"), ("fdiv", "fdiv"),
];

#[rustfmt::skip]
const CASTS: [(&str, &str); 10] = [
    ("truncate", "trunc"), ("zero_extend", "zext"), ("sign_extend", "sext"), ("bitcast", "bitcast"),
    ("fp_extend", "fpext"), ("fp_round", "fptrunc"), ("sint_to_fp", "sitofp"), ("uint_to_fp", "uitofp"),
    ("fp_to_sint", "fptosi"), ("fp_to_uint", "fptoui"),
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

fn lookup(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(own, _)| *own == name).map(|(_, meaning)| *meaning)
}

fn mask(indices: impl Iterator<Item = Option<u32>>) -> String {
    let items: Vec<_> =
        indices.map(|index| index.map_or("i32 poison".into(), |index| format!("i32 {index}"))).collect();
    format!("<{} x i32> <{}>", items.len(), items.join(", "))
}

impl Builder<'_> {
    /// `None` if the node is not modelled.
    pub fn meaning(&mut self, output: Output, ty: &Type) -> Option<Typed> {
        let node = self.node(output);
        let (name, operands) = (node.operation.as_str(), node.operands.as_slice());
        if let Some(operation) = lookup(&BINARY, name) {
            let [a, b] = self.alike(operands, ty)?;
            return Some(self.binary(operation, &a, &b));
        }
        if let Some(operation) = lookup(&CASTS, name) {
            let [value] = self.operands(operands)?;
            return Some(self.cast(operation, &value, ty));
        }
        if let Some(&(_, intrinsic, count)) = INTRINSICS.iter().find(|(own, ..)| *own == name) {
            self.dump.type_of(*operands.first()?).is_none_or(|own| own == *ty).then_some(())?;
            let arguments =
                operands.get(..count)?.iter().map(|&operand| Some(self.alike::<1>(&[operand], ty)?[0].clone()));
            let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
            return Some(self.call(intrinsic, &[ty], ty, &arguments));
        }
        self.scalar(name, operands, ty)
            .or_else(|| self.with_two_results(name, operands, output))
            .or_else(|| self.vector(name, &node.details, operands, ty))
            .or_else(|| self.of_target(name, operands, ty))
    }

    fn operands<const N: usize>(&mut self, operands: &[Output]) -> Option<[Typed; N]> {
        let values = operands.get(..N)?.iter().map(|&operand| self.value(operand, None));
        values.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Operands of this type. A shift's amount has a type of its own, and is resized.
    fn alike<const N: usize>(&mut self, operands: &[Output], ty: &Type) -> Option<[Typed; N]> {
        let value = |&operand: &Output| {
            if let Some(value) = self.node(operand).integer() {
                return Some(constant(ty, value));
            }
            let value = self.value(operand, Some(ty))?;
            Some(self.resize("zext", &value, ty))
        };
        operands.get(..N)?.iter().map(value).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn number(&self, operands: &[Output], index: usize) -> Option<u32> {
        self.node(*operands.get(index)?).integer()?.try_into().ok()
    }

    /// The low `width` bits, extended again.
    fn extended_within(&mut self, extension: &str, value: &Typed, width: u32, ty: &Type) -> Typed {
        let low = self.cast("trunc", value, &value.ty.with_scalar(Scalar::Int(width)));
        self.cast(extension, &low, ty)
    }

    fn comparison(&mut self, operands: &[Output], code: Output) -> Option<Typed> {
        let shown = operands.iter().find_map(|&operand| self.dump.type_of(operand))?;
        let ([a, b], code) = (self.alike(operands, &shown)?, self.node(code).operation.strip_prefix("set")?);
        let is_ordering = matches!(code, "lt" | "le" | "gt" | "ge");
        let operation = match (shown.scalar()?.format(), code) {
            (None, _) => format!("icmp {}{code}", if is_ordering { "s" } else { "" }),
            (_, "o") => "fcmp ord".into(),
            (_, "uo") => "fcmp uno".into(),
            // These do not say what a NaN gives.
            (_, _) if code.len() == 2 => format!("fcmp nnan o{code}"),
            _ => format!("fcmp {code}"),
        };
        Some(self.emit(&shown.with_scalar(Scalar::Int(1)), format!("{operation} {a}, {}", b.text)))
    }

    fn select(&mut self, condition: &Typed, [a, b]: &[Typed; 2]) -> Typed {
        let condition = self.cast("trunc", condition, &condition.ty.with_scalar(Scalar::Int(1)));
        self.emit(&a.ty, format!("select {condition}, {a}, {b}"))
    }

    fn high_product(&mut self, extension: &str, [a, b]: &[Typed; 2]) -> Option<Typed> {
        let width = Some(element_width(&a.ty)).filter(|width| *width <= 64)?;
        let wide = a.ty.with_scalar(Scalar::Int(2 * width));
        let [x, y] = [a, b].map(|factor| self.cast(extension, factor, &wide));
        let product = self.binary("mul", &x, &y);
        let high = self.binary("lshr", &product, &constant(&wide, width.into()));
        Some(self.cast("trunc", &high, &a.ty))
    }

    fn scalar(&mut self, name: &str, operands: &[Output], ty: &Type) -> Option<Typed> {
        let flag = |set: bool| Typed { ty: integer(1), text: set.to_string() };
        let extension = |is_signed| if is_signed { "sext" } else { "zext" };
        Some(match name {
            "any_extend" => self.operands(operands).map(|[value]| self.resize("anyext", &value, ty))?,
            "sign_extend_inreg" | "AssertSext" | "AssertZext" => {
                let width = element_width(&value_type(&self.node(*operands.get(1)?).details)?);
                let [value] = self.alike(operands, ty)?;
                self.extended_within(extension(name != "AssertZext"), &value, width, ty)
            }
            "AssertAlign" | "AssertNoFPClass" => self.alike(operands, ty).map(|[value]| value)?,
            "freeze" | "fneg" => self.alike(operands, ty).map(|[value]| self.emit(ty, format!("{name} {value}")))?,
            "rotl" | "rotr" => {
                let [value, amount] = self.alike(operands, ty)?;
                self.call(if name == "rotl" { "fshl" } else { "fshr" }, &[ty], ty, &[value.clone(), value, amount])
            }
            "abs" | "ctlz" | "cttz" | "ctlz_zero_undef" | "cttz_zero_undef" | "ctlz_zero_poison"
            | "cttz_zero_poison" => {
                let ([value], stem) = (self.alike(operands, ty)?, name.split('_').next()?);
                self.call(stem, &[ty], ty, &[value, flag(stem != name)])
            }
            "abds" | "abdu" => {
                let (pair, sign) = (self.alike::<2>(operands, ty)?, &name[3..]);
                let [most, least] = ["max", "min"].map(|end| self.call(&format!("{sign}{end}"), &[ty], ty, &pair));
                self.binary("sub", &most, &least)
            }
            "mulhu" | "mulhs" => {
                let factors = self.alike(operands, ty)?;
                self.high_product(extension(name == "mulhs"), &factors)?
            }
            "setcc" => {
                let condition = self.comparison(operands.get(..2)?, *operands.get(2)?)?;
                self.cast(extension(ty.count() > 1), &condition, ty)
            }
            "select" | "vselect" => {
                let condition = self.value(*operands.first()?, Some(&integer(1)))?;
                let choices = self.alike(&operands[1..], ty)?;
                self.select(&condition, &choices)
            }
            "select_cc" => {
                let condition = self.comparison(operands.get(..2)?, *operands.get(4)?)?;
                let choices = self.alike(&operands[2..], ty)?;
                self.select(&condition, &choices)
            }
            "build_pair" => {
                let whole = integer(element_width(ty));
                let [low, high] = self.operands(operands)?.map(|half| self.cast("zext", &half, &whole));
                let high = self.binary("shl", &high, &constant(&whole, (element_width(ty) / 2).into()));
                let pair = self.binary("or", &low, &high);
                self.cast("bitcast", &pair, ty)
            }
            "extract_element" => {
                let ([pair], index) = (self.operands(operands)?, self.number(operands, 1)?);
                let part =
                    self.binary("lshr", &pair, &constant(&pair.ty, i128::from(index) * i128::from(element_width(ty))));
                self.cast("trunc", &part, ty)
            }
            "fcopysign" => {
                let [magnitude, sign] = self.operands(operands)?;
                let (width, own) = (element_width(&sign.ty), ty.with_scalar(Scalar::Int(element_width(ty))));
                let bits = self.cast("bitcast", &sign, &sign.ty.with_scalar(Scalar::Int(width)));
                let filled = self.binary("ashr", &bits, &constant(&bits.ty, i128::from(width) - 1));
                let filled = self.resize("sext", &filled, &own);
                let sign = self.cast("bitcast", &filled, ty);
                self.call("copysign", &[ty], ty, &[magnitude, sign])
            }
            "fp_to_sint_sat" | "fp_to_uint_sat" => {
                let width = element_width(&value_type(&self.node(*operands.get(1)?).details)?);
                let ([value], narrow) = (self.operands(operands)?, ty.with_scalar(Scalar::Int(width)));
                let intrinsic = format!("fpto{}i.sat", &name[6..7]);
                let value = self.call(&intrinsic, &[&narrow, &value.ty.clone()], &narrow, &[value]);
                self.cast(extension(name == "fp_to_sint_sat"), &value, ty)
            }
            "fldexp" => {
                let [value, exponent] = self.operands(operands)?;
                self.call("ldexp", &[ty, &exponent.ty.clone()], ty, &[value, exponent])
            }
            "fp16_to_fp" => {
                let [bits] = self.alike(operands, &integer(16))?;
                let half = self.cast("bitcast", &bits, &value_type("f16")?);
                self.cast("fpext", &half, ty)
            }
            "fp_to_fp16" | "FP_TO_FP16" => {
                let [value] = self.operands(operands)?;
                let half = self.cast("fptrunc", &value, &value_type("f16")?);
                let bits = self.cast("bitcast", &half, &integer(16));
                self.resize(if name == "FP_TO_FP16" { "zext" } else { "anyext" }, &bits, ty)
            }
            _ => return None,
        })
    }

    fn with_two_results(&mut self, name: &str, operands: &[Output], output: Output) -> Option<Typed> {
        let (first, ty) = (self.dump.type_of(Output { result: 0, ..output })?, self.dump.type_of(output)?);
        match name {
            "merge_values" => self.value(*operands.get(output.result)?, Some(&ty)),
            "umul_lohi" | "smul_lohi" => {
                let factors: [Typed; 2] = self.alike(operands, &ty)?;
                match output.result {
                    0 => Some(self.binary("mul", &factors[0], &factors[1])),
                    _ => self.high_product(if name == "umul_lohi" { "zext" } else { "sext" }, &factors),
                }
            }
            "uaddo" | "usubo" | "uaddo_carry" | "usubo_carry" | "addcarry" | "subcarry" => {
                let width = Some(element_width(&first)).filter(|width| *width <= 64)?;
                let (wide, operation) =
                    (first.with_scalar(Scalar::Int(width + 1)), if name.contains("add") { "add" } else { "sub" });
                let mut terms = self.alike::<2>(operands, &first)?.to_vec();
                if name.contains("carry") {
                    terms.extend(self.alike::<1>(&operands[2..], &first.with_scalar(Scalar::Int(1)))?);
                }
                let terms: Vec<_> = terms.iter().map(|term| self.cast("zext", term, &wide)).collect();
                let mut total = terms.into_iter().reduce(|a, b| self.binary(operation, &a, &b))?;
                if output.result == 1 {
                    total = self.binary("lshr", &total, &constant(&wide, width.into()));
                }
                Some(self.resize("zext", &total, &ty))
            }
            _ => None,
        }
    }

    fn vector(&mut self, name: &str, details: &str, operands: &[Output], ty: &Type) -> Option<Typed> {
        let (element, count) = (Type::Scalar(ty.scalar()?), ty.count() as u32);
        let blank = Typed { ty: ty.clone(), text: "poison".into() };
        let lane = |index: u32| constant(&integer(32), index.into());
        Some(match name {
            "BUILD_VECTOR" | "build_vector" | "scalar_to_vector" | "splat_vector" => {
                let mut vector = if name == "scalar_to_vector" { self.anything(ty) } else { blank };
                for index in 0..if name == "scalar_to_vector" { 1 } else { count } {
                    let own = operands.get(if name == "splat_vector" { 0 } else { index as usize }..)?;
                    let [value] = self.alike(own, &element)?;
                    vector = self.emit(ty, format!("insertelement {vector}, {value}, {}", lane(index)));
                }
                vector
            }
            "extract_vector_elt" => {
                let [vector, index] = self.operands(operands)?;
                let value = self.emit(&Type::Scalar(vector.ty.scalar()?), format!("extractelement {vector}, {index}"));
                self.resize("anyext", &value, ty)
            }
            "insert_vector_elt" => {
                let ([vector], [value]) = (self.alike(operands, ty)?, self.alike(operands.get(1..)?, &element)?);
                let [index] = self.operands(operands.get(2..)?)?;
                self.emit(ty, format!("insertelement {vector}, {value}, {index}"))
            }
            "vector_shuffle" => {
                let ([a, b], indices) =
                    (self.alike(operands, ty)?, details.split(',').map(|index| index.trim().parse().ok()));
                let shuffled = self.emit(ty, format!("shufflevector {a}, {b}, {}", mask(indices)));
                if details.contains('u') { self.emit(ty, format!("freeze {shuffled}")) } else { shuffled }
            }
            "extract_subvector" => {
                let ([whole], first) = (self.operands(operands)?, self.number(operands, 1)?);
                self.emit(
                    ty,
                    format!("shufflevector {whole}, {whole}, {}", mask((0..count).map(|at| at.checked_add(first)))),
                )
            }
            "insert_subvector" => {
                let ([whole, part], first) = (self.operands(operands)?, self.number(operands, 2)?);
                self.with_part(&whole, &part, first)
            }
            "concat_vectors" => {
                let (mut whole, mut first) = (blank, 0);
                for &operand in operands {
                    let part = self.value(operand, None)?;
                    whole = self.with_part(&whole, &part, first);
                    first += part.ty.count() as u32;
                }
                whole
            }
            _ => return None,
        })
    }

    fn with_part(&mut self, whole: &Typed, part: &Typed, first: u32) -> Typed {
        let count = whole.ty.count() as u32;
        let within = |index: u32| index.checked_sub(first).filter(|at| (*at as usize) < part.ty.count());
        let spread = self.emit(&whole.ty, format!("shufflevector {part}, {part}, {}", mask((0..count).map(within))));
        let merged = (0..count).map(|index| Some(within(index).map_or(index, |_| count + index)));
        self.emit(&whole.ty, format!("shufflevector {whole}, {spread}, {}", mask(merged)))
    }

    fn of_target(&mut self, name: &str, operands: &[Output], ty: &Type) -> Option<Typed> {
        let (word, extension) = (integer(32), if name.contains("_I") { "sext" } else { "zext" });
        Some(match name {
            "PERM" => self.alike::<3>(operands, ty).map(|arguments| self.call("amdgcn.perm", &[], ty, &arguments))?,
            "llvm.amdgcn.perm" | "llvm.amdgcn.alignbyte" => {
                let arguments = self.alike::<3>(operands.get(1..)?, ty)?;
                self.call(&name["llvm.".len()..], &[], ty, &arguments)
            }
            "llvm.amdgcn.ubfe" | "llvm.amdgcn.sbfe" => {
                let arguments = self.alike::<3>(operands.get(1..)?, ty)?;
                self.call(&name["llvm.".len()..], &[ty], ty, &arguments)
            }
            _ if name.starts_with("llvm.amdgcn.") && name.contains("dot") => {
                let arguments = operands.get(1..)?.iter().map(|&operand| self.value(operand, None));
                let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
                let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
                is_plain.then(|| self.call(&name["llvm.".len()..], &[], ty, &arguments))?
            }
            "BFI" => {
                let [mask, a, b] = self.alike(operands, ty)?;
                let others = self.binary("xor", &mask, &constant(ty, -1));
                let [a, b] = [(mask, a), (others, b)].map(|(mask, value)| self.binary("and", &value, &mask));
                self.binary("or", &a, &b)
            }
            "MUL_U24" | "MUL_I24" | "MAD_U24" | "MAD_I24" | "MULHI_U24" | "MULHI_I24" => {
                let factors =
                    self.alike(operands, &word)?.map(|factor| self.extended_within(extension, &factor, 24, ty));
                if name.starts_with("MULHI") {
                    return self.high_product(extension, &factors);
                }
                let product = self.binary("mul", &factors[0], &factors[1]);
                match name.starts_with("MAD") {
                    true => self.alike(&operands[2..], ty).map(|[addend]| self.binary("add", &product, &addend))?,
                    false => product,
                }
            }
            "MAD_U64_U32" | "MAD_I64_I32" if element_width(ty) == 64 => {
                let [a, b] = self.alike(operands, &word)?.map(|factor| self.cast(extension, &factor, ty));
                let (product, [addend]) = (self.binary("mul", &a, &b), self.alike(&operands[2..], ty)?);
                self.binary("add", &product, &addend)
            }
            "SMIN3" | "SMAX3" | "UMIN3" | "UMAX3" => {
                let (values, intrinsic) = (self.alike::<3>(operands, ty)?, name[..4].to_lowercase());
                values.into_iter().reduce(|a, b| self.call(&intrinsic, &[ty], ty, &[a, b]))?
            }
            "SMED3" | "UMED3" => {
                let [a, b, c] = self.alike(operands, ty)?;
                let [min, max] = ["min", "max"].map(|end| name[..1].to_lowercase() + end);
                let [least, most] = [&min, &max].map(|end| self.call(end, &[ty], ty, &[a.clone(), b.clone()]));
                let capped = self.call(&min, &[ty], ty, &[most, c]);
                self.call(&max, &[ty], ty, &[least, capped])
            }
            // On the scalar unit these scan 64 bits too.
            "FFBH_U32" | "FFBL_B32" => {
                let ([value], intrinsic) = (self.operands(operands)?, if name == "FFBH_U32" { "ctlz" } else { "cttz" });
                let (own, is_zero) = (value.ty.clone(), self.emit(&integer(1), format!("icmp eq {value}, 0")));
                let count = self.call(intrinsic, &[&own], &own, &[value, constant(&integer(1), 0)]);
                let count = self.resize("zext", &count, ty);
                self.select(&is_zero, &[constant(ty, -1), count])
            }
            _ => {
                let byte: u8 = name.strip_prefix("CVT_F32_UBYTE")?.parse().ok()?;
                let [value] = self.alike(operands, &word)?;
                let moved = self.binary("lshr", &value, &constant(&word, 8 * i128::from(byte)));
                let byte = self.cast("trunc", &moved, &integer(8));
                self.cast("uitofp", &byte, ty)
            }
        })
    }
}
