//! Asking for a file: in the desktop's dialog, or by a typed path, which works everywhere.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use egui::{ScrollArea, Ui};
use itertools::Itertools;

use super::{Dialog, button_row, focused_box};
use crate::base::Name;
use crate::formats::EXTENSIONS;
use crate::frontend::LIST_EXTENSION;
use crate::gui::theme::Tokens;
use crate::gui::{Action, App, Tab, icons, widgets};

const MAX_ENTRIES: usize = 2000;
const LIST_HEIGHT: f32 = 200.0;

#[derive(Clone, Debug)]
pub enum Purpose {
    Open,
    SaveAs {
        then: Vec<Action>,
    },
    /// With the extension to suggest.
    Export(&'static str),
    ExportDerivation,
    /// A derivation to follow.
    Like,
    Check,
    Cells,
    /// The file before, at 0, or after, at 1.
    Precedent(usize),
    /// A folder of pairs, or one file that holds a pair.
    Precedents,
    AddLibrary,
    /// A library, new or not, to add this rule to.
    CopyRule(Name),
}

#[derive(Clone, Debug)]
pub struct PathForm {
    pub purpose: Purpose,
    text: String,
    /// A folder, and the names in it. Those of folders end in a separator.
    listing: Option<(String, Vec<String>)>,
}

impl Purpose {
    /// A result is wanted as a netlist, and anything else as a picture.
    pub(crate) fn export_of(tab: Option<&Tab>) -> Self {
        Self::Export(
            tab.and_then(Tab::result)
                .map_or("svg", |run| if run.has_transistors() { "sp" } else { "v" }),
        )
    }

    fn title(&self) -> &'static str {
        match self {
            Self::Open => "Open",
            Self::SaveAs { .. } => "Save As",
            Self::Export(_) => "Export",
            Self::ExportDerivation => "Export Derivation",
            Self::Like => "Follow a Derivation",
            Self::Cells => "Use Cells",
            Self::Check => "Check Against",
            Self::Precedent(_) | Self::Precedents => "Choose",
            Self::AddLibrary => "Add a Library",
            Self::CopyRule(_) => "Choose a Library",
        }
    }

    /// The dialog that asks for the path, and comes back afterwards.
    pub fn asker(&self) -> Option<Dialog> {
        match self {
            Self::Precedent(_) | Self::Precedents => Some(Dialog::Learn),
            Self::AddLibrary | Self::CopyRule(_) => Some(Dialog::Rules),
            _ => None,
        }
    }

    pub(crate) fn replaces(&self) -> bool {
        matches!(
            self,
            Self::SaveAs { .. } | Self::Export(_) | Self::ExportDerivation
        )
    }

    fn writes(&self) -> bool {
        self.replaces() || matches!(self, Self::CopyRule(_))
    }

    /// The first is the default.
    fn extensions(&self) -> Vec<&'static str> {
        let circuits = EXTENSIONS.iter().map(|(_, extension)| *extension);
        match self {
            Self::SaveAs { .. } | Self::Precedents | Self::AddLibrary | Self::CopyRule(_) => {
                vec!["ron"]
            }
            Self::Export(first) => [*first, "svg", "vcd", "sp"]
                .into_iter()
                .chain(circuits)
                .unique()
                .collect(),
            Self::ExportDerivation | Self::Like => vec!["ron"],
            Self::Cells => vec!["genlib", "lib", "liberty"],
            _ => circuits.chain([LIST_EXTENSION]).collect(),
        }
    }

    fn accepts(&self, path: &Path) -> bool {
        path.extension().is_some_and(|found| {
            self.extensions()
                .iter()
                .any(|known| found.eq_ignore_ascii_case(known))
        })
    }

    /// A file to write gets the default extension if it has none that fits.
    pub fn completed(&self, path: &Path) -> PathBuf {
        if self.writes() && !self.accepts(path) {
            path.with_added_extension(self.extensions()[0])
        } else {
            path.into()
        }
    }
}

impl PathForm {
    pub fn new(purpose: Purpose, app: &App) -> Self {
        let own = app
            .tab()
            .and_then(|tab| tab.file.as_ref())
            .map(|file| &file.path);
        let folder = own
            .or(app.settings.recent.first())
            .and_then(|path| path.parent())
            .map(Path::to_path_buf);
        let folder = folder
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default();
        let design = app
            .tab()
            .filter(|_| purpose.replaces())
            .map(|tab| tab.project().top().name().replace(['/', '\\'], "_"));
        // A result must not take the name of the file that its design came from.
        let suffix = match (&purpose, app.tab().and_then(Tab::result)) {
            (Purpose::ExportDerivation, _) => "-steps".into(),
            (_, Some(run)) => format!("-{}", run.parts()),
            _ => String::new(),
        };
        let path = folder.join(
            design
                .map(|name| format!("{name}{suffix}.{}", purpose.extensions()[0]))
                .unwrap_or_default(),
        );
        Self {
            purpose,
            text: String::new(),
            listing: None,
        }
        .with_path(&path)
    }

    pub fn with_path(self, path: &Path) -> Self {
        Self {
            text: path.to_string_lossy().into(),
            ..self
        }
    }

    /// The folder with its last separator, and the rest.
    fn split(&self) -> (&str, &str) {
        self.text.split_at(
            self.text
                .rfind(std::path::is_separator)
                .map_or(0, |at| at + 1),
        )
    }

    /// Blocks until the user has chosen. Where the desktop has no dialog, it gives nothing at once.
    pub fn ask_desktop(&self) -> Option<PathBuf> {
        let ((folder, name), title) = (self.split(), self.purpose.title());
        let dialog = rfd::FileDialog::new()
            .set_title(title)
            .set_directory(folder)
            .add_filter("Circuits", &self.purpose.extensions());
        match self.purpose {
            Purpose::Precedents => dialog.pick_folder(),
            _ if self.purpose.writes() => dialog.set_file_name(name).save_file(),
            _ => dialog.pick_file(),
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading(self.purpose.title());
        let is_entered = focused_box(ui, &mut self.text, "Path", "Type a path");
        ui.weak(
            self.purpose
                .extensions()
                .iter()
                .map(|extension| format!(".{extension}"))
                .join(" "),
        );
        self.list(ui);
        let typed = expanded(self.text.trim());
        let path = self.purpose.completed(&typed);
        let is_folder = matches!(self.purpose, Purpose::Precedents) && typed.is_dir();
        let is_file = !typed.is_dir()
            && !self.text.trim().is_empty()
            && (self.purpose.writes() || path.is_file());
        let is_usable = is_folder || is_file;
        let replaces = is_usable && self.purpose.replaces() && path.exists();
        button_row(ui, |ui| {
            let verb = if replaces {
                "Replace".into()
            } else if is_folder {
                "Choose Folder".into()
            } else {
                format!(
                    "{} File",
                    self.purpose.title().split(' ').next().unwrap_or_default()
                )
            };
            // Replacing a file takes a click, so that Enter cannot do it by accident.
            let is_clicked = ui
                .add_enabled_ui(is_usable, |ui| widgets::primary_button(ui, &verb))
                .inner
                .clicked();
            if is_clicked || is_entered && is_usable && !replaces {
                actions.push(Action::UsePath(self.purpose.clone(), path));
            }
            actions.extend(ui.button("Cancel").clicked().then_some(Action::CloseDialog));
            if replaces {
                widgets::badge(
                    ui,
                    icons::WARNING,
                    "That file exists.",
                    Tokens::of(ui).warning,
                );
            }
        });
    }

    fn list(&mut self, ui: &mut Ui) {
        let (folder, start) = self.split();
        let (folder, start) = (folder.to_owned(), start.to_owned());
        if self
            .listing
            .as_ref()
            .is_none_or(|(listed, _)| *listed != folder)
        {
            let entries = std::fs::read_dir(expanded(&folder).join("."))
                .into_iter()
                .flatten()
                .flatten()
                .take(MAX_ENTRIES);
            let names = entries.filter_map(|entry| {
                let name = entry
                    .file_name()
                    .into_string()
                    .ok()
                    .filter(|name| !name.starts_with('.'))?;
                if entry.path().is_dir() {
                    Some(format!("{name}{MAIN_SEPARATOR}"))
                } else {
                    self.purpose.accepts(&entry.path()).then_some(name)
                }
            });
            self.listing = Some((
                folder.clone(),
                names
                    .sorted_by_key(|name| (!name.ends_with(MAIN_SEPARATOR), name.clone()))
                    .collect(),
            ));
        }
        let names = self
            .listing
            .iter()
            .flat_map(|(_, names)| names)
            .filter(|name| self.purpose.writes() || name.starts_with(&start));
        let kept = if self.purpose.writes() {
            start.as_str()
        } else {
            ""
        };
        let parent = Path::new(&folder).parent().map(|parent| {
            (
                "..",
                icons::FOLDER,
                parent.join(kept).to_string_lossy().into_owned(),
            )
        });
        let entries = names.map(|name| match name.ends_with(MAIN_SEPARATOR) {
            true => (
                name.as_str(),
                icons::FOLDER,
                format!("{folder}{name}{kept}"),
            ),
            false => (name.as_str(), icons::FILE, format!("{folder}{name}")),
        });
        let (entries, mut chosen) = (parent.into_iter().chain(entries).collect_vec(), None);
        let area = ScrollArea::vertical()
            .max_height(LIST_HEIGHT)
            .min_scrolled_height(LIST_HEIGHT)
            .auto_shrink(false);
        area.show_rows(
            ui,
            ui.spacing().interact_size.y,
            entries.len(),
            |ui, rows| {
                for (name, icon, path) in &entries[rows] {
                    if widgets::row(ui, *path == self.text, &format!("{icon}  {name}"), "")
                        .clicked()
                    {
                        chosen = Some(path.clone());
                    }
                }
            },
        );
        self.text = chosen.unwrap_or_else(|| self.text.clone());
    }
}

/// The path that some text names, where `~` is the user's folder.
pub fn expanded(text: &str) -> PathBuf {
    let below_home = Path::new(text)
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    below_home.unwrap_or_else(|| text.into())
}
