//! Everything that the user can ask for. Menus, shortcuts, panels and tests all speak in these.

use std::path::PathBuf;

use super::Command;
use super::dialogs::{Dialog, Purpose};
use super::implement::Steer;
use super::library::LibraryAction;
use super::tab::TabId;
use super::workbench::WorkbenchAction;
use crate::base::Name;
use crate::formats::ReadOptions;
use crate::frontend::SourceSet;
use crate::ir::Bit;
use crate::schematic::{Edit, Form, PartId, Selection};

#[derive(Clone, Debug)]
pub enum Action {
    Command(Command),
    Edit(Edit),
    Select(Selection),
    /// Selects, and brings into view.
    Reveal(Selection),
    /// Hangs a new part on the pointer.
    Place(Form),
    Paste(String),
    Enter(PartId),
    /// Goes back up to this depth of the hierarchy.
    Leave(usize),
    /// Opens the logic that drives one wire of a circuit that is drawn closed.
    OpenCone(Bit),
    /// Likewise, for the logic that reads the wire.
    OpenReaders(Bit),
    /// Gives a simulated input the number in this text.
    SetInput(Name, String),
    Open(PathBuf),
    OpenWith(SourceSet, ReadOptions),
    OpenExample(&'static str),
    Activate(TabId),
    /// Asks first, if there is unsaved work.
    Close(TabId),
    Discard(TabId),
    /// Saves the active tab, and then does something else.
    Save {
        overwrite: bool,
        then: Vec<Action>,
    },
    AskPath(Purpose),
    UsePath(Purpose, PathBuf),
    Restore(usize),
    DiscardRecovered(usize),
    Workbench(WorkbenchAction),
    Library(LibraryAction),
    /// Loads the libraries again if another program has changed them.
    RefreshLibraries,
    /// Puts the active tab's result in place of the design that it implements.
    UseResult,
    Plan(super::plans::PlanAction),
    Steer(Steer),
    Explain(super::explain::ExplainAction),
    DismissBanner,
    Show(Box<Dialog>),
    CloseDialog,
    /// Says why something cannot be done.
    Refuse(String),
}

impl Action {
    pub(super) fn show(dialog: Dialog) -> Self {
        Self::Show(Box::new(dialog))
    }

    /// The edit, or else the reason why what was typed makes none.
    pub(super) fn edit_or_refuse(edit: Result<Edit, impl ToString>) -> Self {
        edit.map_or_else(|error| Self::Refuse(error.to_string()), Self::Edit)
    }
}
