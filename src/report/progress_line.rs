//! The one line of progress at the foot of a terminal.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthChar;

use super::{Tone, wrap};
use crate::base::escape;
use crate::base::mutex::lock;
use crate::base::progress::{Counter, Hidden, Task};
use crate::base::{interrupt, threads};

const TICK: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ERASE_LINE: &str = "\r\x1b[2K";
/// The terminal echoes "^C" after the line. If that wrapped, the line could not be erased.
const MARGIN: usize = 3;

static LINE: Mutex<Line> = Mutex::new(Line {
    tasks: BTreeMap::new(),
    next_id: 0,
    count: None,
    started: None,
    is_drawn: false,
    is_closed: false,
});

struct Line {
    /// Oldest first. The oldest is the one shown, since it is likeliest to be the slow one.
    tasks: BTreeMap<u64, Entry>,
    next_id: u64,
    count: Option<Count>,
    /// `None` while there is nothing to show.
    started: Option<Instant>,
    is_drawn: bool,
    is_closed: bool,
}

struct Entry {
    label: String,
    state: String,
}

struct Count {
    done: usize,
    total: usize,
}

pub fn task(label: &str) -> Box<dyn Task> {
    // With no handler, a signal would leave the line on the screen.
    if interrupt::install_handler().is_err() {
        return Box::new(Hidden);
    }
    static TICKER: Once = Once::new();
    // If it can't start, the line still changes with each task.
    TICKER.call_once(|| drop(threads::spawn(tick)));
    let mut line = lock(&LINE);
    let id = line.next_id;
    line.next_id += 1;
    line.tasks.insert(id, Entry { label: escape::line(label), state: String::new() });
    line.started.get_or_insert_with(Instant::now);
    line.draw();
    Box::new(TaskHandle(id))
}

/// Only the outermost of nested counts is shown.
pub fn counter(total: usize) -> Box<dyn Counter> {
    let mut line = lock(&LINE);
    if line.count.is_some() {
        return Box::new(Hidden);
    }
    line.count = Some(Count { done: 0, total });
    Box::new(CountHandle)
}

/// Takes the line away while `print` runs.
pub fn suspend(print: impl FnOnce()) {
    let mut line = lock(&LINE);
    line.erase();
    print();
    line.draw();
}

/// Erases the line for good.
pub fn close() {
    let mut line = lock(&LINE);
    line.is_closed = true;
    line.erase();
}

fn tick() {
    loop {
        std::thread::sleep(TICK);
        lock(&LINE).draw();
    }
}

impl Line {
    fn draw(&mut self) {
        if self.tasks.is_empty() && self.count.is_none() {
            self.started = None;
        }
        let Some(started) = self.started.filter(|_| !self.is_closed) else { return self.erase() };
        let (head, tail) = self.words(started.elapsed());
        let mut room = wrap::width_of(std::io::stderr()).unwrap_or(80).saturating_sub(MARGIN);
        let head = take_columns(&head, &mut room);
        let tail = take_columns(&tail, &mut room);
        let tail = match anstream::stderr().current_choice() {
            anstream::ColorChoice::Never => tail,
            _ => Tone::Quiet.paint(&tail),
        };
        write(&format!("{ERASE_LINE}{head}{tail}"));
        self.is_drawn = true;
    }

    /// What is going on, and its details.
    fn words(&self, elapsed: Duration) -> (String, String) {
        let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
        let elapsed = humantime::format_duration(Duration::from_secs(elapsed.as_secs()));
        let (label, state) =
            self.tasks.values().next().map_or(("", ""), |it| (&*it.label, &*it.state));
        match self.count {
            Some(Count { done, total }) => {
                let url = label.rsplit(' ').next().unwrap_or_default();
                (format!("{spinner} fetching {done}/{total}"), format!(" {elapsed} {url} {state}"))
            }
            None => (format!("{spinner} {label}"), format!(" {elapsed} {state}")),
        }
    }

    fn erase(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            write(ERASE_LINE);
        }
    }
}

/// As much of `text` as fits in `room`, which is reduced by that much.
fn take_columns(text: &str, room: &mut usize) -> String {
    let fits = |character: &char| {
        let left = room.checked_sub(character.width().unwrap_or(0));
        *room = left.unwrap_or(0);
        left.is_some()
    };
    text.chars().take_while(fits).collect()
}

fn write(text: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

struct TaskHandle(u64);

impl Task for TaskHandle {
    fn update(&self, state: &str) {
        lock(&LINE).tasks.entry(self.0).and_modify(|entry| entry.state = escape::line(state));
    }
}

impl Drop for TaskHandle {
    fn drop(&mut self) {
        let mut line = lock(&LINE);
        line.tasks.remove(&self.0);
        line.draw();
    }
}

struct CountHandle;

impl Counter for CountHandle {
    fn advance(&self) {
        let mut line = lock(&LINE);
        if let Some(count) = &mut line.count {
            count.done += 1;
        }
        line.draw();
    }
}

impl Drop for CountHandle {
    fn drop(&mut self) {
        let mut line = lock(&LINE);
        line.count = None;
        line.draw();
    }
}
