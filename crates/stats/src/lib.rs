//! Bootstrap intervals and other statistics over slices of numbers.
