//! `update`.
