//! A table as plain text, Markdown, HTML or CSV. Users' names stay text in each.

use std::io;

use qsweep_core::text::printable;
use unicode_width::UnicodeWidthStr;

use super::Table;
use crate::csv_files::Rows;

/// Names wider than this stick out of their column instead of widening it.
const WIDEST_COLUMN: usize = 60;

/// `text` with every letter for which `special` has a spelling replaced by it.
pub(crate) fn escape(text: &str, special: impl Fn(char) -> Option<String>) -> String {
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

impl Table {
    pub fn plain(&self) -> String {
        let mut sections = Vec::new();
        for section in &self.sections {
            let rows = [&self.header].into_iter().chain(&section.rows);
            let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|text| printable(text)).collect()).collect();
            let width =
                |column: usize| rows.iter().map(|row| row[column].width().min(WIDEST_COLUMN)).max().unwrap_or(0);
            let widths: Vec<_> = (0..self.header.len()).map(width).collect();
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

    /// In letters, as plain text.
    pub fn width(&self) -> usize {
        self.plain().lines().map(UnicodeWidthStr::width).max().unwrap_or(0)
    }

    pub fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |\n", Vec::from_iter(row.iter().map(|text| markdown_text(text))).join(" | "))
        };
        let rule = format!("| :-- |{}\n", " --: |".repeat(self.header.len() - 1));
        let mut text = String::new();
        for section in &self.sections {
            text += &format!("**{}**\n\n{}{rule}", markdown_text(&section.heading), line(&self.header));
            text.extend(section.rows.iter().map(line));
            text.push('\n');
        }
        text + &markdown_text(&self.note()) + "\n"
    }

    /// Each field carries its column's name, which a narrow screen shows beside it.
    pub fn html(&self) -> String {
        let names: Vec<_> = self.header.iter().map(|name| html_text(name)).collect();
        let field = |(name, text): (&String, &String)| {
            // An interval may go below its number, but is not broken.
            let text = match html_text(text) {
                text if self.is_of_words || std::ptr::eq(name, &names[0]) || !text.contains(" [") => text,
                text => text.replacen(" [", " <span>[", 1) + "</span>",
            };
            format!("<td data-name=\"{name}\">{text}</td>")
        };
        let class = if self.is_of_words { " class=\"words\"" } else { "" };
        let mut text = String::new();
        for section in &self.sections {
            let header: String = names.iter().map(|name| format!("<th>{name}</th>")).collect();
            text += &format!(
                "<h3>{}</h3>\n<table{class}>\n<thead><tr>{header}</tr></thead><tbody>\n",
                html_text(&section.heading)
            );
            text.extend(
                section
                    .rows
                    .iter()
                    .map(|row| format!("<tr>{}</tr>\n", names.iter().zip(row).map(field).collect::<String>())),
            );
            text += "</tbody></table>\n";
        }
        text
    }

    pub fn csv(&self) -> io::Result<Vec<u8>> {
        // The mark makes spreadsheets read the file as UTF-8.
        let mut bytes = Vec::from("\u{feff}");
        let mut rows = Rows::new(&mut bytes, ["table"].into_iter().chain(self.header.iter().map(String::as_str)))?;
        for section in &self.sections {
            for row in &section.rows {
                rows.texts([&section.heading].into_iter().chain(row).map(|text| text.trim_end())).end()?;
            }
        }
        rows.finish().map(|()| bytes)
    }
}
