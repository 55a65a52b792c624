//! The arms as all figures show them: one name and one colour each, in groups that a panel can hold.

use std::ops::Range;

use super::MOST_PANELS;
use crate::Study;
use crate::analysis::{Analysis, Arm};
use crate::chart::{RGBColor, can_draw};
use crate::study::distinct;
use crate::text::list;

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
/// A grid cell with a longer label is named by its values alone.
const LONGEST_LABEL: usize = 44;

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
        let design =
            |label: &&str| analysis.arms.iter().map(|arm| &arm.cell.design).find(|design| design.label == *label);
        let designs: Vec<_> = labels.iter().filter_map(design).collect();
        let last_key = designs.last().and_then(|last| Some((&last.arm, &last.grid.get(1..)?.last()?.0)));
        let row = last_key.map(|(arm, _)| {
            distinct(designs.iter().filter(|design| &design.arm == arm).filter_map(|design| design.grid.last())).len()
        });
        let mut groups = groups(designs.len(), row, designs.first().is_some_and(|first| first.grid.len() > 1));
        groups.truncate(MOST_GROUPS.min(MOST_PANELS / environments.len().max(1)));
        let (mut members, mut keys) = (Vec::new(), Vec::new());
        for (index, design) in designs.iter().enumerate().take(groups.last().map_or(0, |last| last.end)) {
            let colour = match groups.iter().find(|group| group.contains(&index)) {
                _ if designs.len() <= MOST_IN_GROUP + 1 => PALETTE[index],
                Some(_) if index > 0 && designs.len() <= PALETTE.len() + 1 => PALETTE[index - 1],
                Some(group) if index > 0 => PALETTE[index - group.start],
                _ => REFERENCE,
            };
            let mut name = design.label.clone();
            if design.grid.len() > 1
                && designs.iter().any(|other| other.arm == design.arm && other.label.len() > LONGEST_LABEL)
            {
                let (names, values): (Vec<_>, Vec<_>) =
                    design.grid.iter().map(|(key, value)| (&**key, &**value)).unzip();
                keys.push(format!("{}[{}]", design.arm, names.join(", ")));
                name = format!("{}[{}]", design.arm, values.join(", "));
            }
            members.push(Member { label: &design.label, name, colour });
        }
        let mut note =
            if keys.is_empty() { String::new() } else { format!(" Cells are named {}.", list(distinct(keys), 3)) };
        if members.len() < designs.len() || analysis.environments().count() > environments.len() {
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

/// Cuts `count` arms into even groups, or into the rows of a grid where those are `row` cells long.
fn groups(count: usize, row: Option<usize>, starts_with_grid: bool) -> Vec<Range<usize>> {
    let (first, size) = match row {
        _ if count <= MOST_IN_GROUP + 1 => (0, count.max(1)),
        Some(row @ 2..=6) => (usize::from(!starts_with_grid), row),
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
