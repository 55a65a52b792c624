//! Turns runs into measures, curves and comparisons. It trains nothing, reads no file and draws nothing.
//!
//! Each run's record, or another tool's log, is first digested into a small [`Run`]. A [`Study`] holds those with
//! their design, and [`Analysis::new`] computes every number that a report shows. Nothing that was not measured is
//! filled in: a measure or a point of a curve exists only where every run of the cell has it.

mod analysis;
mod comparison;
mod conditions;
mod curves;
mod design;
mod measure;
mod pooled;
mod run;
mod sample;
mod series;
mod study;
mod summary;
mod timeline;
mod tuning;

pub use analysis::{Analysis, is_settled};
pub use comparison::{Comparison, Contrast, Outcome, Test};
pub use conditions::Inequality;
pub use curves::{Curve, CurveKind, Point};
pub use design::{CellDesign, Design, Published, Question, plain_env_name};
pub use measure::{Measure, Quantity};
pub use pooled::{Pooled, PooledArm};
pub use qsweep_stats::Estimate;
pub use run::{Log, Run};
pub use sample::Sample;
pub use series::Series;
pub use study::{Cell, Study};
pub use summary::{Check, Described, Summary};
pub use timeline::check_cut;
pub use tuning::{Candidate, Scale, TunedKey, Tuning};
