//! The arms as all figures show them: one name and one colour each, in groups that a panel can hold.

use std::ops::Range;

use super::MOST_PANELS;
use crate::Study;
use crate::analysis::{Analysis, Arm};
use crate::chart::{RGBColor, can_draw};
use crate::study::{Cell, distinct};
use crate::text::{findings, list};

/// Okabe and Ito's colours without the yellow, then three of Paul Tol's: all safe for colour-blind readers.
pub(super) const PALETTE: [RGBColor; 9] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x33, 0x22, 0x88),
];
/// The first arm, where it is repeated in every group.
const REFERENCE: RGBColor = RGBColor(0x33, 0x33, 0x33);
const MOST_IN_GROUP: usize = 5;
const MOST_GROUPS: usize = 12;
const MOST_ENVIRONMENTS: usize = 12;

pub(super) struct Cast<'a> {
    pub members: Vec<Member<'a>>,
    /// The members that share a panel with the first.
    groups: Vec<Range<usize>>,
    /// The arms of each environment that is shown.
    pub environments: Vec<&'a [Arm<'a>]>,
    /// What a caption must add about names and omissions; empty or starting with a space.
    pub note: String,
}

pub(super) struct Member<'a> {
    pub label: &'a str,
    pub name: String,
    pub colour: RGBColor,
}

impl<'a> Cast<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Self {
        let environments: Vec<_> = analysis.environments().take(MOST_ENVIRONMENTS).collect();
        let labels = distinct(analysis.arms.iter().map(Arm::label));
        let cell_of = |label: &&str| analysis.study.cells.iter().find(|cell| cell.design.label == *label);
        let cells: Vec<_> = labels.iter().filter_map(cell_of).collect();
        let mut groups = groups(&cells);
        groups.truncate(MOST_GROUPS.min(MOST_PANELS / environments.len().max(1)));
        let member = |(index, cell): (usize, &&'a Cell)| {
            let colour = match groups.iter().find(|group| group.contains(&index)) {
                _ if cells.len() <= MOST_IN_GROUP + 1 => PALETTE[index],
                Some(_) if index > 0 && cells.len() <= PALETTE.len() + 1 => PALETTE[index - 1],
                Some(group) if index > 0 => PALETTE[index - group.start],
                _ => REFERENCE,
            };
            Member { label: &cell.design.label, name: cell.name.clone(), colour }
        };
        let members: Vec<_> =
            cells[..groups.last().map_or(0, |last| last.end)].iter().enumerate().map(member).collect();
        let mut note = findings::naming(analysis.study).map_or_else(String::new, |naming| format!(" {naming}"));
        if members.len() < cells.len() || analysis.environments().count() > environments.len() {
            let (arms, places) = (members.len(), environments.len());
            note +=
                &format!(" Only the first {arms} arms and {places} environments are drawn; the CSV files have all.");
        }
        Self { members, groups, environments, note }
    }

    /// The members of each group, led by the first arm.
    pub fn groups(&self) -> impl Iterator<Item = Vec<&Member<'a>>> {
        self.groups.iter().map(|group| {
            distinct([0].into_iter().chain(group.clone())).into_iter().map(|at| &self.members[at]).collect()
        })
    }

    pub fn member(&self, label: &str) -> Option<&Member<'a>> {
        self.members.iter().find(|member| member.label == label)
    }
}

/// Cuts the cells into the rows of the last one's grid, if those fit a panel, or else into even groups.
fn groups(cells: &[&Cell]) -> Vec<Range<usize>> {
    let last_arm = cells.iter().filter(|cell| cells.last().is_some_and(|last| last.design.arm == cell.design.arm));
    let (count, in_grid) = (cells.len(), last_arm.clone().count());
    let row = distinct(last_arm.filter_map(|cell| cell.design.grid.get(1..)?.last())).len();
    let (first, size) = match row {
        _ if count <= MOST_IN_GROUP + 1 => (0, count.max(1)),
        3..=6 if in_grid + 1 >= count => (count - in_grid, row),
        _ => (1, (count - 1).div_ceil((count - 1).div_ceil(MOST_IN_GROUP))),
    };
    (first..count).step_by(size).map(|start| start..count.min(start + size)).collect()
}

/// Numbers for the arms and environments whose names a PNG cannot show, the longest name first.
pub(crate) fn aliases(study: &Study) -> Vec<(String, String)> {
    let designs = || study.cells.iter().map(|cell| &cell.design);
    let kinds = [
        ("arm", distinct(designs().map(|design| &design.arm))),
        ("environment", distinct(designs().map(|design| &design.env))),
    ];
    let mut aliases = Vec::new();
    for (kind, names) in kinds {
        let unknown = names.into_iter().zip(1..).filter(|(name, _)| !can_draw(name));
        aliases.extend(unknown.map(|(name, number)| (name.clone(), format!("{kind} {number}"))));
    }
    aliases.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    aliases
}

/// The key to [`aliases`].
pub(crate) fn aliases_note(study: &Study) -> Option<String> {
    let pairs: Vec<_> = aliases(study).iter().map(|(name, alias)| format!("{name} is \"{alias}\"")).collect();
    (!pairs.is_empty()).then(|| format!("In the PNG figures, whose font lacks some letters, {}.", list(pairs, 60)))
}
