//! Tells a reviewer where to look.
