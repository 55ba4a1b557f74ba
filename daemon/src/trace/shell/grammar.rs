//! Flattens the syntax tree of tree-sitter's Bash grammar into steps.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use tree_sitter::{Node, Parser};

use super::effects::Effect;
use super::step::{Link, Step};
use super::wrappers::{inline_script, unquote, without_wrappers};
use crate::trace::{QuickMap, paths};

/// What lies beyond this many bytes of a command is not looked at.
pub(super) const LONGEST: usize = 256 << 10;
const DEEPEST: usize = 200;
/// The most text whose outlines are remembered.
const MOST_REMEMBERED: usize = 4 << 20;

pub(crate) fn steps(command: &str) -> Vec<Step<'_>> {
    let outline = outline(command);
    let step = |span: &Span| span.in_text(command, &outline.folder);
    outline.spans.iter().map(step).collect()
}

/// Where a command went with `cd` before it did anything. Empty if nowhere.
pub(crate) fn starting_folder(command: &str) -> String {
    outline(command).folder.clone()
}

struct Outline {
    spans: Vec<Span>,
    folder: String,
}

/// A step, as places in the command's text.
#[derive(Default)]
struct Span {
    words: Vec<Range<usize>>,
    targets: Vec<Range<usize>>,
    then: Link,
    folder: String,
    within: Option<Range<usize>>,
    is_conditional: bool,
    /// What was worked out from the words, for the next time that the command is met.
    wrappers: OnceLock<usize>,
    effect: OnceLock<Effect>,
}

impl Span {
    fn in_text<'a>(&self, command: &'a str, start: &str) -> Step<'a> {
        let text = |range: &Range<usize>| command.get(range.clone()).unwrap_or_default();
        let words: Vec<&str> = self.words.iter().map(text).collect();
        let folder = paths::under(start, &self.folder).unwrap_or(&self.folder);
        let wrappers = *self
            .wrappers
            .get_or_init(|| words.len() - without_wrappers(&words).len());
        let path = words.get(wrappers).map_or("", |word| unquote(word));
        let mut step = Step {
            effect: Effect::Runs,
            program: path.rsplit('/').next().unwrap_or_default(),
            wrappers,
            words,
            targets: self.targets.iter().map(text).map(unquote).collect(),
            then: self.then,
            folder: folder.into(),
            within: self.within.as_ref().map(text),
            is_conditional: self.is_conditional,
        };
        step.effect = *self.effect.get_or_init(|| step.work_out_effect());
        step
    }
}

/// Each command is asked about several times, and parsing it costs more than any of the answers.
#[derive(Default)]
struct Memory {
    outlines: QuickMap<String, Arc<Outline>>,
    bytes: usize,
}

fn memory() -> MutexGuard<'static, Memory> {
    static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(Mutex::default);
    MEMORY.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    static PARSER: RefCell<Parser> = {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits the library");
        RefCell::new(parser)
    };
}

fn outline(command: &str) -> Arc<Outline> {
    if let Some(known) = memory().outlines.get(command) {
        return Arc::clone(known);
    }
    let outline = Arc::new(PARSER.with_borrow_mut(|parser| Walk::through(command, parser)));
    let mut memory = memory();
    if memory.bytes > MOST_REMEMBERED {
        *memory = Memory::default();
    }
    memory.bytes += command.len() + size_of::<Span>() * outline.spans.len();
    memory.outlines.insert(command.into(), Arc::clone(&outline));
    outline
}

/// Bare words and pipes hold no other syntax. Many commands are no more than that, and need no tree.
fn is_plain_pipeline(script: &str) -> bool {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:=@,+".contains(&byte);
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(is_bare);
    script
        .split(" | ")
        .all(|command| command.split(' ').all(is_word))
}

struct Walk<'a> {
    command: &'a str,
    parser: &'a mut Parser,
    spans: Vec<Span>,
    place: Place,
    depth: usize,
}

/// What surrounds the node at hand.
#[derive(Clone, Default)]
struct Place {
    /// Where the script that is being walked begins in the command.
    offset: usize,
    folder: String,
    folder_before: String,
    within: Option<Range<usize>>,
    is_conditional: bool,
}

impl<'a> Walk<'a> {
    fn through(command: &'a str, parser: &'a mut Parser) -> Outline {
        let mut walk = Self {
            command,
            parser,
            spans: Vec::new(),
            place: Place::default(),
            depth: 0,
        };
        walk.script(0..command.len().min(LONGEST));
        let folder = walk.starting_folder();
        Outline {
            spans: walk.spans,
            folder,
        }
    }

    fn starting_folder(&self) -> String {
        let prepares = |span: &&Span| {
            let step = span.in_text(self.command, "");
            step.within.is_none() && (matches!(step.program(), "cd" | "pushd") || step.sets_up())
        };
        if self.spans.iter().all(|span| span.folder.is_empty()) {
            return String::new();
        }
        let work: Vec<&Span> = self.spans.iter().skip_while(prepares).collect();
        let Some(first) = work
            .first()
            .filter(|first| first.within.is_none() || first.is_conditional)
        else {
            return String::new();
        };
        let stays = |span: &&Span| paths::under(&first.folder, &span.folder).is_some();
        if work.iter().all(stays) {
            first.folder.clone()
        } else {
            String::new()
        }
    }

    fn script(&mut self, range: Range<usize>) {
        if is_plain_pipeline(self.text(&range)) {
            return self.plain_pipeline(range);
        }
        // The grammar's scanner hands characters to C's `isdigit`, which crashes on large ones. None of them is syntax.
        let harmless = |&byte: &u8| match byte {
            b'\r' => b' ',
            0 | 0x80.. => b'x',
            _ => byte,
        };
        let text: Vec<u8> = self.command.as_bytes()[range.clone()]
            .iter()
            .map(harmless)
            .collect();
        if let Some(tree) = self.parser.parse(&text, None) {
            self.place.offset = range.start;
            self.node(tree.root_node());
        }
    }

    fn plain_pipeline(&mut self, range: Range<usize>) {
        let (mut words, mut start) = (Vec::new(), range.start);
        for word in self.text(&range).split(' ') {
            if word == "|" {
                self.push(std::mem::take(&mut words));
                self.link(Link::Pipe);
            } else {
                words.push(start..start + word.len());
            }
            start += word.len() + 1;
        }
        self.push(words);
    }

    fn node(&mut self, node: Node) {
        if self.depth == DEEPEST {
            return;
        }
        self.depth += 1;
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                self.simple(node)
            }
            "variable_assignment" => self.assignment(node),
            "test_command" => self.push(
                node.child(0)
                    .map(|mark| self.range(mark))
                    .into_iter()
                    .collect(),
            ),
            "file_redirect" => self.redirect(node),
            "&&" => self.link(Link::And),
            "||" => self.link(Link::Or),
            "|" | "|&" => self.link(Link::Pipe),
            "&" => self.link(Link::Background),
            "subshell" => {
                let outside = self.place.clone();
                self.children(node);
                self.place = outside;
            }
            "for_statement"
            | "c_style_for_statement"
            | "while_statement"
            | "if_statement"
            | "case_statement"
            | "function_definition"
            | "negated_command" => self.conditional(node),
            "heredoc_body" | "herestring_redirect" | "string" | "comment" => {}
            _ => self.children(node),
        }
        self.depth -= 1;
    }

    fn children(&mut self, node: Node) {
        for child in node.children(&mut node.walk()) {
            self.node(child);
        }
    }

    fn conditional(&mut self, node: Node) {
        let (outside, whole) = (self.place.clone(), self.range(node));
        self.place.within.get_or_insert(whole);
        self.place.is_conditional = true;
        self.children(node);
        self.place = outside;
    }

    /// `url=$(gh pr create)` runs a program too.
    fn assignment(&mut self, node: Node) {
        if node
            .child_by_field_name("value")
            .is_some_and(|value| value.kind() == "command_substitution")
        {
            self.conditional(node);
        }
        self.push(vec![self.range(node)]);
    }

    fn simple(&mut self, node: Node) {
        let (mut words, mut redirects): (Vec<Range<usize>>, _) = (Vec::new(), Vec::new());
        for child in node.children(&mut node.walk()) {
            let range = self.range(child);
            match child.kind() {
                "file_redirect" => redirects.push(child),
                "herestring_redirect" | "comment" | "ERROR" => {}
                _ if range.is_empty() => {}
                _ => {
                    // After a long pipeline, the grammar can take the next line for more arguments.
                    if words
                        .last()
                        .is_some_and(|last| self.ends_line(last.end..range.start))
                    {
                        self.push(std::mem::take(&mut words));
                    }
                    words.push(range);
                }
            }
        }
        self.push(words);
        redirects
            .into_iter()
            .for_each(|redirect| self.redirect(redirect));
    }

    fn ends_line(&self, gap: Range<usize>) -> bool {
        let gap = self.text(&gap);
        gap.contains('\n') && !gap.contains('\\')
    }

    fn push(&mut self, words: Vec<Range<usize>>) {
        let texts: Vec<&str> = words.iter().map(|word| self.text(word)).collect();
        if let Some(at) = inline_script(&texts) {
            return self.inline(&words, at);
        }
        self.spans.push(Span {
            words,
            folder: self.place.folder.clone(),
            within: self.place.within.clone(),
            is_conditional: self.place.is_conditional,
            ..Span::default()
        });
        let Place {
            folder,
            folder_before,
            ..
        } = &mut self.place;
        match texts[..] {
            ["cd", "-"] | ["popd"] => std::mem::swap(folder, folder_before),
            ["cd" | "pushd", .., path] if folder.len() < 4096 => {
                let next = paths::join(folder, unquote(path));
                *folder_before = std::mem::replace(folder, next);
            }
            _ => {}
        }
    }

    /// Walks the script that is word `at`, in place of the shell that runs it.
    fn inline(&mut self, words: &[Range<usize>], at: usize) {
        let (outside, script) = (self.place.clone(), &words[at]);
        let is_quoted = script.len() > 1 && self.text(script).starts_with(['\'', '"']);
        let quotes = usize::from(is_quoted);
        self.place
            .within
            .get_or_insert(words[0].start..words[words.len() - 1].end);
        self.script(script.start + quotes..script.end - quotes);
        self.place = outside;
    }

    fn redirect(&mut self, node: Node) {
        let writes = node
            .children(&mut node.walk())
            .any(|child| matches!(child.kind(), ">" | ">>" | ">|" | "&>" | "&>>"));
        let mut cursor = node.walk();
        let destinations = node.children_by_field_name("destination", &mut cursor);
        let mut ranges: Vec<Range<usize>> = destinations.map(|it| self.range(it)).collect();
        if self.spans.is_empty() {
            self.push(Vec::new());
        }
        // The grammar counts the arguments after a redirection as its destinations.
        let arguments = ranges.split_off(ranges.len().min(1));
        if let Some(span) = self.spans.last_mut() {
            span.targets.extend(ranges.into_iter().filter(|_| writes));
            span.words.extend(arguments);
        }
    }

    fn link(&mut self, link: Link) {
        if let Some(span) = self.spans.last_mut() {
            span.then = link;
        }
    }

    fn range(&self, node: Node) -> Range<usize> {
        self.place.offset + node.start_byte()..self.place.offset + node.end_byte()
    }

    fn text(&self, range: &Range<usize>) -> &'a str {
        self.command.get(range.clone()).unwrap_or_default()
    }
}
