//! Finds skills by words.
