//! All integration tests. They are one binary, so that a change to the library is linked once.

mod architecture;
mod argo;
mod engine;
mod explain;
mod formats;
mod passes;
mod transistors;
mod window;
