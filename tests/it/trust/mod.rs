//! Signed reviews, and the policy that asks for them.

mod keys;
mod openssh;
