//! Schematics without a window: sheets and their edits, symbols, layout, wires, and the marks that draw them.
//!
//! A [`Project`] is a design as [`Sheet`]s, and every change to it is an [`Edit`]. An [`Analysis`] finds a sheet's
//! widths and [`Problem`]s. A [`Scene`] is the geometry that the canvas and the SVG export both draw.

pub mod svg;

mod analysis;
mod clip;
mod device_symbols;
mod devices;
mod diagnostic;
mod edit;
mod excerpt;
mod expand;
mod grid;
mod hierarchy;
mod history;
mod layout;
mod marks;
mod owners;
mod picture;
mod placed;
mod problems;
mod project;
mod read;
mod room;
mod route;
mod scene;
mod sheet;
mod stock;
mod swap;
mod symbol;
mod wiring;
mod write;

pub use analysis::Analysis;
pub use diagnostic::{Problem, Severity};
pub use edit::Edit;
pub use excerpt::{MAX_CONE_BLOCKS, MAX_DRAWN_BLOCKS, NetIndex, drawable, sketch};
pub use history::History;
pub use marks::{
    Anchor, BUS_WEIGHT, Bounds, Ink, LABEL_SIZE, LINE_WEIGHT, Look, Mark, Spot, Symbol, Text, spot,
};
pub use picture::Picture;
pub use placed::Placed;
pub use project::{Project, Refusal, SheetId, Site};
pub use room::Room;
pub use scene::{DOT_RADIUS, Figure, Hit, NetFigure, Scene};
pub use sheet::{
    BitRange, BlockUse, ConeSide, Feed, Form, Input, InputPin, NetPins, Nets, Output, OutputPin,
    Part, PartId, Selection, Sheet,
};
pub use stock::{Shelf, Stock, stock};
pub use swap::Swap;
pub use symbol::Symbols;
