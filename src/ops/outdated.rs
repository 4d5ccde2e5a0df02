//! `outdated`.
