//! Runs the real binaries on real repositories. One test binary, so that it links once.

mod support;

mod demo;
