//! Turns scenes and state values into GIFs.
