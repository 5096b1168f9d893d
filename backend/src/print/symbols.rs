//! The directives that give a symbol its section, linkage and data.

use lanesmith_ir::{Binding, Global, Problem, Symbol};
use lanesmith_isa::{Directive, Linkage, Section, SourceLine, SymbolType};

/// The switch to the symbol's section, unless that is `.text`. `usual` is the section of a symbol that names none.
pub(super) fn section(name: &str, symbol: &Symbol, usual: &str, flags: &str) -> Option<SourceLine> {
    let group = symbol.comdat.clone();
    let of_group = || group.as_ref().map(|_| format!("{usual}.{name}"));
    let name = symbol.section.clone().or_else(of_group).unwrap_or(usual.into());
    let flags = Some(format!("{flags}{}", if group.is_some() { "G" } else { "" }));
    (name != ".text" || group.is_some())
        .then(|| Directive::Section(Section { name, flags, group, is_quoted: true }).into())
}

/// The directives up to the label, and the label.
pub(super) fn definition(name: &str, symbol: &Symbol, least_alignment: u64, ty: SymbolType) -> Vec<SourceLine> {
    let binding = match symbol.binding {
        Binding::Global => Some(Linkage::Global),
        Binding::Weak => Some(Linkage::Weak),
        Binding::Local => None,
    };
    let visibility = symbol.visibility.map(|name| if name == "hidden" { Linkage::Hidden } else { Linkage::Protected });
    let linkage = binding.into_iter().chain(visibility).map(|linkage| Directive::Linkage(linkage, name.into()));
    let log2 = symbol.alignment.unwrap_or(1).max(least_alignment).ilog2();
    let directives = linkage.chain([Directive::Align { log2, fill: None }, Directive::Type(name.into(), ty)]);
    directives.map(SourceLine::from).chain([SourceLine::of_label(name)]).collect()
}

pub(super) fn variable(global: &Global) -> Result<Vec<SourceLine>, Problem> {
    let Global { name, symbol, .. } = global;
    let data = match &global.data {
        Ok(data) => data,
        // Neither a compiled function nor another object can name such a variable.
        Err(_) if symbol.binding == Binding::Local && symbol.section.is_none() => return Ok(Vec::new()),
        Err(problem) if name == "module" => return Err(problem.clone()),
        Err(problem) => {
            return Err(global.place.unsupported(format!("the global @{name} cannot be kept: {}", problem.message)));
        }
    };
    let is_zero = data.runs.iter().all(|(_, bytes)| bytes.iter().all(|&byte| byte == 0));
    let (usual, flags) =
        if data.is_constant { (".rodata", "a") } else { (if is_zero { ".bss" } else { ".data" }, "aw") };
    let (mut lines, mut end) = (vec![SourceLine::blank()], 0);
    lines.extend(section(name, symbol, usual, flags));
    lines.extend(definition(name, symbol, symbol.alignment.unwrap_or(data.alignment), SymbolType::Object));
    let runs = data.runs.iter().filter(|_| !is_zero).map(|(start, bytes)| (*start, &bytes[..]));
    for (start, bytes) in runs.chain([(data.size, &[][..])]) {
        lines.extend((start > end).then(|| Directive::Zeros(start - end).into()));
        lines.extend(bytes.chunks(16).map(|row| Directive::Bytes(row.into()).into()));
        end = start.saturating_add(bytes.len() as u64);
    }
    lines.extend(
        [Directive::Size(name.clone(), Some(data.size)), Directive::Section(Section::text())].map(SourceLine::from),
    );
    Ok(lines)
}
