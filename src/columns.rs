//! Rows of cells as a table of text.

/// Each column as wide as its widest cell.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// The first row is the heading. No cell can be read as markup.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let escaped = |cell: &String| -> String {
        let character = |own: char| match own {
            _ if own.is_control() => " ".into(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' | '@' => format!("\\{own}"),
            _ => own.to_string(),
        };
        cell.chars().map(character).collect()
    };
    let line = |row: &Vec<String>| format!("| {} |\n", row.iter().map(escaped).collect::<Vec<_>>().join(" | "));
    let Some((heading, body)) = rows.split_first() else { return String::new() };
    format!("{}|{}\n{}", line(heading), "---|".repeat(heading.len()), body.iter().map(line).collect::<String>())
}
