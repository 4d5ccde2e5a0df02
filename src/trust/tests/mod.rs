//! Tests that need the real `ssh-keygen`.

mod openssh;
