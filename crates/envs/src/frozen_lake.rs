//! A frozen lake with holes, on which a step may slip to either side.

use qsweep_core::Direction::{Down, Left, Right, Up};
use qsweep_core::settings::Invalid;
use qsweep_core::{
    Aim, Archive, Board, Env, EnvError, Observations, RewardBounds, Scene, Spec, Step, Stream, Terrain, choices,
    settings,
};

use crate::grid::Grid;
use crate::{Layout, map_text};

choices! {
    /// Gymnasium's two maps.
    pub enum MapName {
        Small = "4x4",
        Large = "8x8",
    }
}

/// The two ids differ in one default, and a default belongs to a type.
macro_rules! lake_settings {
    ($name:ident, $map_name:expr) => {
        settings! {
            pub struct $name {
                /// Which of Gymnasium's maps to use, "4x4" or "8x8", unless `map` is given.
                map_name: MapName = $map_name;
                /// Your own map, a line per row: S is a start, F frozen, H a hole and G a goal.
                map: Option<String> = None;
                /// Whether a step goes ahead, to its left or to its right with equal chance.
                is_slippery: bool = true;
            }
        }
    };
}
lake_settings!(SmallLake, MapName::Small);
lake_settings!(LargeLake, MapName::Large);

/// Actions are left, down, right and up.
pub struct FrozenLake {
    pub state: usize,
    grid: Grid,
    starts: Vec<usize>,
    is_slippery: bool,
    max_episode_steps: u32,
    success_return: f64,
}

impl FrozenLake {
    pub fn small(SmallLake { map_name, map, is_slippery }: SmallLake) -> Result<Self, Invalid> {
        let rows = map_text::rows(match (&map, map_name) {
            (Some(map), _) => map,
            (None, MapName::Small) => "SFFF\nFHFH\nFFFH\nHFFG",
            (None, MapName::Large) => "SFFFFFFF\nFFFFFFFF\nFFFHFFFF\nFFFFFHFF\nFFFHFFFF\nFHHFFFHF\nFHFFHFHF\nFFFHFFFG",
        })?;
        let advice = "a lake is made of `S` (start), `F` (frozen), `H` (hole) and `G` (goal)";
        let terrain = map_text::terrain(&rows, "FSGH", Terrain::Hazard, advice)?;
        let grid = Grid::open(rows[0].text.len(), terrain, [Left, Down, Right, Up]);
        map_text::shortest_path(&grid, &rows)?;
        let starts: Vec<usize> = grid.all(Terrain::Start).collect();
        Ok(Self { state: starts[0], grid, starts, is_slippery, max_episode_steps: 100, success_return: 0.7 })
    }

    pub fn large(LargeLake { map_name, map, is_slippery }: LargeLake) -> Result<Self, Invalid> {
        let lake = Self::small(SmallLake { map_name, map, is_slippery })?;
        Ok(Self { max_episode_steps: 200, success_return: 0.85, ..lake })
    }

    fn has_ended(&self) -> bool {
        matches!(self.grid.terrain(self.state), Terrain::Goal | Terrain::Hazard)
    }
}

impl Env for FrozenLake {
    fn spec(&self) -> Spec {
        Spec {
            max_episode_steps: Some(self.max_episode_steps),
            success_return: Some(self.success_return),
            // Random play almost never arrives. On slippery ice even the best policy falls short of 1.
            score_bounds: Some([0.0, 1.0]),
            aim: Some(Aim::Goal),
            rewards: Some(RewardBounds::last_step([0.0, 1.0])),
            ..Spec::new(Observations::Discrete(self.grid.targets.len()), 4)
        }
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = self.starts[stream.below(self.starts.len())];
        observation[0] = self.state as f32;
        Ok(())
    }

    fn step(&mut self, action: usize, stream: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let mut reward = 0.0;
        if !self.has_ended() {
            let heading = if self.is_slippery { action + 3 + stream.below(3) } else { action };
            self.state = self.grid.targets[self.state][heading % 4];
            reward = f64::from(self.grid.terrain(self.state) == Terrain::Goal);
        }
        observation[0] = self.state as f32;
        Ok(Step::new(reward, self.has_ended()))
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
    }

    fn draw(&self) -> Option<Scene> {
        let (ice, water) = ([205, 232, 248], [20, 70, 120]);
        Some(Layout::new(&self.grid.board).scene(self.state, ice, water))
    }

    fn board(&self) -> Option<Board> {
        Some(self.grid.board.clone())
    }
}
