//! What a release is made of, and cutting, publishing and verifying one.
