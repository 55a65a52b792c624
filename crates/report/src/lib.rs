//! Turns run records into tables, figures and a verdict.
