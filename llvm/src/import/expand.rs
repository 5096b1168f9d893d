//! Expands the fragments of a source pattern, as TableGen does, into one tree for each choice of their alternatives.

use super::types::{Type, TypeSet};
use super::unsupported::Unsupported;
use crate::records::{Argument, Init, Record, Records};
use itertools::Itertools;

pub const MAX_FORMS: usize = 1024;
const MAX_DEPTH: u32 = 200;
const MAX_NODES: usize = 200_000;

#[derive(Clone, Copy, Debug)]
pub enum Operator<'r> {
    /// A leaf that matches any value.
    Any,
    Integer(i64),
    /// The operand that tells `sext_inreg` its width.
    Width(u32),
    /// A node, an intrinsic, a complex pattern or a condition code.
    Def(&'r Record),
}

#[derive(Clone, Debug)]
pub struct Tree<'r> {
    pub operator: Operator<'r>,
    pub operands: Vec<Tree<'r>>,
    pub types: TypeSet,
    /// The names that the pattern binds to this value.
    pub names: Vec<String>,
    /// The fragments whose C++ must accept this node, each with the number of its use.
    pub checks: Vec<(&'r Record, usize)>,
    /// The uses of fragments that have this node as an operand, each with the operand's index.
    pub roles: Vec<(usize, usize)>,
}

impl<'r> Tree<'r> {
    fn new(operator: Operator<'r>, operands: Vec<Self>) -> Self {
        Self { operator, operands, types: TypeSet::ANY, names: Vec::new(), checks: Vec::new(), roles: Vec::new() }
    }

    pub fn record(&self) -> Option<&'r Record> {
        if let Operator::Def(record) = self.operator { Some(record) } else { None }
    }

    /// A node's opcode without `ISD::`, or else the name of the record. A strict node has the same value as a plain one.
    pub fn opcode(&self) -> String {
        let Some(record) = self.record() else { return String::new() };
        let opcode = Some(record.get("Opcode").text()).filter(|_| record.is("SDNode")).unwrap_or(&record.name);
        opcode.strip_prefix("ISD::").unwrap_or(opcode).trim_start_matches("STRICT_").into()
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.operator, Operator::Integer(_))
            || ["Constant", "TargetConstant", "ConstantFP", "TargetConstantFP"].contains(&self.opcode().as_str())
    }

    /// The tree and all below it.
    pub fn nodes(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.operands.iter().flat_map(Self::nodes)).collect()
    }

    fn has_property(&self, property: &str) -> bool {
        self.record().is_some_and(|record| record.get("Properties").defs().contains(&property))
    }

    /// The tree in each order of operands that TableGen's matcher may take for it. `root` is the whole pattern.
    fn orders(&self, root: &Self) -> Result<Vec<Self>, Unsupported> {
        let below: Vec<_> = self.operands.iter().map(|operand| operand.orders(root)).try_collect()?;
        let mut all = combinations(below)?.into_iter().map(|operands| Self { operands, ..self.clone() }).collect_vec();
        let uses = |name: &String| root.nodes().iter().filter(|node| node.names.contains(name)).count();
        let takes_anything = |leaf: &Self| {
            matches!(leaf.operator, Operator::Any)
                && leaf.checks.is_empty()
                && leaf.names.iter().all(|name| uses(name) == 1)
        };
        // The first order is tried first, so it hides one that matches no more. A constant stays on the right.
        if let [a, b, ..] = self.operands.as_slice()
            && self.has_property("SDNPCommutative")
            && !b.is_constant()
            && !(takes_anything(a) && takes_anything(b))
        {
            let swapped = all.clone().into_iter().update(|tree| tree.operands.swap(0, 1));
            all.extend(swapped);
        }
        Ok(all)
    }

    /// C++ that walks a node's operands sees them in the order of the program, so each order is then another form.
    pub fn forms(self) -> Result<Vec<Self>, Unsupported> {
        let walks = |record: &Record| record.get("PredicateCode").text().contains("getOperand");
        let walker = |node: &Self| node.checks.iter().map(|(record, _)| *record).find(|record| walks(record));
        let Some(record) = self.nodes().into_iter().find_map(walker) else { return Ok(vec![self]) };
        let regroups = |node: &&Self| {
            let is_alike = |operand: &Self| operand.opcode() == node.opcode() && operand.checks.is_empty();
            node.has_property("SDNPAssociative") && node.operands.iter().any(is_alike)
        };
        if self.nodes().iter().any(regroups) {
            let cause = "it walks operands that TableGen may regroup".into();
            return Err(Unsupported::Predicate { name: record.label().into(), cause });
        }
        self.orders(&self)
    }
}

pub fn combinations<T: Clone>(choices: Vec<Vec<T>>) -> Result<Vec<Vec<T>>, Unsupported> {
    let count = choices.iter().fold(1, |count: usize, options| count.saturating_mul(options.len()));
    (count <= MAX_FORMS).then_some(()).ok_or(Unsupported::TooManyForms(MAX_FORMS))?;
    Ok(choices.into_iter().multi_cartesian_product().collect())
}

/// The operands of the fragment that is being expanded, by their formal names. `None` in the pattern itself.
type Scope<'s, 'r> = Option<&'s [(&'r str, Tree<'r>)]>;

pub struct Expander<'r> {
    records: &'r Records,
    uses: usize,
    nodes: usize,
}

impl<'r> Expander<'r> {
    /// No tree means that the pattern never matches, as with `null_frag`.
    pub fn trees(records: &'r Records, pattern: &'r Argument) -> Result<Vec<Tree<'r>>, Unsupported> {
        Self { records, uses: 0, nodes: 0 }.argument(&pattern.value, pattern.name.as_deref(), None, 0)
    }

    fn record(&self, name: &str) -> Result<&'r Record, Unsupported> {
        self.records.get(name).ok_or_else(|| Unsupported::Construct(name.into()))
    }

    fn argument(
        &mut self,
        value: &'r Init,
        name: Option<&str>,
        scope: Scope<'_, 'r>,
        depth: u32,
    ) -> Result<Vec<Tree<'r>>, Unsupported> {
        (depth < MAX_DEPTH && self.nodes < MAX_NODES).then_some(()).ok_or(Unsupported::TooLarge)?;
        let formal = scope.into_iter().flatten().find(|(formal, _)| Some(*formal) == name);
        let mut trees = match (value, value.integer()) {
            (Init::Dag(dag), _) => self.operation(self.record(&dag.operator)?, &dag.arguments, scope, depth)?,
            (Init::Def(def), _) => self.leaf(self.record(def)?, name.is_some(), depth)?,
            (Init::Unset, _) => vec![Tree::new(Operator::Any, Vec::new())],
            (_, Some(integer)) => vec![Tree::new(Operator::Integer(integer), Vec::new())],
            (other, _) => return Err(Unsupported::Construct(format!("{other:?}"))),
        };
        for tree in &mut trees {
            match formal {
                Some((_, actual)) => *tree = Tree { types: actual.types.and(tree.types), ..actual.clone() },
                None if scope.is_some() => {}
                None => {
                    let of_operator = value.dag().and_then(|dag| dag.name.clone());
                    tree.names.extend(name.map(str::to_owned).into_iter().chain(of_operator));
                }
            }
            self.nodes += if formal.is_some() { tree.nodes().len() } else { 1 };
        }
        Ok(trees)
    }

    fn leaf(&mut self, record: &'r Record, is_named: bool, depth: u32) -> Result<Vec<Tree<'r>>, Unsupported> {
        let mut tree = Tree::new(Operator::Any, Vec::new());
        let class = self.records.of(record.get("RegClass")).unwrap_or(record);
        if record.is("ValueType") && !is_named && record.name.starts_with('i') {
            let width = record.get("Size").integer().filter(|width| (1..=64).contains(width));
            tree.operator = Operator::Width(width.ok_or_else(|| Unsupported::Type(record.name.clone()))? as u32);
        } else if record.is("ValueType") {
            tree.types = types_of(record)?;
        } else if class.is("RegisterClass") {
            let held = class.get("RegTypes").defs();
            tree.types = TypeSet::ANY.keeping(|ty| held.iter().any(|name| Type::named(name) == Some(ty)));
        } else if record.is("Register") {
            tree.names.push(record.name.clone());
            tree.types = TypeSet::ANY.keeping(|ty| ty.width == 1 || record.name != "SCC");
        } else if !["node", "srcvalue"].contains(&record.name.as_str()) && !record.is("DAGOperand") {
            return self.operation(record, &[], Some(&[]), depth);
        }
        Ok(vec![tree])
    }

    fn operation(
        &mut self,
        record: &'r Record,
        arguments: &'r [Argument],
        scope: Scope<'_, 'r>,
        depth: u32,
    ) -> Result<Vec<Tree<'r>>, Unsupported> {
        if record.name == "null_frag" {
            return Ok(Vec::new());
        }
        let expand =
            |argument: &'r Argument| self.argument(&argument.value, argument.name.as_deref(), scope, depth + 1);
        let mut below: Vec<_> = arguments.iter().map(expand).try_collect()?;
        if record.is("ValueType") && below.len() == 1 {
            let types = types_of(record)?;
            return Ok(below.remove(0).into_iter().update(|tree| tree.types = tree.types.and(types)).collect());
        }
        let mut trees = Vec::new();
        for operands in combinations(below)? {
            match record.is("PatFrags") {
                true => trees.extend(self.fragment(record, operands, depth)?),
                false => trees.push(Tree::new(Operator::Def(record), operands)),
            }
            (trees.len() <= MAX_FORMS).then_some(()).ok_or(Unsupported::TooManyForms(MAX_FORMS))?;
        }
        Ok(trees)
    }

    fn fragment(
        &mut self,
        record: &'r Record,
        mut operands: Vec<Tree<'r>>,
        depth: u32,
    ) -> Result<Vec<Tree<'r>>, Unsupported> {
        let (formals, this_use) = (record.get("Operands").arguments(), self.uses);
        (formals.len() == operands.len()).then_some(()).ok_or_else(|| Unsupported::Construct(record.label().into()))?;
        self.uses += 1;
        operands.iter_mut().enumerate().for_each(|(index, operand)| operand.roles.push((this_use, index)));
        let scope = formals.iter().map(|formal| formal.name.as_deref().unwrap_or_default()).zip(operands).collect_vec();
        let has_code =
            ["PredicateCode", "ImmediateCode"].iter().any(|field| !record.get(field).text().trim().is_empty());
        let (mut trees, is_off) = (
            Vec::new(),
            record.get("PredicateCode").text().split_whitespace().join("").replace("(void)N;", "") == "returnfalse;",
        );
        for body in record.get("Fragments").items().iter().filter(|_| !is_off) {
            trees.extend(self.argument(body, None, Some(&scope), depth + 1)?);
        }
        trees.iter_mut().for_each(|tree| tree.checks.extend(has_code.then_some((record, this_use))));
        Ok(trees)
    }
}

fn types_of(value_type: &Record) -> Result<TypeSet, Unsupported> {
    match Type::named(&value_type.name) {
        Some(named) => Ok(TypeSet::ANY.keeping(|ty| ty == named)),
        None if ["OtherVT", "untyped", "fAny", "iAny", "vAny", "Any"].contains(&value_type.name.as_str()) => {
            Ok(TypeSet::ANY)
        }
        None => Err(Unsupported::Type(value_type.name.clone())),
    }
}
