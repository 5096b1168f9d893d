//! Rows of cells as a table of text.

/// Makes each column as wide as its widest cell.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// Text on one line, of which Markdown reads nothing as markup.
pub fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_control() => " ".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' | '@' | '#' => format!("\\{character}"),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A Markdown table whose heading is the first row.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let line =
        |row: &Vec<String>| format!("| {} |\n", row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "));
    let Some((heading, body)) = rows.split_first() else { return String::new() };
    format!("{}|{}\n{}", line(heading), "---|".repeat(heading.len()), body.iter().map(line).collect::<String>())
}
