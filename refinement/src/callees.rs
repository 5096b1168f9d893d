//! What a file says of each function that it defines: the registers that a call may write, and its stack.
//!
//! llc keeps values in any register that the code of a callee leaves alone, if no linker can replace that code.

use crate::text::Text;
use lanesmith_asm::{AssemblyFile, MachineFunction};
use lanesmith_isa::{Action, Directive, Flow, Item, Linkage, Register, SourceLine, SymbolType};
use rustc_hash::{FxHashMap, FxHashSet};

/// The bytes of each lane that a function and its callees take.
#[derive(Clone, Copy)]
pub(crate) struct Stack {
    pub size: u32,
    /// Whether they may take more, which the runtime must then provide.
    pub is_dynamic: bool,
}

#[derive(Default)]
struct Summary {
    /// The words that its code writes. `None` if those are not all known.
    writes: Option<FxHashSet<Register>>,
    /// The symbols that it may call.
    callees: Vec<String>,
    stack: Option<Stack>,
}

pub(crate) struct Callees(FxHashMap<String, Summary>);

impl Callees {
    pub fn of(file: &AssemblyFile) -> Self {
        let weak = file.listing.lines.iter().filter_map(|line| match line.directive()? {
            Directive::Linkage(Linkage::Weak, name) => Some(name),
            _ => None,
        });
        let (weak, mut value_of) = (weak.collect::<FxHashSet<_>>(), file.symbol_values());
        let objects = file.listing.lines.iter().filter_map(|line| match line.directive()? {
            Directive::Type(name, SymbolType::Object) => Some(name),
            _ => None,
        });
        let data = |name: &String| (name.clone(), Summary { writes: Some(FxHashSet::default()), ..Summary::default() });
        let mut summaries: FxHashMap<_, _> = objects.map(data).collect();
        for (name, function) in file.functions.iter().filter_map(|function| Some((function.name.as_ref()?, function))) {
            let mut resource =
                |key| value_of(&format!("{name}.{key}")).or_else(|| value_of(&format!(".L{name}.{key}")));
            let is_dynamic = ["has_dyn_sized_stack", "has_recursion"]
                .into_iter()
                .any(|key| resource(key).is_some_and(|flag| flag != 0));
            let stack =
                resource("private_seg_size").and_then(|size| Some(Stack { size: size.try_into().ok()?, is_dynamic }));
            let lines = file.lines(function);
            let calls = lines.iter().any(|line| matches!(line.flow(), Flow::Call | Flow::Indirect));
            let callees = lines.iter().filter(|_| calls).flat_map(named_symbols).collect::<Vec<_>>();
            let is_known =
                !weak.contains(name) && (!calls || !callees.is_empty() && resource("has_indirect_call") == Some(0));
            let writes = is_known.then(|| written(file, function)).flatten();
            summaries.entry(name.clone()).or_insert(Summary { writes, callees, stack });
        }
        Self(summaries)
    }

    pub fn stack(&self, name: &str) -> Option<Stack> {
        self.0.get(name)?.stack
    }

    /// The words that a call of the function may write, if all code that it may run is known.
    pub fn writes(&self, name: &str) -> Option<FxHashSet<Register>> {
        let (mut pending, mut seen, mut all) = (vec![name], FxHashSet::default(), FxHashSet::default());
        while let Some(name) = pending.pop() {
            if seen.insert(name) {
                let summary = self.0.get(name)?;
                all.extend(summary.writes.as_ref()?);
                pending.extend(summary.callees.iter().map(String::as_str));
            }
        }
        Some(all)
    }
}

fn named_symbols(line: &SourceLine) -> Vec<String> {
    let Item::Statement(statement) = &line.item else { return Vec::new() };
    let symbols = statement.symbolic().into_iter().flat_map(|symbolic| symbolic.operand.symbols());
    symbols.map(|symbol| symbol.trim_end_matches("$local").into()).collect()
}

fn written(file: &AssemblyFile, function: &MachineFunction) -> Option<FxHashSet<Register>> {
    let (lines, graph) = (file.lines(function), file.graph(function));
    let text = Text::new(file, function);
    let runs_on =
        graph.nodes.last().is_none_or(|last| matches!(last.flow(), Flow::Next | Flow::Branch(_) | Flow::Call));
    (text.inline.is_empty() && text.obstacle(function).is_none() && graph.unresolved.is_empty() && !runs_on)
        .then_some(())?;
    let of_line = |line: &SourceLine| match &line.item {
        Item::Statement(statement) => match statement.action() {
            Some(Action::MoveRelative(_) | Action::SetIndexMode(_)) => None,
            Some(Action::Call { callee: lanesmith_isa::Callee::Label(_), .. }) => None,
            _ => Some(statement.writes()),
        },
        Item::Opaque(opaque, _) => opaque.is_exact().then(|| opaque.writes.registers.clone()),
        _ => Some(Vec::new()),
    };
    let registers = lines.iter().map(of_line).collect::<Option<Vec<_>>>()?;
    Some(registers.into_iter().flatten().flat_map(Register::words).collect())
}
