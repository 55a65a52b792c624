//! Text and tables for LaTeX.

use super::Table;
use super::markup::escape;

/// A table of more letters than this is scaled to fit a page.
const WIDEST_UNSCALED: usize = 92;
/// From U+03B1 on.
const GREEK: [&str; 25] = [
    "alpha",
    "beta",
    "gamma",
    "delta",
    "varepsilon",
    "zeta",
    "eta",
    "theta",
    "iota",
    "kappa",
    "lambda",
    "mu",
    "nu",
    "xi",
    "mathrm{o}",
    "pi",
    "rho",
    "varsigma",
    "sigma",
    "tau",
    "upsilon",
    "varphi",
    "chi",
    "psi",
    "omega",
];

fn spelling(letter: char) -> Option<String> {
    Some(String::from(match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => return Some(format!("\\{letter}")),
        // After a row's end, these would be read as its options.
        '[' | ']' | '*' => return Some(format!("{{{letter}}}")),
        'α'..='ω' => return Some(format!("$\\{}$", GREEK[letter as usize - 'α' as usize])),
        '\\' => "\\textbackslash{}",
        '~' => "\\textasciitilde{}",
        '^' => "\\textasciicircum{}",
        '<' => "\\textless{}",
        '>' => "\\textgreater{}",
        '|' => "\\textbar{}",
        '"' => "''",
        '`' => "",
        '−' => "$-$",
        '±' => "$\\pm$",
        '×' => "$\\times$",
        '†' => "$\\dagger$",
        '–' => "--",
        '—' => "---",
        '’' => "'",
        '…' => "\\dots{}",
        _ => return None,
    }))
}

/// Whether pdfLaTeX can set this letter without further packages.
pub(crate) fn can_set(letter: char) -> bool {
    letter.is_ascii()
        || ('À'..='ÿ').contains(&letter)
        || "ĆćČčĐđĘęĚěŁłŃńŇňŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž".contains(letter)
        || spelling(letter).is_some()
}

pub(crate) fn text(text: &str) -> String {
    let text = format!(" {}", escape(text, spelling)).replace(" ''", " ``");
    text[1..].into()
}

fn as_sentence(title: &str) -> String {
    if title.ends_with(['.', '?', '!']) { title.into() } else { format!("{title}.") }
}

impl Table {
    /// The `tabular` alone, scaled down if it is wide.
    pub fn tabular(&self) -> String {
        let field = |(column, field): (usize, &String)| {
            if column == 0 { text(field) } else { text(&field.replace('-', "−")) }
        };
        let line =
            |row: &Vec<String>| format!("    {} \\\\\n", Vec::from_iter(row.iter().enumerate().map(field)).join(" & "));
        let columns = self.header.len();
        let mut tabular = format!("  \\begin{{tabular}}{{l{}}}\n    \\toprule\n", "r".repeat(columns - 1));
        tabular += &format!("    {} \\\\\n", Vec::from_iter(self.header.iter().map(|name| text(name))).join(" & "));
        for section in &self.sections {
            tabular += &format!(
                "    \\midrule\n    \\multicolumn{{{columns}}}{{l}}{{\\emph{{{}}}}} \\\\\n",
                text(&section.heading)
            );
            tabular.extend(section.rows.iter().map(line));
        }
        tabular += "    \\bottomrule\n  \\end{tabular}";
        if self.width() > WIDEST_UNSCALED {
            format!("  \\resizebox{{\\linewidth}}{{!}}{{%\n{tabular}}}")
        } else {
            format!("  \\footnotesize\n  \\setlength{{\\tabcolsep}}{{4pt}}\n{tabular}")
        }
    }

    /// The table as a float of this kind, with its caption.
    pub fn latex(&self, float: &str, title: &str, label: &str) -> String {
        let caption = text(&format!("{} {}", as_sentence(title), self.note()));
        let body = self.tabular();
        format!(
            "\\begin{{{float}}}\n  \\centering\n  \\caption{{{caption}}}\n  \\label{{tab:{label}}}\n{body}\n\\end{{{float}}}\n"
        )
    }

    /// A file for `\input`.
    pub fn latex_file(&self, title: &str) -> String {
        let table = self.clone().narrowed(WIDEST_UNSCALED + 20);
        let packages = if table.width() > WIDEST_UNSCALED { "booktabs,graphicx" } else { "booktabs" };
        format!("% Needs \\usepackage{{{packages}}}.\n{}", table.latex("table", title, "results"))
    }
}
