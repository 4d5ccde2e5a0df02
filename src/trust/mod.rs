//! Who approved which bytes, and the policy that gates delivery.
