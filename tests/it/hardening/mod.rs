//! Tests of hardening.
