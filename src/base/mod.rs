//! Names, diagnostics and job control, which every other module uses.

mod diagnostics;
mod format_version;
mod job_control;
mod name;
mod source_map;
mod text;

pub use diagnostics::{FileError, FormatError};
pub use format_version::{
    FORMAT_VERSION, LATEST_FORMAT_VERSION, deserialize_exact_version, deserialize_version,
};
pub use job_control::JobControl;
#[cfg(feature = "gui")]
pub(crate) use job_control::STACK_BYTES;
pub(crate) use job_control::{run_in_parallel, run_on_deep_stack, run_with_prefetch};
pub use name::{Name, find_nearest_name, format_suggestion};
pub use source_map::{SourceMap, SourceSpan};
pub use text::format_count;
pub(crate) use text::stored_as_text;
