//! The arms as all figures show them: one name and one colour each, in groups that a panel can hold.

use std::ops::Range;

use qsweep_analysis::{Analysis, CellDesign, Described, Study};
use qsweep_chart::RGBColor;
use qsweep_chart::font::can_draw;
use qsweep_core::palette::{BLUE, GREEN, ORANGE, PINK, RED, SKY};
use qsweep_core::text::{distinct, list};

use crate::text::names;

/// Okabe and Ito's colours without the yellow, then three of Paul Tol's: all safe for colour-blind readers.
pub(super) const PALETTE: [RGBColor; 9] = [
    rgb(BLUE),
    rgb(RED),
    rgb(GREEN),
    rgb(PINK),
    rgb(ORANGE),
    rgb(SKY),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x33, 0x22, 0x88),
];
/// A figure has no more panels than this; the CSV files have everything.
pub(super) const MOST_PANELS: usize = 36;
/// The baseline, where it is repeated in every group.
const REFERENCE: RGBColor = RGBColor(0x33, 0x33, 0x33);
const MOST_IN_GROUP: usize = 5;
const MOST_GROUPS: usize = 12;
const MOST_ENVIRONMENTS: usize = 12;

pub(super) const fn rgb([red, green, blue]: qsweep_core::Color) -> RGBColor {
    RGBColor(red, green, blue)
}

pub(super) struct Cast<'a> {
    pub members: Vec<Member<'a>>,
    /// The members that share a panel with the first.
    groups: Vec<Range<usize>>,
    /// The arms of each environment that is shown.
    pub environments: Vec<&'a [Described<'a>]>,
    /// What a caption must add about names and omissions; empty or starting with a space.
    pub note: String,
}

pub(super) struct Member<'a> {
    pub id: &'a str,
    pub name: String,
    pub colour: RGBColor,
}

impl<'a> Cast<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Self {
        let environments: Vec<_> = analysis.environments().take(MOST_ENVIRONMENTS).collect();
        let ids = distinct(analysis.arms.iter().map(|arm| arm.id));
        let mut cells: Vec<_> = ids.iter().filter_map(|id| analysis.arms.iter().find(|arm| arm.id == *id)).collect();
        let baseline =
            analysis.comparisons.first().and_then(|found| ids.iter().position(|id| *id == analysis.sides(found)[1].id));
        baseline.into_iter().for_each(|baseline| cells[..=baseline].rotate_right(1));
        let mut groups = groups(&Vec::from_iter(cells.iter().map(|cell| cell.sample.design())));
        groups.truncate(MOST_GROUPS.min(MOST_PANELS / environments.len().max(1)));
        let member = |(index, cell): (usize, &&'a Described)| {
            let colour = match groups.iter().find(|group| group.contains(&index)) {
                _ if cells.len() <= MOST_IN_GROUP + 1 => PALETTE[index],
                Some(_) if index > 0 && cells.len() <= PALETTE.len() + 1 => PALETTE[index - 1],
                Some(group) if index > 0 => PALETTE[index - group.start],
                _ => REFERENCE,
            };
            Member { id: cell.id, name: cell.name.clone(), colour }
        };
        let members: Vec<_> =
            cells[..groups.last().map_or(0, |last| last.end)].iter().enumerate().map(member).collect();
        let mut note = names::about_arms(analysis).map_or_else(String::new, |naming| format!(" {naming}"));
        if members.len() < cells.len() || analysis.environments().count() > environments.len() {
            let arms = members.len();
            let places = environments.len();
            note +=
                &format!(" Only the first {arms} arms and {places} environments are drawn; the CSV files have all.");
        }
        Self { members, groups, environments, note }
    }

    /// The members of each group, led by the baseline.
    pub fn groups(&self) -> impl Iterator<Item = Vec<&Member<'a>>> {
        self.groups.iter().map(|group| {
            distinct([0].into_iter().chain(group.clone())).into_iter().map(|at| &self.members[at]).collect()
        })
    }

    pub fn member(&self, id: &str) -> Option<&Member<'a>> {
        self.members.iter().find(|member| member.id == id)
    }
}

/// Cuts the cells into the rows of the last one's grid, if those fit a panel, or else into even groups.
fn groups(cells: &[&CellDesign]) -> Vec<Range<usize>> {
    let last_arm = cells.iter().filter(|cell| cells.last().is_some_and(|last| last.arm == cell.arm));
    let count = cells.len();
    let in_grid = last_arm.clone().count();
    let row = distinct(last_arm.filter_map(|cell| cell.grid.get(1..)?.last())).len();
    let (first, size) = match row {
        _ if count <= MOST_IN_GROUP + 1 => (0, count.max(1)),
        3..=6 if in_grid + 1 >= count => (count - in_grid, row),
        _ => (1, (count - 1).div_ceil((count - 1).div_ceil(MOST_IN_GROUP))),
    };
    (first..count).step_by(size).map(|start| start..count.min(start + size)).collect()
}

/// Numbers for the arms and environments whose names a PNG cannot show, the longest name first.
pub(crate) fn aliases(study: &Study) -> Vec<(String, String)> {
    aliases_where(study, |name| !can_draw(name))
}

pub(crate) fn aliases_where(study: &Study, needs_one: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    let designs = || study.cells.iter().map(|cell| &cell.design);
    let kinds = [
        ("arm", distinct(designs().map(CellDesign::arm_name))),
        ("environment", distinct(designs().map(|design| design.env.as_str()))),
    ];
    let mut aliases = Vec::new();
    for (kind, names) in kinds {
        let unknown = names.into_iter().zip(1..).filter(|(name, _)| needs_one(name));
        aliases.extend(unknown.map(|(name, number)| (name.to_owned(), format!("{kind} {number}"))));
    }
    aliases.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    aliases
}

/// The key to [`aliases`].
pub(crate) fn aliases_note(study: &Study) -> Option<String> {
    let pairs: Vec<_> = aliases(study).iter().map(|(name, alias)| format!("{name} is \"{alias}\"")).collect();
    (!pairs.is_empty()).then(|| format!("In the PNG figures, whose font lacks some letters, {}.", list(pairs, 60)))
}
