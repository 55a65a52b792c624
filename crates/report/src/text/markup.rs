//! A table as plain text, Markdown, LaTeX or HTML. Users' names stay text in each.

use unicode_width::UnicodeWidthStr;

use super::printable;
use super::table::Table;

/// Names wider than this stick out of their column instead of widening it.
const WIDEST_COLUMN: usize = 60;
/// A table of more letters than this is scaled to fit a LaTeX page.
const WIDEST_UNSCALED: usize = 92;

pub(crate) fn plain(table: &Table) -> String {
    let mut sections = Vec::new();
    for section in &table.sections {
        let rows = [&table.header].into_iter().chain(&section.rows);
        let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|text| printable(text)).collect()).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].width().min(WIDEST_COLUMN)).max().unwrap_or(0);
        let widths: Vec<_> = (0..table.header.len()).map(width).collect();
        let mut text = printable(&section.heading) + "\n";
        for row in &rows {
            let padded = row.iter().zip(&widths).enumerate().map(|(column, (text, width))| {
                let padding = " ".repeat(width.saturating_sub(text.width()));
                if column == 0 { format!("  {text}{padding}") } else { format!("  {padding}{text}") }
            });
            text.extend([padded.collect::<String>().trim_end(), "\n"]);
        }
        sections.push(text);
    }
    sections.join("\n")
}

/// `text` with every letter for which `special` has a spelling replaced by it.
fn escape(text: &str, special: impl Fn(char) -> Option<String>) -> String {
    printable(text.trim_end()).chars().map(|letter| special(letter).unwrap_or_else(|| letter.into())).collect()
}

pub(crate) fn html_text(text: &str) -> String {
    escape(text, |letter| {
        Some(String::from(match letter {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            '"' => "&quot;",
            _ => return None,
        }))
    })
}

fn markdown_text(text: &str) -> String {
    // Brackets make a link only before a parenthesis, so intervals can stay as they are.
    let escaped = escape(&html_text(text).replace("&quot;", "\""), |letter| {
        "\\`*_|~$#".contains(letter).then(|| format!("\\{letter}"))
    });
    escaped.replace("](", "]\\(")
}

fn latex_text(text: &str) -> String {
    escape(text, |letter| {
        Some(String::from(match letter {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => return Some(format!("\\{letter}")),
            // After a row's end, these would be read as its options.
            '[' | ']' | '*' => return Some(format!("{{{letter}}}")),
            '\\' => "\\textbackslash{}",
            '~' => "\\textasciitilde{}",
            '^' => "\\textasciicircum{}",
            '<' => "\\textless{}",
            '>' => "\\textgreater{}",
            '|' => "\\textbar{}",
            '"' => "''",
            _ => return None,
        }))
    })
}

fn joined(row: &[String], separator: &str, text: impl Fn(usize, &str) -> String) -> String {
    row.iter().enumerate().map(|(column, field)| text(column, field)).collect::<Vec<_>>().join(separator)
}

pub(crate) fn markdown(table: &Table) -> String {
    let line = |row: &Vec<String>| format!("| {} |\n", joined(row, " | ", |_, text| markdown_text(text)));
    let rule = format!("| :-- |{}\n", " --: |".repeat(table.header.len() - 1));
    let mut text = String::new();
    for section in &table.sections {
        text += &format!("**{}**\n\n{}{rule}", markdown_text(&section.heading), line(&table.header));
        text.extend(section.rows.iter().map(line));
        text.push('\n');
    }
    text + &markdown_text(&table.note) + "\n"
}

pub(crate) fn latex(table: &Table, title: &str) -> String {
    let number = |column, text: &str| match column {
        0 => latex_text(text),
        _ => text.trim_end().replace('%', "\\%").replace('-', "$-$").replace('–', "--"),
    };
    let line = |row: &Vec<String>| format!("    {} \\\\\n", joined(row, " & ", number));
    let columns = table.header.len();
    let mut tabular = format!("  \\begin{{tabular}}{{l{}}}\n    \\toprule\n", "r".repeat(columns - 1));
    tabular += &line(&table.header);
    for section in &table.sections {
        let heading = latex_text(&section.heading);
        tabular += &format!("    \\midrule\n    \\multicolumn{{{columns}}}{{l}}{{\\emph{{{heading}}}}} \\\\\n");
        tabular.extend(section.rows.iter().map(line));
    }
    tabular += "    \\bottomrule\n  \\end{tabular}";
    let (packages, body) = match plain(table).lines().any(|line| line.width() > WIDEST_UNSCALED) {
        true => ("booktabs,graphicx", format!("  \\resizebox{{\\linewidth}}{{!}}{{%\n{tabular}}}")),
        false => ("booktabs", format!("  \\footnotesize\n  \\setlength{{\\tabcolsep}}{{4pt}}\n{tabular}")),
    };
    let caption = latex_text(&format!("{} {}", as_sentence(title), table.note)).replace(" ''", " ``");
    format!(
        "% Needs \\usepackage{{{packages}}}.\n\\begin{{table}}\n  \\centering\n  \
         \\caption{{{caption}}}\n  \\label{{tab:results}}\n{body}\n\\end{{table}}\n"
    )
}

fn as_sentence(title: &str) -> String {
    if title.ends_with(['.', '?', '!']) { title.into() } else { format!("{title}.") }
}

pub(crate) fn html(table: &Table) -> String {
    let line = |row: &[String], tag: &str| {
        format!("<tr>{}</tr>\n", joined(row, "", |_, text| format!("<{tag}>{}</{tag}>", html_text(text))))
    };
    let mut text = String::new();
    for section in &table.sections {
        text += &format!("<h3>{}</h3>\n<div class=\"scroll\"><table>\n", html_text(&section.heading));
        text += &format!("<thead>{}</thead><tbody>\n", line(&table.header, "th"));
        text.extend(section.rows.iter().map(|row| line(row, "td")));
        text += "</tbody></table></div>\n";
    }
    if !table.note.is_empty() {
        text += &format!("<p class=\"note\">{}</p>\n", html_text(&table.note));
    }
    text
}
