//! The stated meanings of the functions and methods that predicates and transforms call.

use super::syntax::{is_name, tokens};
use super::value::{Evaluated, Kind, Truth, Value, compared, formula, shifted};
use crate::import::dags::{Dags, all, constant, in_format};
use crate::import::matched::Matched;
use crate::import::nodes::IS_SIGNALLING;
use crate::words::is_among;
use lanesmith_bits::Format;
use lanesmith_patterns::Dag;

/// The calls that ask about uses, register banks or encodings. Either answer is possible for any value.
pub const OF_NO_VALUE: &str =
    "isDivergent hasOneUse use_empty hasNUsesOfValue isVGPRImm isInlineImmediate getConstantBusLimit mayNeedAGPRs";

/// Whether code asks nothing about values, so that it need not be followed. It may then have loops.
pub fn ignores_values(code: &str) -> bool {
    let tokens = tokens(code);
    let calls: Vec<_> =
        tokens.windows(2).filter(|pair| is_name(pair[0]) && pair[1] == "(").map(|pair| pair[0]).collect();
    let reads_field = tokens.windows(3).any(|three| [".", "->"].contains(&three[0]) && !["(", "<"].contains(&three[2]));
    let is_harmless = |name: &&str| is_among(name, OF_NO_VALUE) || is_among(name, "if for return getNode getOperand");
    tokens.contains(&"for") && !reads_field && calls.iter().all(is_harmless)
}

/// The tests of an integer, as functions and as methods of `APInt` and of a constant node.
#[rustfmt::skip]
const TESTS: [(&str, &str); 8] = [
    ("isZero", "(eq $0, 0)"),
    ("isOne", "(eq $0, 1)"),
    ("isAllOnes", "(eq $0, -1)"),
    ("isNegative", "(slt $0, 0)"),
    ("isNonNegative", "(sge $0, 0)"),
    ("isPowerOf2 isPowerOf2_32 isPowerOf2_64 has_single_bit", "(eq (ctpop $0), 1)"),
    ("isMask isMask_32 isMask_64", "(and (ne $0, 0), (eq (and $0, (add $0, 1)), 0))"),
    ("isShiftedMask isShiftedMask_32 isShiftedMask_64", "(and (ne $0, 0), (eq (and $0, (add $0, (and $0, (sub 0, $0)))), 0))"),
];

/// `W` is the operand's width.
#[rustfmt::skip]
const COUNTS: [(&str, &str); 7] = [
    ("popcount", "(ctpop $0)"),
    ("countl_zero countMinLeadingZeros", "(ctlz $0)"),
    ("countr_zero countMinTrailingZeros", "(cttz $0)"),
    ("countl_one", "(ctlz (not $0))"),
    ("countr_one", "(cttz (not $0))"),
    ("getActiveBits bit_width countMaxActiveBits", "(sub W, (ctlz $0))"),
    ("Log2_32 Log2_64 logBase2", "(sub (sub W, (ctlz $0)), 1)"),
];

#[rustfmt::skip]
const FLOAT_TESTS: [(&str, &str); 6] = [
    ("isZero", "(eq (fabs $0), 0)"), ("isPosZero", "(eq $0, 0)"), ("isNegZero", "(eq $0, SIGN)"),
    ("isNegative", "(slt $0, 0)"), ("isNaN", "(isnan:F $0)"), ("isInfinity", "(eq (fabs $0), INF)"),
];

fn row(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(names, _)| is_among(name, names)).map(|(_, text)| *text)
}

fn exact(condition: Dag) -> Value<'static> {
    Value::Truth(Truth::exact(condition))
}

fn small(value: Value, dags: &Dags) -> Option<u32> {
    constant(&value.integer(dags).ok()?.0)?.bits().try_into().ok().filter(|value| *value <= 64)
}

/// One call, whose receiver is its first operand.
pub struct Call<'c, 'v> {
    pub name: &'c str,
    pub template: &'c str,
    pub is_method: bool,
    pub operands: Vec<Value<'v>>,
    pub dags: &'c Dags,
}

impl<'v> Call<'_, 'v> {
    pub fn value(&self) -> Evaluated<Value<'v>> {
        let known = match self.operands.first() {
            Some(Value::Node(node) | Value::MaybeConstant(node)) => self.of_node(node)?,
            Some(Value::Facts(node)) => self.of_facts(node)?,
            Some(Value::Float(bits, format)) => self.of_float(bits, *format)?,
            Some(Value::Integer(..) | Value::Truth(_)) => self.of_integer()?,
            _ => None,
        };
        known.ok_or_else(|| format!("`{}`", self.name))
    }

    fn formula(&self, text: &str, operands: &[&Dag]) -> Evaluated<Dag> {
        formula(self.dags, text, operands)
    }

    fn bits(&self, node: &Matched) -> Evaluated<Dag> {
        node.whole(self.dags).map_err(|error| error.to_string())
    }

    fn count(&self, bits: &Dag) -> Evaluated<Option<Dag>> {
        let Some(text) = row(&COUNTS, self.name) else { return Ok(None) };
        let count = self.formula(&text.replace('W', &self.dags.width(bits).to_string()), &[bits])?;
        Ok(Some(self.dags.resized(&count, 32, true)))
    }

    fn of_integer(&self) -> Evaluated<Option<Value<'v>>> {
        let (name, dags, rest) = (self.name, self.dags, &self.operands[1..]);
        // A template takes its argument's type as it is, without the integer promotions.
        let names_type = !self.template.is_empty() && row(&COUNTS, name).or(row(&TESTS, name)).is_some();
        let argument = self.operands[0].clone();
        let (unpromoted, kind) = match if names_type { argument.converted(self.template, dags)? } else { argument } {
            Value::Integer(bits, kind) => (bits, kind),
            other => other.integer(dags)?,
        };
        let at = |width| self.operands[0].clone().at_width(width, dags);
        let bits = match name.rsplit('_').next() {
            Some("32") => at(32)?,
            Some("64") => at(64)?,
            // The templates of `bit.h` take only unsigned types, so a signed one here has lost its true width.
            _ if kind == Kind::Signed && (row(&COUNTS, name).or(row(&TESTS, name))).is_some() => return Ok(None),
            _ => unpromoted,
        };
        let wide = |bits| Value::Integer(bits, Kind::Wide);
        let size = self
            .template
            .parse()
            .ok()
            .or_else(|| small(rest.first()?.clone(), dags))
            .filter(|size| (1..=64).contains(size));
        Ok(Some(match (name, rest, size) {
            (_, [], _) if row(&TESTS, name).is_some() => {
                exact(self.formula(row(&TESTS, name).unwrap_or_default(), &[&bits])?)
            }
            (_, [], _) if row(&COUNTS, name).is_some() && !name.starts_with("countM") => {
                let is_int = !self.is_method && !name.starts_with("Log2");
                return Ok(self
                    .count(&bits)?
                    .map(|count| Value::Integer(count, if is_int { Kind::Signed } else { Kind::Unsigned })));
            }
            ("isInt" | "isUInt", [], Some(size)) => {
                let whole = at(64)?;
                exact(self.formula(
                    "(eq $0, $1)",
                    &[&dags.resized(&dags.field(&whole, 0, size), 64, name == "isInt"), &whole],
                )?)
            }
            ("SignExtend64", [], Some(size)) => Value::Integer(dags.resized(&at(size)?, 64, true), Kind::Signed),
            ("APInt", [value], _) => match small(self.operands[0].clone(), dags).filter(|width| *width > 0) {
                Some(width) => wide(value.clone().at_width(width, dags)?),
                None => return Ok(None),
            },
            _ if kind != Kind::Wide || !self.is_method => return Ok(None),
            ("getZExtValue", [], _) => Value::Integer(dags.resized(&bits, 64, false), Kind::Unsigned),
            ("getSExtValue", [], _) => Value::Integer(dags.resized(&bits, 64, true), Kind::Signed),
            ("zext" | "sext" | "trunc", [_], Some(size)) => wide(dags.resized(&bits, size, name == "sext")),
            ("extractBits", [_, low], Some(size)) => {
                match small(low.clone(), dags).filter(|low| low + size <= dags.width(&bits)) {
                    Some(low) => wide(dags.field(&bits, low, size)),
                    None => return Ok(None),
                }
            }
            ("shl" | "lshr" | "ashr", [amount], _) => {
                wide(shifted(&name.replace("ashr", "sra"), &bits, amount.clone(), dags)?)
            }
            (_, [other], _) if is_among(name, "eq ne ult ule ugt uge slt sle sgt sge") => {
                compared(name, wide(bits), other.clone(), dags)?
            }
            _ => return Ok(None),
        }))
    }

    fn of_float(&self, bits: &Dag, format: Format) -> Evaluated<Option<Value<'v>>> {
        let of = |text: &str| self.formula(&in_format(text, format), &[bits]);
        Ok(Some(match (self.name, row(&FLOAT_TESTS, self.name), &self.operands[1..]) {
            (_, Some(test), []) => exact(of(test)?),
            ("bitcastToAPInt", _, []) => Value::Integer(bits.clone(), Kind::Wide),
            // A literal is converted to the node's format, so only a power of two is taken.
            ("isExactlyValue", _, [Value::Float(Dag::Number(double), Format::F64)]) => {
                let (exponent, sign) =
                    ((double.bits() >> 52 & 0x7ff) as i128 - 1023, double.bits() >> 63 << (format.width() - 1));
                if double.bits() & ((1 << 52) - 1) != 0 || exponent.abs() > 14 {
                    return Ok(None);
                }
                exact(of(&format!("(eq $0, {:#x})", sign | format.power_of_two(exponent)))?)
            }
            ("getExactLog2Abs", _, []) => {
                let (digits, bias) = (format.fraction_width(), format.bias());
                let [is_normal, is_denormal, exponent, position] = [
                    of("(and (eq (and $0, (sub NORMAL, 1)), 0), (and (uge (fabs $0), NORMAL), (ult (fabs $0), INF)))")?,
                    of("(and (ult (fabs $0), NORMAL), (eq (ctpop (fabs $0)), 1))")?,
                    self.dags.resized(&of(&format!("(srl (fabs $0), {digits})"))?, 32, false),
                    self.dags.resized(&of("(cttz $0)")?, 32, false),
                ];
                let least = bias + i128::from(digits) - 1;
                let text = format!("(select $0, (sub $2, {bias}), (select $1, (sub $3, {least}), 0x80000000))");
                Value::Integer(self.formula(&text, &[&is_normal, &is_denormal, &exponent, &position])?, Kind::Signed)
            }
            _ => return Ok(None),
        }))
    }

    /// The condition that a formula holds in each lane of these float nodes.
    pub fn in_each_lane(&self, text: &str, nodes: &[&Matched]) -> Evaluated<Value<'v>> {
        let mut conditions = Vec::new();
        for (node, format) in nodes.iter().filter_map(|node| Some((node, node.ty.format?))) {
            for index in 0..node.lanes.len() {
                let lane = node.lane(self.dags, index).map_err(|error| error.to_string())?;
                conditions.push(self.formula(&in_format(text, format), &[&lane])?);
            }
        }
        Ok(Value::Truth(Truth::implying(all(conditions))))
    }

    fn of_node(&self, node: &'v Matched<'v>) -> Evaluated<Option<Value<'v>>> {
        let (name, rest) = (self.name, &self.operands[1..]);
        let implied = |text: &str, operands: &[&Dag]| {
            self.formula(text, operands).map(|holds| Value::Truth(Truth::implying(holds)))
        };
        let index = rest.first().and_then(|index| small(index.clone(), self.dags));
        let is_scalar = node.ty.lanes == 1;
        Ok(Some(match (name, rest) {
            ("getNode" | "cast", []) => Value::Node(node),
            ("SDValue" | "getValue", [_]) if index == Some(0) => Value::Node(node),
            ("dyn_cast" | "isa", []) if self.template.starts_with("Constant") => Value::MaybeConstant(node),
            ("getOperand", [_]) => match index.filter(|_| node.tree.record().is_some_and(|record| record.is("SDNode")))
            {
                Some(index) => return Ok(node.operands.get(index as usize).map(Value::Node)),
                None => return Ok(None),
            },
            ("computeKnownBits", []) if is_scalar => Value::Facts(node),
            ("getFlags", []) => Value::Facts(node),
            ("getAPIntValue", []) => Value::Integer(self.bits(node)?, Kind::Wide),
            ("getValueAPF", []) => {
                return node.ty.format.map(|format| Ok(Value::Float(self.bits(node)?, format))).transpose();
            }
            ("isKnownNeverNaN", []) => self.in_each_lane("(not (isnan:F $0))", &[node])?,
            ("isKnownNeverSNaN", []) => self.in_each_lane(&format!("(not {IS_SIGNALLING})"), &[node])?,
            ("isCanonicalized", []) => {
                self.in_each_lane(&format!("(and (not {IS_SIGNALLING}), (eq $0, (fmul:F $0, ONE)))"), &[node])?
            }
            ("SignBitIsZero", []) if is_scalar => implied("(sge $0, 0)", &[&self.bits(node)?])?,
            ("isKnownNeverZero", []) if is_scalar => implied("(ne $0, 0)", &[&self.bits(node)?])?,
            ("MaskedValueIsZero", [Value::Integer(mask, Kind::Wide)]) => {
                implied("(eq (and $0, $1), 0)", &[&self.bits(node)?, mask])?
            }
            ("haveNoCommonBitsSet", [Value::Node(other)]) => {
                implied("(eq (and $0, $1), 0)", &[&self.bits(node)?, &self.bits(other)?])?
            }
            ("isUnneededShiftMask", [_]) => match (index, node.operands.first()) {
                (Some(count @ 0..16), Some(masked)) => {
                    let mask: u64 = (0..node.ty.lanes).map(|lane| ((1 << count) - 1) << (lane * node.ty.width)).sum();
                    implied(&format!("(eq (and (xor $0, $1), {mask}), 0)"), &[&self.bits(node)?, &self.bits(masked)?])?
                }
                _ => return Ok(None),
            },
            // A constant node has the methods of its value.
            _ if self.is_method && is_scalar && node.operands.is_empty() => {
                let bits = self.bits(node)?;
                let value = node
                    .ty
                    .format
                    .map_or(Value::Integer(bits.clone(), Kind::Wide), |format| Value::Float(bits, format));
                Call { operands: [value].into_iter().chain(rest.iter().cloned()).collect(), ..*self }.value()?
            }
            _ => return Ok(None),
        }))
    }

    /// A flag promises its condition wherever the node is not poison.
    fn of_facts(&self, node: &'v Matched<'v>) -> Evaluated<Option<Value<'v>>> {
        if self.name.starts_with("countM") {
            return Ok(self
                .count(&self.bits(node)?)?
                .map(|count| Value::Bound(count, self.name.starts_with("countMax"))));
        }
        let promise = match (self.name, node.tree.opcode().as_str()) {
            ("hasNoNaNs", _) => {
                let nodes: Vec<_> = node.operands.iter().chain([node]).collect();
                return self.in_each_lane("(not (isnan:F $0))", &nodes).map(Some);
            }
            ("hasNoUnsignedWrap", "ADD") => "(uge (add $0, $1), $0)",
            ("hasNoUnsignedWrap", "SUB") => "(uge $0, $1)",
            ("hasNoSignedWrap", "ADD") => "(eq (add $0, $1), (saddsat $0, $1))",
            ("hasNoSignedWrap", "SUB") => "(eq (sub $0, $1), (ssubsat $0, $1))",
            ("hasDisjoint", "OR") => "(eq (and $0, $1), 0)",
            _ => return Ok(None),
        };
        let [a, b] = node.operands.as_slice() else { return Ok(None) };
        let holds = self.formula(promise, &[&self.bits(a)?, &self.bits(b)?])?;
        Ok((node.ty.lanes == 1).then(|| Value::Truth(Truth::implying(holds))))
    }
}
