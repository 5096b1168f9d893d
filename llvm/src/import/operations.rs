//! The value of one node, from those of its operands: lane by lane where the node has a formula, and by moving lanes
//! where it has none.

use super::dags::{Dags, any, constant, format_name, in_format, number};
use super::expand::{Operator, Tree};
use super::matched::{Lane, Matched, split};
use super::nodes::{self, Meaning, NEVER};
use super::types::Type;
use super::unsupported::Unsupported;
use crate::words::is_among;
use itertools::Itertools;
use lanesmith_isa::Mode;
use lanesmith_patterns::Dag;

/// Sharing makes a dag's text grow exponentially.
const MAX_OPERATIONS: usize = 4000;

/// The name under which `nodes` knows a node.
pub fn short_name(tree: &Tree) -> String {
    tree.opcode().replace("AMDGPUISD::", "A::").replace("int_amdgcn_", "")
}

pub struct Operation<'o, 't> {
    pub dags: &'o Dags,
    pub mode: Mode,
    pub tree: &'t Tree<'t>,
    pub ty: Type,
    pub operands: &'o [Matched<'t>],
}

impl Operation<'_, '_> {
    fn unknown(&self) -> Unsupported {
        Unsupported::Node(self.tree.opcode())
    }

    /// `None` if SelectionDAG has no such node.
    pub fn lanes(&self) -> Result<Option<Vec<Lane>>, Unsupported> {
        let (name, dags, ty) = (short_name(self.tree), self.dags, self.ty);
        let index = |operand: &Matched| {
            let value = constant(&operand.whole(dags)?).ok_or_else(|| self.unknown())?.bits();
            Some(value as usize).filter(|_| value < self.operands[0].lanes.len() as u128).ok_or_else(|| self.unknown())
        };
        let lanes = match (name.as_str(), self.operands) {
            ("UNDEF" | "POISON", []) => vec![Lane::undefined(); ty.lanes as usize],
            ("immAllOnesV" | "immAllZerosV", []) => {
                split(dags, &number(ty.bits(), -i32::from(name == "immAllOnesV")), ty)
            }
            ("BUILD_VECTOR", all) => all.iter().flat_map(|element| element.lanes.clone()).collect(),
            ("SCALAR_TO_VECTOR", [first]) => {
                first.lanes.iter().cloned().pad_using(ty.lanes as usize, |_| Lane::undefined()).collect()
            }
            ("EXTRACT_VECTOR_ELT", [vector, at]) => vec![vector.lanes[index(at)?].clone()],
            ("INSERT_VECTOR_ELT", [vector, element, at]) => {
                let mut lanes = vector.lanes.clone();
                lanes[index(at)?] = element.lanes[0].clone();
                lanes
            }
            ("ANY_EXTEND", [value]) => value.lanes.clone(),
            ("BITCAST", [value]) if value.ty.bits() == ty.bits() => self.recast(value)?,
            ("SELECT" | "VSELECT", [condition, set, clear])
                if condition.ty.width == 1 && set.ty == ty && clear.ty == ty =>
            {
                (0..ty.lanes as usize).map(|lane| self.selected(condition, [set, clear], lane)).try_collect()?
            }
            ("SETCC" | "A::SETCC", [first, _]) => {
                let code = self.tree.operands.last().and_then(Tree::record).filter(|code| code.is("CondCode"));
                match nodes::comparison(&code.ok_or_else(|| self.unknown())?.name, first.ty.format.is_some()) {
                    Some(meaning) if ty.width == 1 || name == "A::SETCC" => self.by_formula(&name, &meaning)?,
                    Some(_) => return Err(self.unknown()),
                    None if first.ty.format.is_none() && code.is_some_and(|code| code.name.starts_with("SETO")) => {
                        return Ok(None);
                    }
                    None => return Err(self.unknown()),
                }
            }
            _ => self.by_formula(&name, &self.meaning(&name).ok_or_else(|| self.unknown())?)?,
        };
        let size: usize = lanes.iter().map(|lane| lane.poison.size() + lane.bits.as_ref().map_or(0, Dag::size)).sum();
        let fits = |lane: &Lane| lane.bits.iter().all(|bits| dags.width(bits) <= ty.width);
        (lanes.len() == ty.lanes as usize && lanes.iter().all(fits)).then_some(()).ok_or_else(|| self.unknown())?;
        if size > MAX_OPERATIONS { Err(Unsupported::TooLarge) } else { Ok(Some(lanes)) }
    }

    /// Each new lane is poison where an old one that it overlaps is.
    fn recast(&self, value: &Matched) -> Result<Vec<Lane>, Unsupported> {
        let (old, new) = (value.ty.width, self.ty.width);
        let lane = |(lane, index): (Lane, u32)| {
            let overlapped = &value.lanes[(index * new / old) as usize..((index + 1) * new).div_ceil(old) as usize];
            Lane { poison: any(overlapped.iter().map(|lane| lane.poison.clone())), ..lane }
        };
        Ok(split(self.dags, &value.whole(self.dags)?, self.ty).into_iter().zip(0..).map(lane).collect())
    }

    /// The arm that is not chosen may be poison.
    fn selected(&self, condition: &Matched, [set, clear]: [&Matched; 2], lane: usize) -> Result<Lane, Unsupported> {
        let (dags, at) = (self.dags, lane.min(condition.lanes.len() - 1));
        let choose = |set, clear| Ok::<_, Unsupported>(dags.select(condition.lane(dags, at)?, set, clear));
        let of_arm = choose(set.lanes[lane].poison.clone(), clear.lanes[lane].poison.clone())?;
        let bits = choose(set.lane(dags, lane)?, clear.lane(dags, lane)?)?;
        Ok(Lane { bits: Some(bits), poison: any([condition.lanes[at].poison.clone(), of_arm]) })
    }

    /// The meanings that depend on the types come first.
    fn meaning(&self, name: &str) -> Option<Meaning> {
        let (width, exact) = (self.ty.width, |value: String| Some(Meaning { value, poison: NEVER }));
        match (name, self.tree.operands.last().map(|last| last.operator)) {
            ("SHL" | "SRL" | "SRA", _) => {
                Some(Meaning { value: format!("({} $0, $1)", name.to_lowercase()), poison: NEVER })
            }
            ("SIGN_EXTEND_INREG", Some(Operator::Width(from))) => exact(format!("(sext:iW (trunc:i{from} $0))")),
            ("FP_TO_SINT_SAT" | "FP_TO_UINT_SAT", Some(Operator::Width(to))) if to == width => {
                exact(format!("({}:iW:F $0)", name.to_lowercase()))
            }
            ("BSWAP", _) => {
                let mut parts = (0..width / 8).map(|byte| format!("(field:i8:{} $0)", 8 * byte)).collect_vec();
                while parts.len() > 1 {
                    parts = parts.iter().tuples().map(|(high, low)| format!("(concat {high}, {low})")).collect();
                }
                exact(parts.pop()?)
            }
            ("FCOPYSIGN", _) => exact("(or (fabs $0), (select (slt $1, 0), SIGN, 0))".into()),
            _ => nodes::meaning(name, self.mode),
        }
    }

    /// An operand at the width that the formula takes, and when it makes the node poison.
    fn adapted(&self, name: &str, index: usize, operand: Dag) -> (Dag, Option<Dag>) {
        let (dags, width) = (self.dags, self.ty.width);
        match (name, index) {
            ("SHL" | "SRL" | "SRA", 1) => {
                (dags.resized(&operand, width, false), dags.formula(&format!("(uge $0, {width})"), &[&operand]))
            }
            ("ROTL" | "ROTR", 1) | ("FSHL" | "FSHR", 2) => (dags.resized(&operand, width, false), None),
            ("FLDEXP", 1) if dags.width(&operand) < 32 => (dags.resized(&operand, 32, true), None),
            ("FP16_TO_FP", 0) => (dags.resized(&operand, 16, false), None),
            _ => (operand, None),
        }
    }

    fn by_formula(&self, name: &str, meaning: &Meaning) -> Result<Vec<Lane>, Unsupported> {
        let (dags, ty) = (self.dags, self.ty);
        let is_lanewise = self.operands.iter().all(|operand| operand.ty.lanes == ty.lanes);
        let width = if is_lanewise { ty.width } else { ty.bits() };
        let typed = |formula: &str| {
            let text = formula.replace(":iW", &format!(":i{width}"));
            let text =
                ty.format.map_or(text.clone(), |format| text.replace(":T", &format!(":{}", format_name(format))));
            self.operands
                .first()
                .and_then(|first| first.ty.format)
                .map_or(text.clone(), |format| in_format(&text, format))
        };
        let (value, poison) = (typed(&meaning.value), typed(meaning.poison));
        let compute = |inputs: Vec<(Dag, Dag)>| {
            let (inputs, mut poisons): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
            let (inputs, oversized): (Vec<_>, Vec<_>) =
                inputs.into_iter().enumerate().map(|(index, input)| self.adapted(name, index, input)).unzip();
            let inputs = inputs.iter().collect_vec();
            poisons.extend(oversized.into_iter().flatten().chain([dags.formula(&poison, &inputs)?]));
            let bits = dags.formula(&value, &inputs)?;
            // A count of 64 bits may be given as an `i32`, and AMDGPU's conversion clears the bits above its half.
            let is_resized =
                name.starts_with("CT") || name.contains("FFB") || is_among(name, "sffbh frexp_exp A::FP_TO_FP16");
            let bits = if is_resized { dags.resized(&bits, width, false) } else { bits };
            (dags.width(&bits) == width || is_among(name, "FP_TO_FP16 A::SETCC")).then(|| (bits, any(poisons)))
        };
        if !is_lanewise {
            let whole = |operand: &Matched| Ok((operand.whole(dags)?, operand.poison()));
            let (bits, poison) =
                compute(self.operands.iter().map(whole).try_collect()?).ok_or_else(|| self.unknown())?;
            (dags.width(&bits) == width).then_some(()).ok_or_else(|| self.unknown())?;
            return Ok(split(dags, &bits, ty)
                .into_iter()
                .map(|lane| Lane { poison: poison.clone(), ..lane })
                .collect());
        }
        let lane = |index: usize| {
            let input = |operand: &Matched| Ok((operand.lane(dags, index)?, operand.lanes[index].poison.clone()));
            let (bits, poison) =
                compute(self.operands.iter().map(input).try_collect()?).ok_or_else(|| self.unknown())?;
            Ok(Lane { bits: Some(bits), poison })
        };
        (0..ty.lanes as usize).map(lane).collect()
    }
}
