//! Elaborates parameterized RON definitions into circuits, and decompiles circuits back into definitions.

mod black_box;
mod block_arrays;
mod catalog;
mod clock;
mod color_refinement;
mod decompile;
mod definition;
mod drawing;
mod elaborate;
mod error;
mod instantiate;
mod net_table;
mod parameters;
mod primitive;
mod register;
mod resolved_call;
mod size_estimate;
mod syntax;
mod width_rules;
mod wiring_pattern;

pub use catalog::BlockCatalog;
pub use decompile::{
    DecompileError, DecompiledDesign, Repetition, decompile_circuit, decompile_for_display,
    decompile_nested,
};
pub use definition::{ConditionalBody, Definition, Design, Parameter, PortDecl};
pub use drawing::{Drawing, DrawnPart, DrawnWire, Placement, Point, Route, RouteStyle};
pub use error::{ElaborateError, ElaborateErrorKind};
pub(crate) use primitive::evaluate_width;
pub(crate) use resolved_call::{ArgumentWidth, CallHeader, ResolvedCall};
pub use size_estimate::has_large_value;
pub use syntax::{AssignTarget, BlockCall, BodyStatement, CallArgument, Reshape, WireExpr};
pub(crate) use width_rules::SliceBounds;
