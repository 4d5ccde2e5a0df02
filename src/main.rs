//! The skillhold command.

fn main() {}
