//! A user at the window, with a mouse and a keyboard.

use std::path::{Path, PathBuf};

use akin::formats::ReadOptions;
use akin::frontend::SourceSet;
use akin::gui::{App, Tab, install_theme};
use akin::schematic::{InputPin, OutputPin, PartId, Spot};
use akin::workspace::{Settings, Setup, Workspace};
use egui::{Event, Key, Modifiers, PointerButton, Role};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

pub struct User(pub Harness<'static, App>);

impl User {
    pub fn start(home: &Path) -> Self {
        Self::start_with(home, None)
    }

    /// Starts on `design.ron`, whose top has these fields.
    pub fn start_on(home: &Path, fields: &str) -> Self {
        let path = home.join("design.ron");
        std::fs::write(&path, format!("(version: 1, top: (name: \"t\", {fields}))")).unwrap();
        Self::start_with(home, Some((path, ReadOptions::default())))
    }

    pub fn start_with(home: &Path, file: Option<(PathBuf, ReadOptions)>) -> Self {
        Settings::update(home, |settings| settings.type_paths = true).unwrap();
        let file = file.map(|(path, options)| (SourceSet::from_path(&path).unwrap(), options));
        let app = App::new(
            Workspace::open(Setup {
                home: Some(home.into()),
                ..Setup::default()
            })
            .unwrap(),
            file,
        );
        let builder = Harness::builder()
            .with_size([1280.0, 800.0])
            .with_context_setup(install_theme);
        let mut user = Self(builder.build_ui_state(|ui, app: &mut App| app.show(ui), app));
        user.wait();
        user
    }

    pub fn wait(&mut self) {
        for _ in 0..3 {
            self.0.step();
            while !self.0.state().is_idle() {
                std::thread::sleep(std::time::Duration::from_millis(5));
                self.0.step();
            }
        }
    }

    pub fn tab(&self) -> &Tab {
        self.0.state().tab().unwrap()
    }

    pub fn part(&self, name: &str) -> PartId {
        self.tab()
            .sheet()
            .parts()
            .find(|(_, part)| part.name() == name)
            .unwrap()
            .0
    }

    pub fn middle(&self, name: &str) -> Spot {
        self.tab()
            .scene()
            .figure(self.part(name))
            .unwrap()
            .placed
            .bounds()
            .center()
    }

    pub fn sees(&self, label: &str) -> bool {
        self.0.query_all_by_label_contains(label).next().is_some()
    }

    pub fn press(&mut self, button: &str) {
        self.0.get_by_role_and_label(Role::Button, button).click();
        self.wait();
    }

    /// Clicks a control of any kind.
    pub fn choose(&mut self, label: &str) {
        self.0.get_by_label(label).click();
        self.wait();
    }

    pub fn open(&mut self, path: &Path) {
        self.0.state_mut().act(akin::gui::Action::Open(path.into()));
        self.wait();
    }

    pub fn key(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.wait();
    }

    pub fn write(&mut self, text: &str) {
        self.0.event(Event::Text(text.into()));
        self.wait();
    }

    pub fn enter(&mut self, text: &str) {
        self.write(text);
        self.key(Modifiers::NONE, Key::Enter);
    }

    pub fn fill(&mut self, field: &str, text: &str) {
        self.0.get_by_label(field).focus();
        self.wait();
        self.write(text);
    }

    pub fn enter_path(&mut self, path: &Path) {
        self.key(Modifiers::COMMAND, Key::A);
        self.enter(path.to_str().unwrap());
    }

    /// A click, if the two are the same.
    pub fn drag(&mut self, from: Spot, to: Spot) {
        self.drag_with(PointerButton::Primary, from, to, |_| {});
    }

    /// `meanwhile` happens just before the button is released.
    pub fn drag_with(
        &mut self,
        button: PointerButton,
        from: Spot,
        to: Spot,
        meanwhile: impl FnOnce(&mut Self),
    ) {
        let [from, to] = [from, to].map(|spot| self.0.state().screen_from_sheet(spot).unwrap());
        let button = |pos, pressed| Event::PointerButton {
            pos,
            button,
            pressed,
            modifiers: Modifiers::NONE,
        };
        let moves = [from.lerp(to, 0.5), to]
            .map(Event::PointerMoved)
            .into_iter()
            .filter(|_| from != to);
        [Event::PointerMoved(from), button(from, true)]
            .into_iter()
            .chain(moves)
            .for_each(|it| self.0.event(it));
        meanwhile(self);
        self.0.event(button(to, false));
        self.wait();
    }

    /// The names of the selected parts.
    pub fn selected(&self) -> Vec<&str> {
        self.tab()
            .selection()
            .parts
            .iter()
            .map(|id| self.tab().sheet()[*id].name())
            .collect()
    }

    pub fn click(&mut self, name: &str) {
        self.drag(self.middle(name), self.middle(name));
    }

    pub fn place(&mut self, block: &str, name: &str, at: Spot) {
        self.enter(block);
        self.drag(at, at);
        self.key(Modifiers::NONE, Key::F2);
        self.enter(name);
    }

    pub fn wire(&mut self, from: &str, to: &str, pin: usize) {
        let scene = self.tab().scene();
        let ends = [
            scene.output_at(OutputPin(self.part(from), 0)),
            scene.input_at(InputPin(self.part(to), pin)),
        ];
        self.drag(ends[0].unwrap().into(), ends[1].unwrap().into());
    }
}
