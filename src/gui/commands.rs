//! The one table of commands, from which menus, the toolbar, shortcuts, the command palette and help are made.

use egui::{Button, Context, Event, Key, KeyboardShortcut, Modifiers, Role, Ui};

use super::{Action, App, Tab, icons, widgets};
use crate::elaboration::Repetition;

/// What must be so for a command to apply.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    Tab,
    Editable,
    Selection,
    Parts,
    EditableParts,
    EditableSelection,
    OnePart,
    Wires,
    Undo,
    Redo,
    Parent,
    Simulation,
    Result,
}

pub struct Entry {
    pub command: Command,
    pub menu: &'static str,
    /// Commands of one group stand together in their menu.
    pub group: usize,
    pub name: &'static str,
    pub icon: &'static str,
    shortcut: Option<KeyboardShortcut>,
    needs: Needs,
}

const PLAIN: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);
const ALT: Modifiers = Modifiers::ALT;

macro_rules! commands {
    ($($menu:literal $group:literal $command:ident $name:literal $icon:ident $needs:ident $([$modifiers:ident $key:ident])?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $($command),* }

        pub const COMMANDS: &[Entry] = &[$(Entry {
            command: Command::$command,
            menu: $menu,
            group: $group,
            name: $name,
            icon: icons::$icon,
            shortcut: commands!(@shortcut $($modifiers $key)?),
            needs: Needs::$needs,
        }),*];
    };
    (@shortcut) => { None };
    (@shortcut $modifiers:ident $key:ident) => { Some(KeyboardShortcut::new($modifiers, Key::$key)) };
}

commands! {
    "File" 0 New "New" FILE_PLUS Nothing [CTRL N];
    "File" 0 Open "Open…" FOLDER_OPEN Nothing [CTRL O];
    "File" 1 Save "Save" FLOPPY_DISK Tab [CTRL S];
    "File" 1 SaveAs "Save As…" FLOPPY_DISK Tab [CTRL_SHIFT S];
    "File" 1 Export "Export…" EXPORT Tab [CTRL E];
    "File" 1 ExportDerivation "Export Derivation…" EXPORT Result;
    "File" 2 TypePaths "Always Type Paths" KEYBOARD Nothing;
    "File" 3 Close "Close Tab" X Tab [CTRL W];
    "File" 3 Quit "Quit" SIGN_OUT Nothing [CTRL Q];
    "Edit" 0 Undo "Undo" ARROW_U_UP_LEFT Undo [CTRL Z];
    "Edit" 0 Redo "Redo" ARROW_U_UP_RIGHT Redo [CTRL_SHIFT Z];
    "Edit" 1 Cut "Cut" SCISSORS EditableParts [CTRL X];
    "Edit" 1 Copy "Copy" COPY Parts [CTRL C];
    "Edit" 1 Paste "Paste" CLIPBOARD Editable [CTRL V];
    "Edit" 1 Duplicate "Duplicate" COPY EditableParts [CTRL D];
    "Edit" 1 Delete "Delete" TRASH EditableSelection [PLAIN Delete];
    "Edit" 1 SelectAll "Select All" CORNERS_OUT Tab [CTRL A];
    "Edit" 2 Place "Add Block…" PLUS Editable [CTRL B];
    "Edit" 2 Rename "Rename" PENCIL_SIMPLE EditableSelection [PLAIN F2];
    "Edit" 2 Replace "Replace With…" SWAP EditableParts [CTRL H];
    "Edit" 2 MakeBlock "Make Block…" PACKAGE EditableParts [CTRL G];
    "Edit" 3 Rotate "Rotate" ARROW_CLOCKWISE EditableParts [CTRL R];
    "Edit" 3 Flip "Flip" FLIP_HORIZONTAL EditableParts [CTRL_SHIFT R];
    "Edit" 3 ToggleLabel "Wire or Label" TAG Wires [CTRL T];
    "Edit" 3 LayOut "Lay Out" TREE_STRUCTURE Editable [CTRL L];
    "View" 0 ZoomIn "Zoom In" MAGNIFYING_GLASS_PLUS Tab [CTRL Equals];
    "View" 0 ZoomOut "Zoom Out" MAGNIFYING_GLASS_MINUS Tab [CTRL Minus];
    "View" 0 Fit "Fit to View" CORNERS_OUT Tab [CTRL Num0];
    "View" 1 Find "Find…" MAGNIFYING_GLASS Tab [CTRL F];
    "View" 1 GoToDriver "Go to Driver" CROSSHAIR Selection [CTRL J];
    "View" 1 FanIn "Isolate Fan-in Cone" FUNNEL Selection [CTRL I];
    "View" 1 FanOut "Isolate Fan-out Cone" FUNNEL Selection [CTRL_SHIFT I];
    "View" 2 Enter "Enter Block" SIGN_IN OnePart [ALT ArrowDown];
    "View" 2 Leave "Leave Block" SIGN_OUT Parent [ALT ArrowUp];
    "View" 2 Unfold "Unfold Repetition" COPY Tab [CTRL U];
    "View" 3 Theme "Light or Dark" CIRCLE_HALF Nothing;
    "Simulate" 0 Simulate "Simulate" PLAY Tab [PLAIN F6];
    "Simulate" 0 Step "Step Clock" SKIP_FORWARD Simulation [PLAIN F7];
    "Simulate" 0 Restart "Restart" SKIP_BACK Simulation;
    "Simulate" 1 TruthTable "Truth Table" TABLE Tab [PLAIN F8];
    "Design" 0 Implement "Implement" CPU Tab [PLAIN F5];
    "Design" 0 Explore "Explore Area and Delay" CROSSHAIR Tab;
    "Design" 0 ImplementPanel "Implement Panel" TABLE Tab [CTRL F5];
    "Design" 0 Alternatives "Alternatives…" TREE_STRUCTURE EditableParts [PLAIN F3];
    "Design" 0 Fold "Fold into One Block…" PACKAGE EditableParts [PLAIN F4];
    "Design" 0 Lock "Lock or Unlock" LOCK EditableParts [CTRL_SHIFT L];
    "Design" 0 Check "Check Against File…" SCALES Tab [PLAIN F9];
    "Design" 0 Explain "Explain as Blocks…" MAGNIFYING_GLASS Tab [PLAIN F10];
    "Design" 0 Plan "Show Plan…" TREE_STRUCTURE Tab;
    "Design" 1 Learn "Learn from a Pair…" GRADUATION_CAP Nothing;
    "Design" 1 Rules "Browse Rules…" BOOKS Nothing;
    "Design" 1 Macrorules "Browse Macrorules…" BOOKS Nothing;
    "Design" 1 Problem "Solve a Fact Problem…" QUESTION Nothing;
    "Help" 0 Welcome "Welcome" HOUSE Nothing;
    "Help" 0 Palette "Command Palette…" COMMAND Nothing [CTRL K];
    "Help" 0 Help "Keys and Mouse" KEYBOARD Nothing [PLAIN F1];
}

impl Command {
    pub(super) fn entry(self) -> &'static Entry {
        &COMMANDS[self as usize]
    }

    pub(super) fn keys(self, context: &Context) -> String {
        self.entry()
            .shortcut
            .map(|shortcut| context.format_shortcut(&shortcut))
            .unwrap_or_default()
    }

    pub(super) fn applies(self, tab: Option<&Tab>) -> bool {
        let needs = self.entry().needs;
        let Some(tab) = tab else {
            return needs == Needs::Nothing;
        };
        let (selection, is_editable) = (&tab.selection, tab.lock().is_none());
        match needs {
            Needs::Nothing | Needs::Tab => true,
            Needs::Editable => is_editable,
            Needs::Selection => !selection.is_empty(),
            Needs::Parts => !selection.parts.is_empty(),
            Needs::EditableParts => is_editable && !selection.parts.is_empty(),
            Needs::EditableSelection => is_editable && !selection.is_empty(),
            Needs::OnePart => selection.only_part().is_some(),
            Needs::Wires => is_editable && !selection.wires.is_empty(),
            Needs::Undo => tab.history.undo_name().is_some(),
            Needs::Redo => tab.history.redo_name().is_some(),
            Needs::Parent => tab.levels.len() > 1,
            Needs::Result => tab.made().is_some(),
            Needs::Simulation => tab.trace().is_some(),
        }
    }

    /// The name, with the step that Undo or Redo would take.
    pub(super) fn title(self, tab: Option<&Tab>) -> String {
        let step = match self {
            Self::Undo => tab.and_then(|tab| tab.history.undo_name()),
            Self::Redo => tab.and_then(|tab| tab.history.redo_name()),
            _ => None,
        };
        step.map_or(self.entry().name.into(), |step| {
            format!("{} {step}", self.entry().name)
        })
    }

    pub(super) fn is_on(self, app: &App) -> bool {
        match self {
            Self::Simulate => app.tab().is_some_and(|tab| tab.simulation.is_some()),
            Self::ImplementPanel => app.implement_form.is_open,
            Self::Unfold => app
                .tab()
                .is_some_and(|tab| tab.repetition() == Repetition::Unfolded),
            Self::TypePaths => app.settings.type_paths,
            _ => false,
        }
    }

    pub(super) fn menu_item(self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        let title = self.title(app.tab());
        let button = Button::new(format!("{}  {title}", self.entry().icon))
            .shortcut_text(self.keys(ui.ctx()));
        let response = ui.add_enabled(self.applies(app.tab()), button.selected(self.is_on(app)));
        if widgets::named(response, Role::MenuItem, &title).clicked() {
            actions.push(Action::Command(self));
            ui.close();
        }
    }
}

/// The commands whose keys were pressed.
pub fn pressed(context: &Context) -> Vec<Action> {
    let is_typing = context.text_edit_focused();
    let action = |event: &Event| match event {
        Event::Copy if !is_typing => Some(Action::Command(Command::Copy)),
        Event::Cut if !is_typing => Some(Action::Command(Command::Cut)),
        Event::Paste(text) if !is_typing => Some(Action::Paste(text.clone())),
        Event::Key {
            key,
            modifiers,
            pressed: true,
            ..
        } => {
            let (key, modifiers) = match key {
                Key::Backspace => (Key::Delete, *modifiers),
                Key::Plus => (
                    Key::Equals,
                    Modifiers {
                        shift: false,
                        ..*modifiers
                    },
                ),
                Key::Y => (Key::Z, *modifiers | Modifiers::SHIFT),
                _ => (*key, *modifiers),
            };
            let is_pressed = |keys: KeyboardShortcut| {
                keys.logical_key == key && modifiers.matches_exact(keys.modifiers)
            };
            let entry = COMMANDS
                .iter()
                .find(|entry| entry.shortcut.is_some_and(is_pressed))?;
            (!is_typing || !["Edit", "View"].contains(&entry.menu))
                .then_some(Action::Command(entry.command))
        }
        _ => None,
    };
    context.input(|input| input.events.iter().filter_map(action).collect())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_two_commands_share_a_shortcut_or_a_name() {
        assert!(
            COMMANDS
                .iter()
                .filter_map(|entry| entry.shortcut)
                .all_unique()
        );
        assert!(COMMANDS.iter().map(|entry| entry.name).all_unique());
    }
}
