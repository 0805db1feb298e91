//! Sheets, their edits and the window. None of it needs a display.

#[cfg(feature = "gui")]
mod documents;
#[cfg(feature = "gui")]
mod explain;
#[cfg(feature = "gui")]
mod gestures;
#[cfg(feature = "gui")]
mod library;
#[cfg(feature = "gui")]
mod plans;
#[cfg(feature = "gui")]
mod pointer;
mod rows;
mod sheets;
mod shell;
#[cfg(feature = "gui")]
mod steering;
#[cfg(feature = "gui")]
mod transistors;
#[cfg(feature = "gui")]
mod user;
#[cfg(feature = "gui")]
mod workbench;
